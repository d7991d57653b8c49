//! An object of a served kind.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An object of a served kind, as tenants see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    /// The group and version.
    pub api_version: String,
    /// The kind.
    pub kind: String,
    /// Standard object metadata.
    #[serde(default)]
    pub metadata: ObjectMeta,
    /// What the chart's values are, or are computed from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<Value>,
    /// Flux's report. It is never taken from a client.
    #[serde(skip_deserializing, skip_serializing_if = "ApplicationStatus::is_empty")]
    pub status: ApplicationStatus,
}

/// What Flux reports on the application. Read-only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationStatus {
    /// The Secret that holds every output, as the Service Binding specification has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
    /// Ready, Released, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Recent revisions, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Revision>,
    /// The generation that Flux last acted on; -1 before it has seen the application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// What the application tells those who use it, but for what is sensitive.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, Value>,
    /// True while Flux leaves the application alone, at the tenant's or an operator's request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    /// The chart version that Flux last tried to install.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl ApplicationStatus {
    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// This type's schema as text, for publication.
    pub fn schema() -> String {
        let settings =
            schemars::generate::SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
        settings.into_generator().into_root_schema_for::<Self>().as_value().to_string()
    }
}

/// A Secret in the application's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Binding {
    /// The Secret's name.
    pub name: String,
}

/// One Helm revision of the application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// What made the revision: install, upgrade, rollback or uninstall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The version of the software in the chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_version: Option<String>,
    /// The chart's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart_name: Option<String>,
    /// The chart's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart_version: Option<String>,
    /// When the application was first deployed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_deployed: Option<Time>,
    /// When this revision was deployed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_deployed: Option<Time>,
    /// Helm's word for the outcome, such as deployed, superseded or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The revision's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}
