//! The options of get, list and watch.

use std::time::Duration;

use super::{Query, refuse};
use crate::ApiError;
use crate::field::FieldError;
use crate::selector::{FieldSelector, LabelSelector};
use crate::text::quote;

/// The options of a get.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GetOptions {
    /// `None` asks for a consistent read, 0 for any version, and another number for one at least that new.
    pub resource_version: Option<u64>,
}

impl GetOptions {
    /// Reads the query string.
    pub fn parse(query: &str) -> Result<Self, ApiError> {
        let query = Query::new(query);
        if query.flag("export") == Some(true) {
            return Err(ApiError::bad_request("the export parameter, deprecated since v1.14, is no longer supported"));
        }
        Ok(Self { resource_version: resource_version(&query)? })
    }
}

/// `resourceVersionMatch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionMatch {
    /// The collection as it was at that version.
    Exact,
    /// The collection at that version or later.
    NotOlderThan,
}

/// The options of a list, watch or deletecollection.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListOptions {
    /// `labelSelector`.
    pub labels: LabelSelector,
    /// `fieldSelector`.
    pub fields: FieldSelector,
    /// Whether this is a watch.
    pub watch: bool,
    /// `None` when absent or empty.
    pub resource_version: Option<u64>,
    /// `resourceVersionMatch`, as given.
    pub version_match: Option<VersionMatch>,
    /// `sendInitialEvents`, as given.
    pub send_initial_events: Option<bool>,
    /// `allowWatchBookmarks`.
    pub allow_bookmarks: bool,
    /// The size of a page, never 0.
    pub limit: Option<usize>,
    /// `continue`, never empty.
    pub continue_token: Option<String>,
    /// `timeoutSeconds`, never 0.
    pub timeout: Option<Duration>,
}

impl ListOptions {
    /// Reads the query string.
    pub fn parse(query: &str) -> Result<Self, ApiError> {
        let query = Query::new(query);
        let positive =
            |name| Ok::<_, ApiError>(query.integer(name)?.filter(|number| *number > 0).map(i64::unsigned_abs));
        let mut options = Self {
            labels: LabelSelector::parse(query.text("labelSelector"))?,
            fields: FieldSelector::parse(query.text("fieldSelector"))?,
            watch: query.flag("watch").unwrap_or(false),
            resource_version: None,
            version_match: match query.text("resourceVersionMatch") {
                "Exact" => Some(VersionMatch::Exact),
                "NotOlderThan" => Some(VersionMatch::NotOlderThan),
                _ => None,
            },
            send_initial_events: query.flag("sendInitialEvents"),
            allow_bookmarks: query.flag("allowWatchBookmarks").unwrap_or(false),
            limit: positive("limit")?.and_then(|limit| limit.try_into().ok()),
            continue_token: query.get("continue").filter(|token| !token.is_empty()).map(str::to_owned),
            // Cut so that adding it to an instant cannot overflow.
            timeout: positive("timeoutSeconds")?.map(|seconds| Duration::from_secs(seconds.min(u32::MAX.into()))),
        };
        refuse("ListOptions", if options.watch { options.watch_errors(&query) } else { options.list_errors(&query) })?;
        options.resource_version = resource_version(&query)?;
        if !options.watch
            && options.continue_token.is_some()
            && options.resource_version.is_some_and(|version| version > 0)
        {
            return Err(ApiError::bad_request("specifying resource version is not allowed when using continue"));
        }
        Ok(options)
    }

    /// Whether a watch starts with an ADDED event for each object that exists.
    pub fn wants_initial_events(&self) -> bool {
        self.send_initial_events.unwrap_or(matches!(self.resource_version, None | Some(0)))
    }

    fn list_errors(&self, query: &Query<'_>) -> Vec<FieldError> {
        let (matching, version) = (query.text(MATCH), query.text("resourceVersion"));
        let given = !matching.is_empty();
        let errors = [
            forbid(given && version.is_empty(), "resourceVersionMatch is forbidden unless resourceVersion is provided"),
            forbid(given && self.continue_token.is_some(), NOT_WITH_CONTINUE),
            unsupported(matching, &["Exact", "NotOlderThan", ""]),
            forbid(
                matching == "Exact" && version == "0",
                "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
            ),
            self.send_initial_events
                .map(|_| FieldError::forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list")),
        ];
        errors.into_iter().flatten().collect()
    }

    fn watch_errors(&self, query: &Query<'_>) -> Vec<FieldError> {
        let matching = query.text(MATCH);
        let (given, streaming) = (!matching.is_empty(), self.send_initial_events.is_some());
        let errors = [
            forbid(
                streaming && matching != "NotOlderThan",
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            ),
            forbid(
                given && !streaming,
                "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
            ),
            unsupported(matching, &["NotOlderThan"]),
            forbid(given && self.continue_token.is_some(), NOT_WITH_CONTINUE),
        ];
        errors.into_iter().flatten().collect()
    }
}

const MATCH: &str = "resourceVersionMatch";
const NOT_WITH_CONTINUE: &str = "resourceVersionMatch is forbidden when continue is provided";

fn forbid(broken: bool, why: &str) -> Option<FieldError> {
    broken.then(|| FieldError::forbidden(MATCH, why))
}

fn unsupported(matching: &str, supported: &[&str]) -> Option<FieldError> {
    (!matching.is_empty() && !supported.contains(&matching))
        .then(|| FieldError::not_supported(MATCH, &matching.into(), supported))
}

fn resource_version(query: &Query<'_>) -> Result<Option<u64>, ApiError> {
    match query.text("resourceVersion") {
        "" => Ok(None),
        text => text
            .parse()
            .map(Some)
            .map_err(|_| ApiError::bad_request(format!("invalid resource version: {}", quote(text)))),
    }
}

/// How much of each object a Table's rows carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IncludeObject {
    /// Nothing.
    None,
    /// A PartialObjectMetadata.
    #[default]
    Metadata,
    /// All of it.
    Object,
}

impl IncludeObject {
    /// Reads the query string of a request for a Table.
    pub fn parse(query: &str) -> Result<Self, ApiError> {
        match Query::new(query).text("includeObject") {
            "None" => Ok(Self::None),
            "" | "Metadata" => Ok(Self::Metadata),
            "Object" => Ok(Self::Object),
            other => {
                let why =
                    FieldError::invalid_str("includeObject", other, "must be 'Metadata', 'Object', 'None', or empty");
                Err(ApiError::bad_request(format!("Unable to convert to Table as requested: {why}")))
            }
        }
    }
}
