//! Third-party definitions, charts and hazards, from the folder that `CORPUS` names.

use std::path::PathBuf;

use serde_json::Value;

use crate::files::{entries, read, read_yaml, repository};

/// A public chart's `Chart.yaml`, values and schema.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The name of its folder.
    pub name: String,
    /// Its folder.
    pub path: PathBuf,
    /// The text of `values.schema.json`.
    pub schema: String,
    /// The text of `values.yaml`.
    pub values: String,
}

/// The corpus' folder, if `CORPUS` is set. A relative path starts at the repository's root.
pub fn configured() -> Option<PathBuf> {
    std::env::var_os("CORPUS").filter(|folder| !folder.is_empty()).map(|folder| repository().join(folder))
}

/// The corpus' folder. Panics when `CORPUS` is not set.
pub fn root() -> PathBuf {
    configured().expect("this test needs CORPUS")
}

/// cozystack's definitions, as they are. [`crate::Cluster::define`] gives them the cluster's `apiVersion`.
pub fn definitions() -> Vec<Value> {
    entries(&root().join("data/definitions")).into_iter().map(read_yaml).collect()
}

/// One of cozystack's definitions, by its name.
pub fn definition(name: &str) -> Value {
    read_yaml(root().join(format!("data/definitions/{name}.yaml")))
}

/// The public charts.
pub fn charts() -> Vec<Chart> {
    let chart = |path: PathBuf| Chart {
        name: path.file_name().expect("an entry has a name").to_string_lossy().into_owned(),
        schema: read(&path.join("values.schema.json")),
        values: read(&path.join("values.yaml")),
        path,
    };
    entries(&root().join("data/charts")).into_iter().filter(|path| path.is_dir()).map(chart).collect()
}

/// The OpenAPI fragments that were measured against real consumers.
pub fn hazards() -> Vec<Value> {
    let text = read(&root().join("hazards.json"));
    let mut reader = serde_json::Deserializer::from_str(&text);
    // One fragment is nested 200 deep.
    reader.disable_recursion_limit();
    serde::Deserialize::deserialize(&mut reader).expect("hazards.json is a list")
}
