//! The move between kubectl's client-side apply and server-side apply, in either direction.

use serde_json::{Map, Value};

use super::compare::Changes;
use super::fields::fields;
use super::set::FieldSet;
use super::shape::Shape;
use super::step::go_json;
use super::view::entries;
use crate::meta::MAX_ANNOTATION_BYTES;

/// The only manager that gets this treatment.
pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn annotation(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][ANNOTATION].as_str().filter(|text| !text.is_empty())
}

fn annotations_mut(object: &mut Value) -> Option<&mut Map<String, Value>> {
    object.pointer_mut("/metadata/annotations")?.as_object_mut()
}

/// The fields that client-side apply set and nobody has changed since. kubectl takes them without a conflict.
pub(super) fn inherited(shape: &Shape, live: &Value) -> Option<FieldSet> {
    let last = crate::decode::json(annotation(live)?.as_bytes()).ok()?.value;
    if last["apiVersion"] != live["apiVersion"] {
        return None;
    }
    let (mut inherited, changes) = (fields(shape, &last), Changes::between(shape, Some(&last), Some(live)));
    inherited.subtract(&changes.set);
    inherited.subtract(&changes.removed);
    Some(inherited)
}

/// Keeps the annotation current where there is one, so that a later client-side apply starts from the truth.
pub(super) fn refresh(object: &mut Value, config: &Value) {
    if annotation(object).is_none() {
        return;
    }
    let mut config = config.clone();
    if let Some(annotations) = annotations_mut(&mut config) {
        annotations.remove(ANNOTATION);
    }
    let text = go_json(&config) + "\n";
    let others = entries(&object["metadata"]["annotations"]).filter(|(key, _)| *key != ANNOTATION);
    let used: usize = others.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if let Some(annotations) = annotations_mut(object) {
        if used + ANNOTATION.len() + text.len() <= MAX_ANNOTATION_BYTES {
            annotations.insert(ANNOTATION.to_owned(), text.into());
        } else {
            annotations.remove(ANNOTATION);
        }
    }
}
