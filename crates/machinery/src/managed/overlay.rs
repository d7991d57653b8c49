//! The apply configuration of a MutatingAdmissionPolicy, which merges like an apply and owns nothing.

use serde_json::Value;

use super::FieldManager;
use super::check::check;
use super::merge::merge;
use super::shape::{ListType, Shape};
use super::view::entries;
use crate::decode::check_depth;

impl FieldManager {
    /// `live` with `config` merged in. What is atomic may not be set, since the rest of it would be lost.
    pub fn overlay(&self, live: &Value, config: &Value) -> Result<Value, String> {
        if !config.is_object() {
            return Err("an apply configuration must be an Object".to_owned());
        }
        check_depth(config).map_err(|limit| limit.to_string())?;
        check(&self.shape, config, live)
            .map_err(|why| format!("failed to convert patch object to typed object: {why}"))?;
        let atomic = atomic_paths(&self.shape, config, "").join(", ");
        if !atomic.is_empty() {
            return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {atomic}"));
        }
        Ok(merge(&self.shape, live, config))
    }
}

/// Like Kubernetes, it looks only at declared fields.
fn atomic_paths(shape: &Shape, value: &Value, path: &str) -> Vec<String> {
    match (shape, value) {
        (Shape::Map(map) | Shape::Untyped(map), Value::Object(_)) if !map.atomic => entries(value)
            .filter_map(|(key, child)| Some(atomic_paths(map.fields.get(key)?, child, &format!("{path}.{key}"))))
            .flatten()
            .collect(),
        (Shape::List(list), Value::Array(items)) if list.list_type != ListType::Atomic => {
            let below = |(index, item)| atomic_paths(&list.items, item, &format!("{path}[{index}]"));
            items.iter().enumerate().flat_map(below).collect()
        }
        (Shape::Scalar(_), _) | (Shape::Deduced, Value::Object(_)) => Vec::new(),
        (_, Value::Object(_) | Value::Array(_)) => vec![path.to_owned()],
        _ => Vec::new(),
    }
}
