//! The syntaxes that a field can have, by Kubernetes' rules for a Pod.

use apps_machinery::field::FieldError;
use apps_schema::Visit;

use super::place::{MAX_ERRORS, Place};
use super::{affinity, selectors, templates, tolerations};

pub(super) type Syntax = fn(Place);

/// The value of `x-apps-syntax`, the name that such a field has by convention, and the check.
const SYNTAXES: [(&str, Option<&str>, Syntax); 8] = [
    ("tolerations", Some("tolerations"), tolerations::check),
    ("nodeSelector", Some("nodeSelector"), selectors::labels),
    ("labels", Some("podLabels"), selectors::labels),
    ("annotations", Some("podAnnotations"), selectors::annotations),
    ("affinity", Some("affinity"), affinity::affinity),
    ("nodeAffinity", None, affinity::node_affinity),
    ("topologySpreadConstraints", Some("topologySpreadConstraints"), affinity::spread_constraints),
    ("topologyKey", None, affinity::topology_key),
];

pub(super) fn marks() -> [&'static str; 8] {
    SYNTAXES.map(|(mark, ..)| mark)
}

pub(super) fn by_mark(wanted: &str) -> Option<Syntax> {
    SYNTAXES.iter().find(|(mark, ..)| *mark == wanted).map(|(.., check)| *check)
}

pub(super) fn by_name(key: &str) -> Option<Syntax> {
    SYNTAXES.iter().find(|(_, name, _)| *name == Some(key)).map(|(.., check)| *check)
}

/// The faults that the stored value does not have already.
pub(super) fn check(syntax: Syntax, visit: &Visit) -> Vec<FieldError> {
    // What an allowed template comes to is not known here.
    if visit.value.is_null() || visit.templates && templates::is_in(visit.value) {
        return Vec::new();
    }
    let mut errors = Place::errors(visit.path, visit.value, syntax);
    if let Some(old) = visit.old.filter(|old| !old.is_null() && (1..MAX_ERRORS).contains(&errors.len())) {
        let known = Place::errors(visit.path, old, syntax);
        errors.retain(|error| !known.contains(error));
    }
    errors
}
