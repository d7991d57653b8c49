//! The Flux HelmRelease that stores an application.

mod custody;
mod fields;
mod helm;
mod inventory;
mod layout;
mod manifest;
mod metadata;
pub(crate) mod packed;
mod readable;
mod ready;
mod redact;
mod suspend;
mod values;

use std::collections::BTreeMap;

pub use fields::KnownFields;
pub use helm::{HelmRecord, MAX_RELEASE_NAME};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
pub use layout::Layout;
pub use manifest::{HookPhase, Manifest};
pub(crate) use metadata::annotation;
pub(crate) use readable::unreadable;
pub use ready::{HealthSummary, Phase};
pub use redact::redact;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
pub use suspend::Suspension;
pub(crate) use values::is_platform_key;

use crate::application::Revision;

/// The API version of the releases.
pub const API_VERSION: &str = "helm.toolkit.fluxcd.io/v2";
/// The name under which the host records the fields that we write.
pub const FIELD_MANAGER: &str = "apps-apiserver";
/// The reasons for which Flux's `Ready` is false when Helm has run.
const HELM_FAILURES: [&str; 3] = ["InstallFailed", "UpgradeFailed", "TestFailed"];

/// A HelmRelease. What we do not interpret stays as the host sent it, so that writing it back changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    api_version: String,
    kind: String,
    /// The release's own metadata.
    pub metadata: ReleaseMeta,
    /// Flux's settings and the chart's values.
    #[serde(default)]
    pub spec: Fields,
    /// The part of Flux's report that we read. The host ignores it in a write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<ReleaseStatus>,
}

impl Release {
    pub(crate) fn new(metadata: ReleaseMeta) -> Self {
        Self {
            api_version: API_VERSION.into(),
            kind: "HelmRelease".into(),
            metadata,
            spec: Fields::default(),
            status: None,
        }
    }

    /// Reads a release as the host sends it.
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let mut release = serde_json::from_slice(json).map(Self::trimmed)?;
        release.status.iter_mut().for_each(ReleaseStatus::correct_generations);
        Ok(release)
    }

    /// Drops the release's own managedFields, unless they are needed to tell who suspended it. They are as large as
    /// the values, and the host keeps them when a write has none.
    fn trimmed(mut self) -> Self {
        if !self.is_suspended() {
            self.metadata.managed_fields = None;
        }
        self
    }

    /// The release as JSON.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("every key of a release is a string")
    }

    /// The resourceVersion as the number that it is: a revision of the host's etcd. Zero before the release is stored.
    pub fn revision(&self) -> u64 {
        self.metadata.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// Whether Flux has been told to leave the release alone.
    pub fn is_suspended(&self) -> bool {
        self.spec.get("suspend") == Some(true)
    }

    /// Flux's condition of this type.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// The metadata of a release.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "the fields of Kubernetes' ObjectMeta")]
pub struct ReleaseMeta {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generate_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_grace_period_seconds: Option<i64>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner_references: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_fields: Option<Box<RawValue>>,
}

/// The top-level fields of a release's spec, each parsed only when asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fields(BTreeMap<String, Box<RawValue>>);

impl Fields {
    /// A field, if it is there and has this type.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    /// Whether a field has the same value in `other`, however its JSON is written.
    pub(crate) fn has_same(&self, name: &str, other: &Self) -> bool {
        let text = |fields: &Self| fields.0.get(name).map(|raw| raw.get().to_owned());
        text(self) == text(other) || self.get::<Value>(name) == other.get(name)
    }

    /// Sets a field. Null removes it.
    pub fn set(&mut self, name: &str, value: &Value) {
        if value.is_null() {
            self.0.remove(name);
        } else {
            self.0.insert(name.to_owned(), serde_json::value::to_raw_value(value).expect("a JSON value serializes"));
        }
    }
}

/// What Flux reports on a release.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReleaseStatus {
    /// Flux's conditions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Helm's revisions, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Revision>,
    /// The objects of the latest revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<inventory::Inventory>,
    #[serde(skip_serializing)]
    last_attempted_generation: Option<i64>,
    /// The chart version last tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempted_revision: Option<String>,
    /// The generation that Flux last acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Where Helm's records are. Until Flux has set it, Flux skips an uninstall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_namespace: Option<String>,
}

impl ReleaseStatus {
    /// Flux stamps a condition with the generation that the release has when the condition is written. After an edit
    /// during an upgrade, that is not the one that Helm has worked on.
    fn correct_generations(&mut self) {
        let Some(attempted) = self.last_attempted_generation else { return };
        for condition in &mut self.conditions {
            let is_outcome = match condition.type_.as_str() {
                "Ready" => condition.status == "True" || HELM_FAILURES.contains(&condition.reason.as_str()),
                type_ => type_ == "Released",
            };
            if is_outcome {
                condition.observed_generation = condition.observed_generation.map(|stamped| stamped.min(attempted));
            }
        }
    }
}
