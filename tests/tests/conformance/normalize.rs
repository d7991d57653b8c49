//! Replies with the things that cannot be equal on two sides replaced by stand-ins.

use std::collections::HashMap;

use apps_tests::Cluster;
use serde_json::{Map, Value, json};

use crate::fixture::FIXTURE;

/// A time that tests put into managedFields. It is kept, so that it shows whether an entry's time was renewed.
pub const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// Numbers UIDs and resourceVersions in the order of their appearance, so that it still shows when they change.
#[derive(Default)]
pub struct Normalizer {
    stand_ins: HashMap<String, String>,
}

impl Normalizer {
    pub fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(map) => {
                if let Some(Value::Object(metadata)) = map.get_mut("metadata") {
                    self.metadata(metadata);
                }
                // What a release reports before Flux has seen it. Nothing writes the native kind's status.
                if map.get("status") == Some(&json!({"observedGeneration": -1})) {
                    map.remove("status");
                }
                if let Some(Value::String(uid)) = map.get_mut("details").and_then(|details| details.get_mut("uid")) {
                    *uid = self.stand_in(uid);
                }
                causes(map);
                map.values_mut().for_each(|child| self.value(child));
            }
            _ => {}
        }
    }

    fn metadata(&mut self, metadata: &mut Map<String, Value>) {
        let is_object = metadata.contains_key("name");
        for field in ["uid", "resourceVersion"] {
            if let Some(Value::String(text)) = metadata.get_mut(field) {
                // A list's or bookmark's version is that of the whole cluster.
                *text = if is_object { self.stand_in(text) } else { "<any>".into() };
            }
        }
        for field in ["creationTimestamp", "deletionTimestamp", "continue"] {
            if let Some(value) = metadata.get_mut(field).filter(|value| **value != "") {
                *value = "<any>".into();
            }
        }
        // A deliberate difference: the generation is the release's, which a pending deletion does not touch.
        if metadata.contains_key("deletionTimestamp") {
            metadata.remove("generation");
        }
        if let Some(Value::Array(entries)) = metadata.get_mut("managedFields") {
            managed_fields(entries);
        }
    }

    fn stand_in(&mut self, text: &str) -> String {
        let next = format!("<{}>", self.stand_ins.len());
        self.stand_ins.entry(text.to_owned()).or_insert(next).clone()
    }

    /// A failed precondition names UIDs or resourceVersions.
    fn text(&mut self, text: &str) -> String {
        let text = text.replace(Cluster::TWIN_GROUP, &FIXTURE.ours.group);
        if !text.contains("recondition") {
            return text;
        }
        // On an update, kube-apiserver puts its storage key first.
        let storage = text.find("StorageError").zip(text.find("Precondition failed"));
        let text = storage.map_or(text.clone(), |(start, end)| [&text[..start], &text[end..]].concat());
        let words = text.split([' ', '(', ')', ',']).map(|word| {
            let is_id = word.contains(|next: char| next.is_ascii_digit())
                && word.chars().all(|next| next.is_ascii_hexdigit() || next == '-');
            if is_id { self.stand_in(word) } else { word.to_owned() }
        });
        Vec::from_iter(words).join(" ")
    }
}

/// Go finds an object's faults in no fixed order and lists some twice. It also adds causes that only restate another.
pub fn causes(status: &mut Map<String, Value>) {
    let message = status.get("message").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some(Value::Array(causes)) = status.get_mut("details").and_then(|details| details.get_mut("causes")) else {
        return;
    };
    let text = |cause: &Value| cause["message"].as_str().unwrap_or_default().to_owned();
    assert!(
        causes
            .iter()
            .all(|cause| !cause["reason"].to_string().contains("FieldValue") || message.contains(&text(cause))),
        "{message}"
    );
    causes.retain(|cause| !["accessor error", "rules were not checked"].iter().any(|echo| text(cause).contains(echo)));
    causes.sort_by_key(Value::to_string);
    causes.dedup();
    if let Some((subject, _)) = message.split_once(" is invalid: ") {
        status["message"] = subject.into();
    }
}

/// Entries are ordered by the second in which they were written, and the two sides run in different seconds.
fn managed_fields(entries: &mut [Value]) {
    let key =
        |entry: &Value, fields: [&str; 3]| fields.map(|field| entry[field].as_str().unwrap_or_default().to_owned());
    assert!(
        entries.is_sorted_by_key(|entry| key(entry, ["operation", "time", "manager"])),
        "out of order: {entries:?}"
    );
    entries.sort_by_key(|entry| key(entry, ["operation", "manager", "subresource"]));
    for time in entries.iter_mut().filter_map(|entry| entry.get_mut("time")).filter(|time| **time != LONG_AGO) {
        *time = "<any>".into();
    }
}

/// Adds a line for each place in which the two values differ.
pub fn differences(path: &str, native: Option<&Value>, ours: Option<&Value>, lines: &mut Vec<String>) {
    match (native, ours) {
        _ if native == ours => {}
        (Some(Value::Object(native)), Some(Value::Object(ours))) => {
            for key in native.keys().chain(ours.keys().filter(|key| !native.contains_key(*key))) {
                differences(&format!("{path}.{key}"), native.get(key), ours.get(key), lines);
            }
        }
        (Some(Value::Array(native)), Some(Value::Array(ours))) if native.len() == ours.len() => {
            for (index, (native, ours)) in native.iter().zip(ours).enumerate() {
                differences(&format!("{path}[{index}]"), Some(native), Some(ours), lines);
            }
        }
        _ => {
            let [native, ours] = [native, ours].map(|value| value.map_or("absent".into(), Value::to_string));
            lines.push(format!("  {path}\n    native: {native:.1500}\n    ours:   {ours:.1500}"));
        }
    }
}
