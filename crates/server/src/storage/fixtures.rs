//! Kinds and releases for the tests that need no cluster.

use std::sync::Arc;

use apps_api::{Application, ApplicationDefinition, Kind, Release, Settings};
use serde_json::{Value, json};

use super::Entry;

/// The kind `Db`, with this merge patch over its definition's `release`.
pub fn kind(release: Value) -> Arc<Kind> {
    let chart = json!({"repository": "oci://registry.example", "name": "db", "version": "1.0.0"});
    let mut spec =
        json!({"application": {"kind": "Db", "plural": "dbs"}, "release": {"prefix": "db-", "chart": chart}});
    json_patch::merge(&mut spec["release"], &release);
    let definition = ApplicationDefinition::new("db", serde_json::from_value(spec).unwrap());
    Arc::new(Kind::compile(&definition, &Settings::default()).unwrap())
}

/// The release of the object at `<namespace>/<name>`, as the host has it at a revision, with this merge patch over it.
pub fn release(kind: &Kind, place: &str, revision: u64, edit: Value) -> Release {
    let (namespace, name) = place.split_once('/').unwrap();
    let object = json!({"apiVersion": "", "kind": "", "metadata": {"namespace": namespace, "name": name}});
    let mut release = json!(kind.create(&serde_json::from_value::<Application>(object).unwrap()).unwrap());
    json_patch::merge(&mut release, &json!({"metadata": {"resourceVersion": revision.to_string(), "generation": 1}}));
    json_patch::merge(&mut release, &edit);
    Release::parse(release.to_string().as_bytes()).unwrap()
}

pub fn entry(kind: &Kind, release: &Release) -> Arc<Entry> {
    Entry::new(release, &kind.layout, Arc::default()).0
}
