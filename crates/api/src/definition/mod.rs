//! The ApplicationDefinition resource: what an operator writes, and what the server reports on it.

mod application;
mod claims;
mod release;
mod rollout;
mod status;

use std::collections::BTreeMap;

pub use application::{ApplicationSpec, Hint, PrinterColumn, Scale};
pub use claims::Claims;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
pub use release::{Chart, ChartRef, HealthCheck, ReleaseSpec, SecretRef, WaitStrategy};
pub use rollout::{Pins, RolloutSpec, Wave};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use status::{DefinitionStatus, NamedApplication, Problem, Reason, RolloutCounts, VersionUse};

/// A kind that tenants can use: its names, its schema and the Helm chart that installs it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "example.io",
    version = "v1alpha1",
    kind = "ApplicationDefinition",
    shortname = "appdef",
    status = "DefinitionStatus",
    derive = "PartialEq",
    doc = "A kind that tenants can use: its names, its schema and the Helm chart that installs it.",
    printcolumn = r#"{"name":"Kind","type":"string","jsonPath":".spec.application.kind"}"#,
    printcolumn = r#"{"name":"Established","type":"string","jsonPath":".status.conditions[?(@.type==\"Established\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Established\")].reason"}"#,
    printcolumn = r#"{"name":"ChartReady","type":"string","jsonPath":".status.conditions[?(@.type==\"ChartReady\")].status"}"#,
    printcolumn = r#"{"name":"Updated","type":"integer","jsonPath":".status.rollout.updated"}"#,
    printcolumn = r#"{"name":"Pending","type":"integer","jsonPath":".status.rollout.pending"}"#,
    printcolumn = r#"{"name":"Held","type":"integer","jsonPath":".status.rollout.held"}"#,
    printcolumn = r#"{"name":"Failed","type":"integer","jsonPath":".status.rollout.failed"}"#,
    printcolumn = r#"{"name":"Versions","type":"string","jsonPath":".status.versionSummary"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Problem","type":"string","jsonPath":".status.conditions[?(@.type==\"Stalled\")].message"}"#,
    printcolumn = r#"{"name":"Chart","type":"string","priority":1,"jsonPath":".status.chartSource.name"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Established\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct DefinitionSpec {
    /// The API that tenants see.
    pub application: ApplicationSpec,
    /// The HelmRelease that stores each object.
    pub release: ReleaseSpec,
    /// How a new chart version or new values go out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutSpec>,
    /// What an application tells those who use it, by name. Strings hold CEL in ${...}.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, String>,
    /// Levels of the built-in policies by name, over the server's posture.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub policies: BTreeMap<String, Level>,
    /// Stored for other tools. The server does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub dashboard: Option<Value>,
    /// Stored for other tools. The server does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub secrets: Option<Value>,
    /// Stored for other tools. The server does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub services: Option<Value>,
    /// Stored for other tools. The server does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub ingresses: Option<Value>,
}

/// What a policy's finding leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "documented variants would become a oneOf in the CRD")]
pub enum Level {
    Error,
    Warn,
    Off,
}

/// The CustomResourceDefinition of ApplicationDefinition in `group`.
pub fn crd(group: &str) -> CustomResourceDefinition {
    let mut crd = ApplicationDefinition::crd();
    crd.metadata.name = Some(format!("{}.{group}", crd.spec.names.plural));
    crd.spec.group = group.to_owned();
    crd
}

fn open_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
