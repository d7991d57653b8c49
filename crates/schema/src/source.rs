//! What a definition says about its schema.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The parts of an ApplicationDefinition from which a schema is compiled. Blank text counts as absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// JSON text, enforced under a CRD's rules.
    pub open_api_schema: Option<&'a str>,
    /// A chart's `values.schema.json`, enforced under Helm's rules.
    pub values_schema: Option<&'a str>,
    /// The chart's `values.yaml`.
    pub chart_values: Option<&'a str>,
    /// The only paths that tenants may set. Empty means all.
    pub expose: &'a [String],
    /// Keywords to add to the schema.
    pub hints: &'a [Hint],
    /// CEL rules whose `self` is the whole object.
    pub validations: &'a [ValidationRule],
}

/// Keywords added at a path, so that an imported schema can stay unmodified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    /// Where, below `spec`: `.ports[*].protocol`.
    pub path: String,
    /// The keywords.
    pub schema: Value,
}

/// Whose rules a schema follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Kubernetes,
    Helm,
}
