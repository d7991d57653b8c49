//! A Pod's `affinity` and `topologySpreadConstraints`.

use std::collections::BTreeSet;

use apps_machinery::field::FieldError;
use apps_machinery::names;

use super::place::Place;
use super::selectors::{label_selector, node_selector_term, pod_selector};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn affinity(affinity: Place) {
    if !affinity.is_object_or_null() {
        return;
    }
    node_affinity(affinity.field("nodeAffinity"));
    for pods in ["podAffinity", "podAntiAffinity"].map(|name| affinity.field(name)) {
        if pods.is_object_or_null() {
            pods.field(REQUIRED).objects().for_each(pod_term);
            preferences(pods, "podAffinityTerm", pod_term);
        }
    }
}

pub(super) fn node_affinity(affinity: Place) {
    if !affinity.is_object_or_null() {
        return;
    }
    let required = affinity.field(REQUIRED);
    if required.is_set() && required.is_object_or_null() {
        let terms = required.field("nodeSelectorTerms");
        terms.objects().for_each(|term| node_selector_term(term, names::label_value));
        if terms.items().next().is_none() {
            terms.required("must have at least one node selector term");
        }
    }
    // A preference may name a value that no label can have.
    preferences(affinity, "preference", |term| node_selector_term(term, |_| Vec::new()));
}

fn preferences(affinity: Place, term_name: &str, check_term: fn(Place)) {
    for preference in affinity.field(PREFERRED).objects() {
        let (weight, term) = (preference.field("weight"), preference.field(term_name));
        if !matches!(weight.int32(), Some(1..=100)) {
            weight.invalid("must be in the range 1-100");
        }
        if term.is_object_or_null() {
            check_term(term);
        }
    }
}

fn pod_term(term: Place) {
    pod_selector(term, true);
    label_selector(term.field("namespaceSelector"));
    term.field("namespaces").items().for_each(|name| name.check(names::dns1123_label));
    topology_key(term.field("topologyKey"));
}

pub(super) fn topology_key(key: Place) {
    if key.text().is_empty() { key.required("can not be empty") } else { key.check(names::qualified_name) }
}

pub(super) fn spread_constraints(list: Place) {
    let mut seen = BTreeSet::new();
    for constraint in list.objects() {
        let [skew, key, action, domains] =
            ["maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains"].map(|name| constraint.field(name));
        if !matches!(skew.int32(), Some(1..)) {
            skew.invalid("must be greater than zero");
        }
        // Unlike that of an affinity, this key's syntax is not checked.
        if key.text().is_empty() {
            key.required("can not be empty");
        }
        action.one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let pair = format!("{{{}, {}}}", key.text(), action.text());
        if let Some(pair) = seen.replace(pair) {
            constraint.report(|path| {
                FieldError::duplicate(format!("{path}.{{topologyKey, whenUnsatisfiable}}"), &pair.into())
            });
        }
        match domains.int32() {
            Some(..=0) => domains.invalid("must be greater than zero"),
            Some(_) if action.text() != "DoNotSchedule" => {
                domains.invalid("can only use minDomains if whenUnsatisfiable=DoNotSchedule");
            }
            _ => {}
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"].map(|name| constraint.field(name)) {
            if policy.is_set() {
                policy.one_of(&["Honor", "Ignore"]);
            }
        }
        pod_selector(constraint, false);
    }
}
