//! The fields of a HelmRelease's spec that the host's Flux has. The host drops any other without a word.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// As much of a CRD's schema as decides what is pruned.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct KnownFields {
    properties: BTreeMap<String, KnownFields>,
    items: Option<Box<KnownFields>>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    open: bool,
}

impl KnownFields {
    /// Those of the version that we write, from the HelmRelease CRD.
    pub fn of_crd(crd: &Value) -> Option<Self> {
        let version = super::API_VERSION.rsplit('/').next()?;
        let served = crd["spec"]["versions"].as_array()?.iter().find(|served| served["name"] == version)?;
        Self::deserialize(served.pointer("/schema/openAPIV3Schema/properties/spec")?).ok()
    }

    /// The paths in a release's `spec` that the host would drop.
    pub fn dropped(&self, spec: &Value) -> Vec<String> {
        let mut paths = Vec::new();
        self.find_dropped(spec, "", &mut paths);
        paths
    }

    fn find_dropped(&self, value: &Value, path: &str, paths: &mut Vec<String>) {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.items.iter().for_each(|known| known.find_dropped(item, &format!("{path}[{index}]"), paths));
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            match self.properties.get(key) {
                Some(known) => known.find_dropped(field, &path, paths),
                // Without properties it is a map, such as one of labels.
                None if self.open || self.properties.is_empty() => {}
                None => paths.push(path),
            }
        }
    }
}
