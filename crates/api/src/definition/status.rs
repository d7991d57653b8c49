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
    /// The objects that a deleted definition still waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remaining_objects: Option<i64>,
}

/// The releases of a kind, by their settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutCounts {
    /// Releases that have the definition's settings.
    pub updated: i64,
    /// Releases that will get them.
    pub pending: i64,
    /// Releases that get them only with the operator's consent, or whose objects cannot take the values.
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
