//! A request's options, read from its query and checked as kube-apiserver checks them.

mod delete;
mod log;
mod read;
mod write;

use std::borrow::Cow;

pub use delete::{DeleteOptions, Propagation};
pub use log::LogOptions;
pub use read::{GetOptions, IncludeObject, ListOptions, VersionMatch};
use serde_json::Value;
pub use write::{FieldValidation, WriteOptions, WriteVerb};

use crate::field::FieldError;
use crate::text::quote;
use crate::{ApiError, Resource};

/// A query string. Of a repeated parameter the first counts.
#[derive(Clone, Debug, Default)]
pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    /// Decodes the text after the `?`.
    pub fn new(query: &'a str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).collect())
    }

    /// A parameter's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_ref())
    }

    /// A parameter's value, or the empty string.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A boolean parameter. Kubernetes reads everything but `0` and `false` as true, even an empty value.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.to_string()).collect()
    }

    fn integer(&self, name: &str) -> Result<Option<i64>, ApiError> {
        let parse = |text: &str| {
            text.parse().map_err(|_| ApiError::bad_request(format!("{name} must be an integer, not {}", quote(text))))
        };
        self.get(name).map(parse).transpose()
    }
}

/// The 422 for the options of this kind, if anything is wrong with them.
fn refuse(kind: &str, errors: Vec<FieldError>) -> Result<(), ApiError> {
    if errors.is_empty() {
        return Ok(());
    }
    let options = Resource { group: "meta.k8s.io".into(), kind: kind.into(), ..Resource::default() };
    Err(ApiError::invalid(&options, "", errors))
}

fn dry_run_error(values: &[String]) -> Option<FieldError> {
    values
        .iter()
        .any(|value| value != "All")
        .then(|| FieldError::not_supported("dryRun", &Value::from(values), &["All"]))
}
