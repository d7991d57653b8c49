//! How large an object may grow.

use apps_machinery::ApiError;
use serde_json::Value;

/// How many values of some sort one part of an object may hold.
struct Bound {
    part: &'static str,
    what: &'static str,
    counts: fn(&Value) -> bool,
    limit: usize,
}

const BOUNDS: [Bound; 4] = [
    Bound { part: "/spec", what: "values", counts: |_| true, limit: 50_000 },
    Bound { part: "/spec", what: "objects", counts: Value::is_object, limit: 10_000 },
    // These mirror `spec`, with an empty object for each leaf.
    Bound { part: "/metadata/managedFields", what: "values", counts: |_| true, limit: 100_000 },
    Bound {
        part: "/metadata/managedFields",
        what: "objects",
        counts: |value| value.as_object().is_some_and(|fields| !fields.is_empty()),
        limit: 12_000,
    },
];

/// Refuses an object that has grown too large to work on. Small patches and defaults can build one that no request
/// could hold.
pub(super) fn check_size(object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
    for Bound { part, what, counts, limit } in BOUNDS {
        let size = |object: &Value| object.pointer(part).map_or(0, |part| count(part, counts));
        let new = size(object);
        if new > limit && new > old.map_or(0, size) {
            let part = part[1..].replace('/', ".");
            return Err(ApiError::too_large(format!("{part} has {new} {what}; the limit is {limit}")));
        }
    }
    Ok(())
}

fn count(value: &Value, counts: fn(&Value) -> bool) -> usize {
    let inside = match value {
        Value::Array(items) => items.iter().map(|item| count(item, counts)).sum(),
        Value::Object(fields) => fields.values().map(|field| count(field, counts)).sum(),
        _ => 0,
    };
    inside + usize::from(counts(value))
}
