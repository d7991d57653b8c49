//! The fields in which two values differ.

use apps_api::ApplicationDefinition;
use apps_machinery::decode;
use serde::Serialize;
use serde_json::{Value, json};

/// One field that is added, removed or has another value.
#[derive(Debug, PartialEq, Serialize)]
pub struct Change {
    pub field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
}

/// How `new` differs from `old`, both being at `field`.
pub fn between(field: &str, old: Option<&Value>, new: Option<&Value>) -> Vec<Change> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let keys: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
            keys.into_iter().flat_map(|key| between(&format!("{field}.{key}"), old.get(key), new.get(key))).collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            let pairs = old.iter().zip(new).enumerate();
            pairs.flat_map(|(index, (old, new))| between(&format!("{field}[{index}]"), Some(old), Some(new))).collect()
        }
        _ => vec![Change { field: field.into(), from: old.cloned(), to: new.cloned() }],
    }
}

/// How two definitions differ. Schemas and values are compared by their content, not their text.
pub fn of_definition(old: &ApplicationDefinition, new: &ApplicationDefinition) -> Vec<Change> {
    let [old_spec, new_spec] = [old, new].map(|definition| {
        let mut spec = json!(definition.spec);
        for field in ["openAPISchema", "valuesSchema", "chartValues"] {
            let text = spec["application"][field].as_str().unwrap_or_default().as_bytes();
            let documents = decode::json(text).map(|it| vec![it]).or_else(|_| decode::yaml_documents(text));
            if let Ok(Ok([document])) = documents.map(<[_; 1]>::try_from) {
                spec["application"][field] = document.value;
            }
        }
        spec
    });
    // Other annotations are kubectl's, the server's or the operator's own, and mean nothing to the kind.
    let [old_annotations, new_annotations] = [old, new].map(|definition| {
        let annotations = definition.metadata.annotations.iter().flatten();
        Value::from_iter(
            annotations.filter(|(key, _)| key.starts_with("release.cozystack.io/")).map(|(key, value)| (key, &**value)),
        )
    });
    let mut changes = between("metadata.annotations", Some(&old_annotations), Some(&new_annotations));
    changes.extend(between("spec", Some(&old_spec), Some(&new_spec)));
    changes
}
