//! Tenants, credentials, discovery and storage, on a real control plane.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod adoption;
mod credentials;
mod discovery;
mod pages;
mod pause;
mod storage;
mod stored_format;
mod tenants;

use std::sync::LazyLock;

use apps_tests::{Cluster, Kind, definition};
use serde_json::{Value, json};

static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

/// The kind that most tests use, each in a namespace of its own. Its releases are `store-<name>`.
static STORE: LazyLock<Kind> = LazyLock::new(|| {
    let schema = json!({"type": "object", "properties": {
        "size": {"type": "integer", "default": 1, "description": "How many shelves."},
        "note": {"type": "string"},
    }});
    let mut definition = definition("Store", &schema);
    definition["spec"]["release"]["labels"] = json!({"sharding.fluxcd.io/key": "tenants"});
    CLUSTER.define(&definition)
});

/// A store called `a` in a new namespace.
struct Stored {
    namespace: String,
    path: String,
    release_path: String,
}

impl Stored {
    fn new(metadata: &Value, spec: Value) -> Self {
        let namespace = CLUSTER.namespace();
        let mut object = STORE.object("a", spec);
        json_patch::merge(&mut object["metadata"], metadata);
        CLUSTER.admin.post(&STORE.collection(&namespace), &object).expect(201);
        Self {
            path: STORE.path(&namespace, "a"),
            release_path: Kind::releases().path(&namespace, "store-a"),
            namespace,
        }
    }

    fn object(&self) -> Value {
        CLUSTER.admin.get(&self.path).ok()
    }

    fn release(&self) -> Value {
        CLUSTER.admin.get(&self.release_path).ok()
    }

    /// An edit by someone with access to the release itself.
    fn patch_release(&self, patch: &Value) -> Value {
        CLUSTER.admin.merge_patch(&self.release_path, patch).ok()
    }
}
