//! The options of a request for logs: a pod log's own, and which pod.

use super::{Query, refuse};
use crate::ApiError;
use crate::field::FieldError;

/// What a request for logs asks.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Empty for all pods.
    pub pod: String,
    /// Empty for all containers, or with `pod` for its only one.
    pub container: String,
    /// Whether the reply goes on.
    pub follow: bool,
    /// The parameters that choose where each log starts.
    pub start: Vec<(&'static str, String)>,
    /// The other parameters for the host. No option is passed on that is not known here.
    pub rest: Vec<(&'static str, String)>,
}

impl LogOptions {
    /// Reads and checks a query.
    pub fn parse(query: &str) -> Result<Self, ApiError> {
        let (query, mut errors) = (Query::new(query), Vec::new());
        let mut at_least = |name: &'static str, least: i64, rule: &str| {
            let number = query.integer(name)?;
            errors.extend(number.filter(|it| *it < least).map(|it| FieldError::invalid(name, &it.into(), rule)));
            Ok::<_, ApiError>(number.map(|number| (name, number.to_string())))
        };
        let tail = at_least("tailLines", 0, "must be greater than or equal to 0")?;
        let limit = at_least("limitBytes", 1, "must be greater than 0")?;
        let seconds = at_least("sinceSeconds", 1, "must be greater than 0")?;
        let time = query.get("sinceTime").map(|time| ("sinceTime", time.to_owned()));
        if let Some((name, time)) = time.as_ref().filter(|(_, time)| time.parse::<jiff::Timestamp>().is_err()) {
            errors.push(FieldError::invalid(*name, &time.as_str().into(), "must be a time in RFC 3339"));
        }
        if time.is_some() && seconds.is_some() {
            errors.push(FieldError::forbidden(
                "sinceSeconds",
                "at most one of `sinceTime` or `sinceSeconds` may be specified",
            ));
        }
        refuse("PodLogOptions", errors)?;
        let is_set = |name: &&str| query.flag(name) == Some(true);
        let flags =
            ["follow", "previous", "timestamps"].into_iter().filter(is_set).map(|name| (name, "true".to_owned()));
        Ok(Self {
            pod: query.text("pod").to_owned(),
            container: query.text("container").to_owned(),
            follow: is_set(&"follow"),
            start: [tail, seconds, time].into_iter().flatten().collect(),
            rest: flags.chain(limit).chain(query.get("stream").map(|name| ("stream", name.to_owned()))).collect(),
        })
    }
}
