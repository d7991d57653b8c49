//! A definition's life, and how its edits reach existing releases.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod hidden_names;
mod leader;
mod life;
mod names;
mod rollout;
mod stranding;
mod values;

use std::sync::LazyLock;

use apps_tests::{Cluster, wait_for};
use serde_json::Value;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::options().replicas(2).start());

/// The definition's status, once it describes the current generation and `wanted` accepts it.
fn status(cluster: &Cluster, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for(&format!("the status of {name}"), || {
        let definition = cluster.admin.get(&cluster.definition_path(name)).ok();
        let status = &definition["status"];
        (status["observedGeneration"] == definition["metadata"]["generation"] && wanted(status)).then(|| status.clone())
    })
}

/// A condition of the definition, once it has this reason.
fn condition(cluster: &Cluster, name: &str, type_: &str, reason: &str) -> Value {
    let find = |status: &Value| {
        status["conditions"]
            .as_array()?
            .iter()
            .find(|condition| condition["type"] == type_ && condition["reason"] == reason)
            .cloned()
    };
    find(&status(cluster, name, |status| find(status).is_some())).unwrap_or_default()
}

fn message(condition: &Value) -> &str {
    condition["message"].as_str().unwrap_or_default()
}
