//! Labels, annotations, and selectors of pods and nodes.

use std::collections::BTreeSet;

use apps_machinery::field::FieldError;
use apps_machinery::names;

use super::place::{Place, Rule};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub(super) fn labels(map: Place) {
    for (key, value) in map.entries() {
        map.check_text(key, names::qualified_name);
        value.check(names::label_value);
    }
}

pub(super) fn annotations(map: Place) {
    let mut bytes = 0;
    for (key, value) in map.entries() {
        map.check_text(key, |key| names::qualified_name(&key.to_lowercase()));
        bytes += key.len() + value.text().len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        map.report(|path| FieldError::too_long(path, MAX_ANNOTATION_BYTES));
    }
}

/// One of `matchExpressions`. Only a node's may compare numbers.
fn requirement(requirement: Place, of_node: bool, value_rule: Rule) {
    let (operator, values) = (requirement.field("operator"), requirement.field("values"));
    requirement.field("key").check(names::qualified_name);
    match (operator.text(), values.items().inspect(|value| value.check(value_rule)).count()) {
        ("In" | "NotIn", 1..) | ("Exists" | "DoesNotExist", 0) => {}
        ("In" | "NotIn", _) => values.required("must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", _) => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        ("Gt" | "Lt", 1) if of_node => {}
        ("Gt" | "Lt", _) if of_node => {
            values.required("must be specified single value when `operator` is 'Lt' or 'Gt'")
        }
        _ => operator.invalid("not a valid selector operator"),
    }
}

pub(super) fn label_selector(selector: Place) {
    if selector.is_object_or_null() {
        labels(selector.field("matchLabels"));
        selector.field("matchExpressions").objects().for_each(|item| requirement(item, false, names::label_value));
    }
}

pub(super) fn node_selector_term(term: Place, value_rule: Rule) {
    term.field("matchExpressions").objects().for_each(|item| requirement(item, true, value_rule));
    for item in term.field("matchFields").objects() {
        let [key, operator, values] = ["key", "operator", "values"].map(|name| item.field(name));
        if key.text() != "metadata.name" {
            key.invalid("not a valid field selector key");
        }
        match (operator.text(), values.items().inspect(|value| value.check(names::dns1123_subdomain)).count()) {
            ("In" | "NotIn", 1) => {}
            ("In" | "NotIn", _) => {
                values.required("must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
            }
            _ => operator.invalid("not a valid selector operator"),
        }
    }
}

/// A term's `labelSelector`, with the keys that are added to it from the pod's own labels.
pub(super) fn pod_selector(term: Place, has_mismatch_keys: bool) {
    let selector = term.field("labelSelector");
    label_selector(selector);
    let (matching, mismatching) = (term.field("matchLabelKeys"), term.field("mismatchLabelKeys"));
    for keys in [matching].into_iter().chain(has_mismatch_keys.then_some(mismatching)) {
        if keys.items().inspect(|key| key.check(names::qualified_name)).count() > 0 && !selector.is_set() {
            keys.forbidden("must not be specified when labelSelector is not set");
        }
    }

    // Kubernetes looks for a key that the selector has twice, since by then it has added the pod's labels to it.
    let mut seen: BTreeSet<_> =
        selector.value["matchLabels"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    let required = selector.value["matchExpressions"].as_array().into_iter().flatten();
    let repeated: BTreeSet<_> =
        required.filter_map(|item| item["key"].as_str()).filter(|key| !seen.insert(key)).collect();
    let excluded = mismatching.value.as_array().into_iter().flatten().filter(|_| has_mismatch_keys);
    let excluded: BTreeSet<_> = excluded.filter_map(|key| key.as_str()).collect();
    for key in matching.items() {
        if repeated.contains(key.text()) {
            key.invalid("exists in both matchLabelKeys and labelSelector");
        }
        if excluded.contains(key.text()) {
            key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
        }
    }
}
