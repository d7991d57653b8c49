//! The options of delete and deletecollection.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Preconditions};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Query, dry_run_error, refuse};
use crate::ApiError;
use crate::field::FieldError;

/// What becomes of an object's dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// They stay, and lose their ownerReference.
    Orphan,
    /// They are deleted after the object.
    Background,
    /// They are deleted before the object.
    Foreground,
}

/// The options of a delete.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteOptions {
    /// Whether nothing is deleted.
    pub dry_run: bool,
    /// From `propagationPolicy` or `orphanDependents`. Without it the object's finalizers decide.
    pub propagation: Option<Propagation>,
    /// The UID and resourceVersion that the object must have.
    pub preconditions: Preconditions,
    /// The options as the client sent them, for admission.
    pub given: meta::DeleteOptions,
}

impl DeleteOptions {
    /// Reads the decoded body, or the query string when there is no body.
    pub fn parse(query: &str, body: Option<&Value>) -> Result<Self, ApiError> {
        let given = match body {
            Some(Value::Null) => meta::DeleteOptions::default(),
            Some(body) => meta::DeleteOptions::deserialize(body)
                .map_err(|why| ApiError::bad_request(format!("the body is not DeleteOptions: {why}")))?,
            None => from_query(&Query::new(query))?,
        };
        let (field, mut errors) = ("propagationPolicy", Vec::new());
        if given.orphan_dependents.is_some() && given.propagation_policy.is_some() {
            let why = "orphanDependents and deletionPropagation cannot be both set";
            errors.push(FieldError::invalid(field, &json!(given.propagation_policy), why));
        }
        let propagation = match given.propagation_policy.as_deref() {
            None => {
                given.orphan_dependents.map(|orphan| if orphan { Propagation::Orphan } else { Propagation::Background })
            }
            Some("Orphan") => Some(Propagation::Orphan),
            Some("Background") => Some(Propagation::Background),
            Some("Foreground") => Some(Propagation::Foreground),
            Some(other) => {
                errors.push(FieldError::not_supported(
                    field,
                    &other.into(),
                    &["Foreground", "Background", "Orphan", "nil"],
                ));
                None
            }
        };
        let dry_run = given.dry_run.as_deref().unwrap_or_default();
        errors.extend(dry_run_error(dry_run));
        refuse("DeleteOptions", errors)?;
        Ok(Self {
            dry_run: !dry_run.is_empty(),
            propagation,
            preconditions: given.preconditions.clone().unwrap_or_default(),
            given,
        })
    }
}

fn from_query(query: &Query<'_>) -> Result<meta::DeleteOptions, ApiError> {
    let owned = |name| query.get(name).map(str::to_owned);
    let preconditions = Preconditions { uid: owned("uid"), resource_version: owned("resourceVersion") };
    Ok(meta::DeleteOptions {
        dry_run: Some(query.all("dryRun")).filter(|values| !values.is_empty()),
        grace_period_seconds: query.integer("gracePeriodSeconds")?,
        orphan_dependents: query.flag("orphanDependents"),
        propagation_policy: owned("propagationPolicy"),
        preconditions: Some(preconditions).filter(|given| *given != Preconditions::default()),
        ..meta::DeleteOptions::default()
    })
}
