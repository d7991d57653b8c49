//! `spec.application` of a definition.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const NAME: &str = "^[a-z]([-a-z0-9]*[a-z0-9])?$";

/// The names and the schema of a kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationSpec {
    /// The kind, such as Redis. Immutable.
    #[schemars(length(max = 59), regex(pattern = "^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$"))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "kind is immutable"}]))]
    pub kind: String,
    /// The resource's name in URLs and RBAC rules, such as redises. Immutable.
    #[schemars(length(max = 63), regex(pattern = NAME))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "plural is immutable"}]))]
    pub plural: String,
    /// The singular name for kubectl. The default is the kind in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = NAME))]
    pub singular: Option<String>,
    /// Short names for kubectl.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(length(max = 63), regex(pattern = NAME)))]
    pub short_names: Vec<String>,
    /// Categories for kubectl. Every kind is also in "allapps".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(length(max = 63), regex(pattern = NAME)))]
    pub categories: Vec<String>,
    /// The schema of spec as text, under the rules of a CRD.
    #[serde(default, rename = "openAPISchema", skip_serializing_if = "Option::is_none")]
    pub open_api_schema: Option<String>,
    /// A chart's values.schema.json as text, under Helm's rules. Beside an openAPISchema it judges the computed values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values_schema: Option<String>,
    /// The chart's values.yaml as text. valuesSchema judges the values merged over it. It installs nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart_values: Option<String>,
    /// The only paths that tenants may set, such as .auth.database. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expose: Vec<String>,
    /// Keywords added at paths, so that an imported schema stays unmodified.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<Hint>,
    /// CEL rules in a CRD's form, where self is the whole object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub validations: Vec<ValidationRule>,
    /// More columns for kubectl get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub printer_columns: Vec<PrinterColumn>,
    /// Turns on the scale subresource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// Turns off the log subresource, for a chart whose pods log what tenants may not see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disable_logs: bool,
    /// Protects each object from deletion, unless its annotation says otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub protect: bool,
}

impl ApplicationSpec {
    /// Whether spec has a schema of its own, and not the chart's.
    pub fn has_own_api(&self) -> bool {
        self.open_api_schema.as_ref().is_some_and(|text| !text.trim().is_empty())
    }

    /// The singular name, given or derived.
    pub fn singular(&self) -> String {
        self.singular.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| self.kind.to_lowercase())
    }
}

/// Keywords added to the schema at one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hint {
    /// A path below spec, such as .ports[*].protocol.
    pub path: String,
    /// The keywords.
    #[schemars(schema_with = "super::open_object")]
    pub schema: Value,
}

/// A column of kubectl get, as in a CRD's additionalPrinterColumns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrinterColumn {
    /// The heading.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The type of the cells.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["boolean", "date", "integer", "number", "string"]))]
    pub type_: String,
    /// Where the cell is in the object, such as .spec.replicas.
    #[schemars(length(min = 1))]
    pub json_path: String,
    /// What the column shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// An OpenAPI format of the type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// Above 0, the column shows only under -o wide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
}

/// The scale subresource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scale {
    /// Where the number of replicas is, such as .spec.replicas.
    #[schemars(regex(pattern = r"^\.spec(\.[^.\[\]]+)+$"))]
    pub spec_replicas_path: String,
}
