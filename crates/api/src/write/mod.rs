//! The steps of a write that need no cluster. The server runs the cluster's admission between them, and
//! `kubectl-appdef` runs them back to back, so both reach one verdict:
//!
//! [`Write::begin_create`] or [`Write::begin_update`], mutating admission, [`Write::finish_create`] or
//! [`Write::finish_update`], validating admission, store.

mod create;
mod edit;
mod scale;
mod size;
mod update;

use apps_machinery::ApiError;
use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use apps_machinery::{managed, meta};
pub use edit::{Edit, Method};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::application::Application;
use crate::kind::Kind;

/// The system's fields. A client's values for them are ignored on create.
const SYSTEM_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

/// One edit to one object.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    /// The object's kind, at the version that it will run.
    pub kind: &'a Kind,
    /// The version that it runs now, if the write moves it.
    pub earlier: Option<&'a Kind>,
    /// What the client sent.
    pub edit: &'a Edit,
    /// The namespace in the URL.
    pub namespace: &'a str,
    /// The name in the URL, which a create does not have.
    pub name: &'a str,
    /// Takes what the client is to be told, also when the write is refused.
    pub warnings: &'a Mutex<Vec<String>>,
}

impl Write<'_> {
    /// Conforms an object again that mutating admission has changed from `before`.
    pub fn after_mutation(&self, object: &mut Value, before: &Value, old: Option<&Value>) -> Result<(), ApiError> {
        self.kind.conform(object, old).map_err(|why| ApiError::internal(format!("after mutating admission: {why}")))?;
        if !managed::is_readable(object) {
            object["metadata"]["managedFields"] = before["metadata"]["managedFields"].clone();
            let what = ".metadata.managedFields was in an invalid state after admission";
            self.warn(vec![format!("{what}; this could be caused by an outdated mutating admission controller")]);
        }
        self.warn(meta::dedup_owner_references(&mut object["metadata"], true));
        self.check_place(&mut object["metadata"])
    }

    fn refuse(&self, faults: Vec<FieldError>) -> Result<(), ApiError> {
        if faults.is_empty() { Ok(()) } else { Err(ApiError::invalid(&self.kind.resource, self.name, faults)) }
    }

    fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.lock().extend(warnings);
    }

    fn validate(&self, object: &Value, old: Option<&Value>) -> Result<Application, ApiError> {
        self.warn(self.kind.validate(object, old)?);
        Application::deserialize(object).map_err(|why| self.kind.undecodable(why))
    }

    /// Refuses metadata that names another object than the URL, which is what was authorized.
    fn check_place(&self, metadata: &mut Value) -> Result<(), ApiError> {
        let (namespace, name) = (self.namespace, self.name);
        if metadata["namespace"].as_str().is_some_and(|given| given != namespace) {
            return Err(ApiError::bad_request(
                "the namespace of the provided object does not match the namespace sent on the request",
            ));
        }
        metadata["namespace"] = namespace.into();
        match metadata["name"].as_str().unwrap_or_default() {
            given if name.is_empty() || given == name => Ok(()),
            given => {
                let [given, name] = [given, name].map(|text| quote(text).trim_matches('"').to_owned());
                Err(ApiError::bad_request(format!(
                    "the name of the object ({given}) does not match the name on the URL ({name})"
                )))
            }
        }
    }
}

fn clear_system_fields(metadata: &mut Value) {
    SYSTEM_FIELDS.into_iter().for_each(|field| set(metadata, field, None));
}

fn set(object: &mut Value, field: &str, value: Option<&Value>) {
    match (object, value) {
        (Value::Object(fields), Some(value)) => fields.insert(field.to_owned(), value.clone()),
        (Value::Object(fields), None) => fields.remove(field),
        _ => None,
    };
}
