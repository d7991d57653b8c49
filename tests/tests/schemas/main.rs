//! Schemas are enforced as their judges enforce them: a native CRD for `openAPISchema`, Helm for `valuesSchema`.
//!
//! Inputs are seeded. `SCALE=10` sends ten times as many.

mod behaviours;
mod helm;
mod inputs;
mod native;

use std::sync::LazyLock;

use apps_tests::Cluster;
use serde_json::{Value, json};

static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

/// How many inputs to generate.
fn scaled(count: usize) -> usize {
    count * std::env::var("SCALE").map_or(1, |scale| scale.parse().expect("SCALE is a whole number"))
}

/// The server's own policies refuse values that no schema does, and the judges know nothing of them.
fn without_policies(mut definition: Value) -> Value {
    definition["spec"]["policies"] = json!({"scheduling-syntax": "Off", "templated-values": "Off"});
    definition
}

/// The causes in a `Status`.
fn causes(status: &Value) -> impl Iterator<Item = [&str; 3]> {
    let causes = status["details"]["causes"].as_array().into_iter().flatten();
    causes.map(|cause| ["field", "reason", "message"].map(|key| cause[key].as_str().unwrap_or_default()))
}

/// The `Established` condition of a definition, whose name is its kind in lower case.
fn established(kind: &str) -> Value {
    let definition = CLUSTER.admin.get(&CLUSTER.definition_path(&kind.to_lowercase())).ok();
    let mut conditions = definition["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Established").cloned().unwrap_or_default()
}

/// Fails with the first few disagreements, if there are any.
fn assert_agreement(disagreements: &[String], inputs: usize) {
    let shown = disagreements[..disagreements.len().min(12)].join("\n\n");
    assert!(disagreements.is_empty(), "{} of {inputs} inputs were judged differently:\n\n{shown}", disagreements.len());
}
