//! `status` of a definition.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::release::ChartRef;

/// What the server reports on a definition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DefinitionStatus {
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Established, ChartReady, RolledOut and Terminating; for kstatus also Stalled and Reconciling.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What was simplified or ignored, by schema path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The Flux source that new releases refer to, unless each has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart_source: Option<ChartRef>,
    /// How far the release settings have reached existing releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutCounts>,
    /// The versions that applications run, the newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<VersionUse>,
    /// The same in one line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_summary: Option<String>,
    /// The first few applications that fail on what the rollout gave them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<NamedApplication>,
    /// The first few that stay behind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<NamedApplication>,
    /// The value of the consent annotation that the rollout waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<String>,
    /// The objects that a deleted definition still waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remaining_objects: Option<i64>,
}

/// The applications that run one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VersionUse {
    /// The chart's version, or the source that a chartRef names.
    pub version: String,
    /// How many run it.
    pub applications: i64,
    /// How many of those fail, for whatever cause.
    pub failing: i64,
}

/// An application that the operator should look at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NamedApplication {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The cause in one word.
    pub reason: String,
    /// The cause.
    pub message: String,
}

/// The releases of a kind, by their settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutCounts {
    /// Releases that have the definition's settings.
    pub updated: i64,
    /// Releases that will get them.
    pub pending: i64,
    /// Releases that stay behind: pinned, paused, incompatible or waiting for the operator's consent.
    pub held: i64,
    /// Updated releases that have failed on the new settings.
    pub failed: i64,
}

/// Why a definition cannot be served as written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The reason of the Established condition.
    pub reason: Reason,
    /// The field at fault and the cause.
    pub message: String,
}

/// The reasons of a false Established condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The kind, the plural or the prefix cannot be used, so there is no kind to serve.
    InvalidNames,
    /// An older definition has one of the names.
    NameConflict,
    /// The schema, a hint, a rule or an exposed path does not compile.
    InvalidSchema,
    /// A printer column, the scale path, a policy or an output is wrong.
    InvalidApplication,
    /// The release settings are wrong.
    InvalidRelease,
}

impl Reason {
    /// A problem with this reason.
    pub fn because(self, message: impl ToString) -> Problem {
        Problem { reason: self, message: message.to_string() }
    }
}
