//! `spec.release` of a definition.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What every HelmRelease of a kind is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.chart) != has(self.chartRef)", "message": "set either chart or chartRef"},
]))]
pub struct ReleaseSpec {
    /// Goes before an object's name to make the release's name. May be empty. Immutable.
    #[serde(default)]
    #[schemars(length(max = 52), regex(pattern = "^([a-z0-9][-a-z0-9]*)?$"))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "prefix is immutable"}]))]
    pub prefix: String,
    /// The chart's address. The server keeps the Flux sources for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<Chart>,
    /// Instead of chart: a Flux source that you keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart_ref: Option<ChartRef>,
    /// Values for the chart, merged over spec. Strings hold CEL in ${...}.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "super::open_object")]
    pub values: Map<String, Value>,
    /// Whether the chart gets the object's spec as well as values. The default is true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge_spec: Option<bool>,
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

/// One version of a chart in a registry or a Helm repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chart {
    /// An oci:// address without the chart's name, or the http(s):// address of a Helm repository.
    #[schemars(length(max = 2048), regex(pattern = "^(oci|https?)://.+$"))]
    pub repository: String,
    /// The chart's name.
    #[schemars(length(min = 1, max = 250))]
    pub name: String,
    /// One exact version, such as 2.1.0.
    #[schemars(length(min = 1, max = 128))]
    pub version: String,
    /// A Secret in the server's namespace with the credentials, as a Flux HelmRepository takes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// Whether the registry is reached without TLS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub insecure: bool,
}

/// A Secret in the server's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

/// A Flux source that holds a chart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
