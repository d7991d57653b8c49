//! `spec.release` of a definition.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What every HelmRelease of a kind is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseSpec {
    /// Goes before an object's name to make the release's name. May be empty. Immutable.
    #[serde(default)]
    #[schemars(length(max = 52), regex(pattern = "^([a-z0-9][-a-z0-9]*)?$"))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "prefix is immutable"}]))]
    pub prefix: String,
    /// The Flux source of the chart.
    pub chart_ref: ChartRef,
    /// Labels for the release, such as Flux's shard key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// How Flux waits for resources. Having healthCheckExprs implies poller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_strategy: Option<WaitStrategy>,
    /// CEL expressions by which Flux judges the health of custom resources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub health_check_exprs: Vec<HealthCheck>,
    /// Other fields of the HelmRelease's spec, merged over the server's defaults.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "super::open_object")]
    pub template: Map<String, Value>,
}

/// A Flux source that holds a chart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChartRef {
    /// The source's API version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// The source's kind.
    #[schemars(extend("enum" = ChartRef::KINDS))]
    pub kind: String,
    /// The source's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The source's namespace. The default is the namespace of each object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
}

impl ChartRef {
    /// The kinds of source that a HelmRelease can refer to.
    pub const KINDS: [&str; 3] = ["OCIRepository", "HelmChart", "ExternalArtifact"];
}

/// How Flux waits for resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "documented variants would become a oneOf in the CRD")]
pub enum WaitStrategy {
    Poller,
    Legacy,
}

/// How Flux judges the health of one kind of resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheck {
    /// The resource's API version.
    pub api_version: String,
    /// The resource's kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// True when the resource is healthy.
    pub current: String,
    /// True while the resource is on its way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_progress: Option<String>,
    /// True when the resource has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<String>,
}
