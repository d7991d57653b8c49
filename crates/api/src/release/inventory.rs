//! What a release says of the objects that it has installed.

use apps_health::{Expressions, ObjectId, Origin};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Release;
use crate::application::Revision;

/// Flux's list of the objects of the latest revision, without its hooks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    entries: Option<Vec<Entry>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    v: String,
}

impl Release {
    /// Whether Flux has listed its objects.
    pub fn has_inventory(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.inventory.is_some())
    }

    /// The objects that Flux lists.
    pub fn inventory(&self) -> Vec<ObjectId> {
        let entries = self.status.as_ref().and_then(|status| status.inventory.as_ref()?.entries.as_ref());
        entries.into_iter().flatten().filter_map(|entry| ObjectId::from_inventory(&entry.id, &entry.v)).collect()
    }

    /// The latest revision that Flux has recorded.
    pub fn latest(&self) -> Option<&Revision> {
        self.status.as_ref()?.history.iter().max_by_key(|revision| revision.version)
    }

    /// How its objects are marked. None if they are in another cluster.
    pub fn origin(&self) -> Option<Origin> {
        Some(Origin {
            namespace: self.metadata.namespace.clone(),
            name: self.metadata.name.clone(),
            helm_namespace: self.namespace_for("targetNamespace"),
            helm_name: self.helm_name()?,
        })
    }

    /// Where Helm keeps its records.
    pub fn storage_namespace(&self) -> String {
        self.namespace_for("storageNamespace")
    }

    /// What Flux judges its objects by, when it waits: the health checks, and whether a Job must complete.
    pub fn health_rules(&self) -> (Vec<Expressions>, bool) {
        let skips_jobs = ["install", "upgrade"].iter().any(|action| self.has_option(action, "disableWaitForJobs"));
        (self.spec.get("healthCheckExprs").unwrap_or_default(), !skips_jobs)
    }

    pub(super) fn has_option(&self, action: &str, option: &str) -> bool {
        self.spec.get::<Value>(action).is_some_and(|options| options[option] == true)
    }

    fn namespace_for(&self, field: &str) -> String {
        self.spec.get(field).filter(|name: &String| !name.is_empty()).unwrap_or_else(|| self.metadata.namespace.clone())
    }
}
