//! From a watched object to a type of ours.

use serde_json::Value;

/// Reads what the host has validated. Should that fail, the log says what is not in force.
pub(crate) fn read<T: serde::de::DeserializeOwned>(object: &Value, part: &str) -> Option<T> {
    let (kind, name) = (object["kind"].as_str(), object["metadata"]["name"].as_str());
    T::deserialize(&object[part])
        .inspect_err(|error| tracing::error!(kind, name, %error, "cannot read an admission rule"))
        .ok()
}
