//! The options of create, update and patch.

use super::{Query, dry_run_error, refuse};
use crate::ApiError;
use crate::field::FieldError;
use crate::meta::validate_manager;
use crate::text::is_printable;

/// The sort of write, which decides what its options may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteVerb {
    /// POST.
    Create,
    /// PUT.
    Update,
    /// A JSON patch or merge patch.
    Patch,
    /// Server-side apply.
    Apply,
}

impl WriteVerb {
    /// The `kind` of the options.
    pub fn options_kind(self) -> &'static str {
        match self {
            Self::Create => "CreateOptions",
            Self::Update => "UpdateOptions",
            Self::Patch | Self::Apply => "PatchOptions",
        }
    }
}

/// What happens to unknown and repeated fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldValidation {
    /// They are dropped silently.
    Ignore,
    /// They are dropped with a warning.
    #[default]
    Warn,
    /// The request is refused.
    Strict,
}

/// The options of a create, update or patch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WriteOptions {
    /// Whether nothing is stored.
    pub dry_run: bool,
    /// `fieldManager`, never empty.
    pub field_manager: Option<String>,
    /// `fieldValidation`.
    pub field_validation: FieldValidation,
    /// Whether an apply takes fields from other managers.
    pub force: bool,
}

impl WriteOptions {
    /// Reads the query string.
    pub fn parse(query: &str, verb: WriteVerb) -> Result<Self, ApiError> {
        let query = Query::new(query);
        let (manager, force, dry_run) = (query.text("fieldManager"), query.flag("force"), query.all("dryRun"));
        let mut errors = Vec::new();
        if verb == WriteVerb::Apply && manager.is_empty() {
            errors.push(FieldError::required("fieldManager", "is required for apply patch"));
        }
        if verb == WriteVerb::Patch && force.is_some() {
            errors.push(FieldError::forbidden("force", "may not be specified for non-apply patch"));
        }
        errors.extend(validate_manager("fieldManager", manager));
        errors.extend(dry_run_error(&dry_run));
        let field_validation = match query.text("fieldValidation") {
            "Ignore" => FieldValidation::Ignore,
            "" | "Warn" => FieldValidation::Warn,
            "Strict" => FieldValidation::Strict,
            other => {
                errors.push(FieldError::not_supported(
                    "fieldValidation",
                    &other.into(),
                    &["", "Ignore", "Strict", "Warn"],
                ));
                FieldValidation::default()
            }
        };
        refuse(verb.options_kind(), errors)?;
        Ok(Self {
            dry_run: !dry_run.is_empty(),
            field_manager: (!manager.is_empty()).then(|| manager.to_owned()),
            field_validation,
            force: force.unwrap_or(false),
        })
    }

    /// The field manager: the one given, or else the program's name in the `User-Agent`.
    pub fn manager(&self, user_agent: &str) -> String {
        self.field_manager.clone().unwrap_or_else(|| {
            let mut name: String =
                user_agent.chars().take_while(|next| *next != '/').filter(|next| is_printable(*next)).collect();
            name.truncate(name.floor_char_boundary(crate::meta::MAX_MANAGER_BYTES));
            name
        })
    }
}
