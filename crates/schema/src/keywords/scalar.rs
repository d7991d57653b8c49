//! `type`, `enum`, and the keywords of strings and numbers.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::{At, Checker, Fault};
use crate::json::{self, Types, same};
use crate::node::Node;

/// Above this, Kubernetes does not take a float for an integer.
const LARGEST_EXACT_FLOAT: f64 = ((1_u64 << 53) - 1) as f64;

impl Checker<'_> {
    /// Checks `type`, and says whether it held.
    pub(super) fn types(&mut self, node: &Node, at: At) -> bool {
        let Some(types) = node.types else { return true };
        let given = match at.value.value {
            Value::Number(n) if self.kubernetes() && !n.is_i64() && json::float(n).abs() > LARGEST_EXACT_FLOAT => {
                Types::FRACTION
            }
            value => Types::of(value),
        };
        let held = types.contains(given);
        self.outcome.progress += 1 + usize::from(held);
        if !held {
            self.report(at, if node.is_never() { Fault::Never } else { Fault::Type(types) });
        }
        held
    }

    pub(super) fn enums(&mut self, node: &Node, at: At) {
        for allowed in &node.enums {
            // An object is merged for the comparison only if it could match.
            let merged = allowed.iter().any(Value::is_object).then(|| at.value.to_value());
            self.steps.spend(if merged.is_some() { super::MESSAGE_STEPS } else { 0 });
            let value = merged.as_deref().unwrap_or(at.value.value);
            // A CRD refuses null wherever there is an `enum`, even one that lists it.
            let refused = self.kubernetes() && node.nullable && value.is_null();
            if refused || !allowed.iter().any(|choice| same(choice, value, &mut self.steps)) {
                self.report(at, Fault::Enum(allowed));
            }
        }
    }

    pub(super) fn string(&mut self, node: &Node, text: &str, at: At) {
        let Some(keywords) = &node.string else { return };
        if !self.steps.spend(text.len() / 64 + keywords.pattern.as_ref().map_or(0, |pattern| pattern.cost(text))) {
            return;
        }
        let length = text.chars().count();
        // Only the first of these is reported, as by a CRD.
        if let Some(max) = keywords.length.max.filter(|max| length > *max) {
            self.report(at, Fault::TooLong(max));
        } else if let Some(min) = keywords.length.min.filter(|min| length < *min) {
            self.report(at, Fault::TooShort(min));
        } else if let Some(pattern) = keywords.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
            self.report(at, Fault::Pattern(&pattern.source));
        }
        if let Some(format) = keywords.format {
            self.outcome.progress += 1;
            if self.steps.spend(format.cost(text)) && !(format.accepts)(text) {
                self.report(at, Fault::Format(format.name));
            }
        }
    }

    pub(super) fn number(&mut self, node: &Node, number: &Number, at: At) {
        let Some(keywords) = &node.number else { return };
        if let Some(factor) = &keywords.multiple_of
            && self.steps.spend(10)
            && !json::is_multiple(number, factor)
        {
            self.report(at, Fault::Multiple(factor));
        }
        for bound in &keywords.bounds {
            let outside = match json::compare(number, &bound.limit) {
                Ordering::Less => !bound.upper,
                Ordering::Equal => bound.exclusive,
                Ordering::Greater => bound.upper,
            };
            if outside {
                self.report(at, Fault::Bound(bound));
            }
        }
    }
}
