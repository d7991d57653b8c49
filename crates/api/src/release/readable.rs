//! The values that Flux would not hand to the chart as they are.
//!
//! helm-controller parses the JSON of `spec.values` as YAML 1.1, and reads every number as a 64-bit float. It ignores a
//! parse error, and then installs the chart with no values at all.

use apps_machinery::field::FieldError;
use apps_machinery::status::MAX_CAUSES;
use apps_schema::Path;
use serde_json::{Number, Value};

/// YAML's limit of 1,024 characters from the start of a key to its colon, less the two quotes.
const MAX_KEY: usize = 1022;
/// A float holds every integer up to this one.
const MAX_SAFE: u64 = 1 << 53;

/// What in `spec` would not arrive unchanged.
pub(crate) fn unreadable(spec: &Value) -> Vec<FieldError> {
    let mut errors = Vec::new();
    visit(spec, &Path::Spec, &mut errors);
    errors
}

fn visit(value: &Value, path: &Path<'_>, errors: &mut Vec<FieldError>) {
    if errors.len() >= MAX_CAUSES {
        return;
    }
    match value {
        Value::String(text) => errors.extend(character_fault(text).map(|why| FieldError::forbidden(path, why))),
        Value::Number(number) if is_rounded(number) => {
            let why = "Flux would round this number, as it reads every number as a 64-bit float; write it as a string";
            errors.push(FieldError::invalid(path, value, why));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| visit(item, &Path::Item(path, index), errors));
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let path = Path::Field(path, key);
                let fault = character_fault(key).or_else(|| length_fault(key)).filter(|_| errors.len() < MAX_CAUSES);
                errors.extend(fault.map(|why| FieldError::forbidden(&path, format!("the key {why}"))));
                visit(field, &path, errors);
            }
        }
        _ => {}
    }
}

/// The host escapes the other control characters. These reach the parser raw: it folds U+0085, and refuses the rest.
fn character_fault(text: &str) -> Option<String> {
    let found = text.chars().find(|character| matches!(character, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))?;
    Some(format!("may not contain the character U+{:04X}, which Flux cannot read", u32::from(found)))
}

/// Counts the key as Go's encoder writes it.
fn length_fault(key: &str) -> Option<String> {
    let width = |character| match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => 6,
        _ => 1,
    };
    let length: usize = key.chars().map(width).sum();
    (length > MAX_KEY).then(|| format!("takes {length} characters in JSON, and Flux can read {MAX_KEY}"))
}

/// Go prints a float as its shortest digits and then zeros, which the host reads back as an integer if it fits 64 bits.
/// So a large number survives only if that text is the number itself, and the float is exact.
fn is_rounded(number: &Number) -> bool {
    let Some(float) = number.as_f64().filter(|float| float.abs() >= MAX_SAFE as f64) else { return false };
    // To the host, an integer beyond 64 bits is a float already.
    match (number.as_i64(), float.to_string().parse::<i64>()) {
        (Some(given), printed) => printed != Ok(given) || float as i128 != i128::from(given),
        (None, Ok(printed)) => float as i128 != i128::from(printed),
        (None, Err(_)) => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(spec: &Value) -> Vec<String> {
        unreadable(spec).into_iter().map(|error| error.field).collect()
    }

    #[test]
    fn what_flux_would_drop_or_change_is_named_by_its_path() {
        let spec = json!({"a": ["ok", "it\u{92}s"], "b": {"c\u{7f}": "\u{85}"}, "n": 9_007_199_254_740_993_i64});
        assert_eq!(faults(&spec), ["spec.a[1]", r"spec.b.c\u{7f}", r"spec.b.c\u{7f}", "spec.n"]);
        for key in ["é".repeat(1023), "<".repeat(171)] {
            assert_eq!(faults(&json!({key: 1})).len(), 1);
        }
        assert_eq!(faults(&json!([i64::MAX, i64::MIN, 1_i64 << 60, (1_i64 << 60) as f64])).len(), 4);
    }

    #[test]
    fn the_edges_that_flux_can_read_pass() {
        let text = "\0\t\n\u{a0}\u{2028}\u{feff}\u{fffd}\u{10ffff}";
        let numbers =
            json!([MAX_SAFE, -(MAX_SAFE as i64), 1_000_000_000_000_000_000_i64, 1e18, u64::MAX, 1e300, 5e-324]);
        assert_eq!(faults(&json!({text: text, "é".repeat(1022): numbers})), [""; 0]);
    }
}
