//! The policy `templated-values` on what expressions give.
//!
//! A `{{` in `spec` has been judged there, and one in the definition is the operator's. That leaves those that an
//! expression makes out of the tenant's text, as `${spec.a}${spec.b}` does of two braces. They are found by computing
//! the values again without the tenant's own.

use apps_machinery::field::FieldError;
use serde_json::Value;

use super::environment::Variables;
use super::template::{Origin, Template, rooted};
use super::text::one_line;
use crate::policy::templates::OPENING;

/// How many templates begin in the keys and strings of a value.
pub(super) fn count(value: &Value) -> usize {
    match value {
        Value::String(text) => text.matches(OPENING).count(),
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.iter().map(|(key, field)| key.matches(OPENING).count() + count(field)).sum(),
        _ => 0,
    }
}

pub(super) fn check(template: &Template, variables: &Variables) -> Vec<FieldError> {
    let without = |braces| template.origins(&variables.with_spec(masked(&variables.spec, braces)));
    // An expression that fails on the changed text gets no benefit of the doubt.
    let made = without(OPENING).or_else(|| template.origins(variables)).unwrap_or_default();
    let operators = without("{").unwrap_or_default();
    let fault = |Origin { path, text, value }: &Origin| {
        let source = &text.as_ref()?.source;
        let written = operators.iter().find(|other| other.path == *path && source.contains(OPENING));
        (count(value) > written.map_or(0, |other| count(&other.value))).then(|| {
            let why = format!(
                "{} makes \"{OPENING}\" of this object's text, which a chart could run as a template (policy \
                 templated-values)",
                one_line(source)
            );
            FieldError::forbidden(rooted("values", path), why)
        })
    };
    made.iter().filter_map(fault).collect()
}

fn masked(value: &Value, braces: &str) -> Value {
    let mask = |text: &str| text.replace(braces, &"(".repeat(braces.len()));
    match value {
        Value::String(text) => mask(text).into(),
        Value::Array(items) => items.iter().map(|item| masked(item, braces)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (mask(key), masked(field, braces))).collect(),
        other => other.clone(),
    }
}
