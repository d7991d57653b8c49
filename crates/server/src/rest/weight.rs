//! The memory that a request takes. A write's size on the wire says little: 7 bytes of JSON can be 700 once parsed, and a
//! write holds several copies of the object.

use apps_machinery::ApiError;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::Call;
use crate::filters::{HEAVY, Ticket, within_deadline};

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

/// A node of a B-tree, which has room for eleven keys.
const OBJECT_BYTES: usize = 700;
const VALUE_BYTES: usize = 100;
/// So few bytes from the host are bounded well enough by the limit on requests.
const SMALL_READ: usize = 32 << 10;

/// About how many bytes JSON takes once it is parsed. Punctuation in strings makes it err on the high side.
fn of_json(text: &[u8]) -> usize {
    let count = |marks: &[u8]| text.iter().filter(|byte| marks.contains(byte)).count();
    text.len() + OBJECT_BYTES * count(b"{") + VALUE_BYTES * count(b",[")
}

/// As [`of_json`], for any body. There is no telling what a patch's `copy` or a YAML alias adds.
fn of_body(body: &[u8]) -> usize {
    let has = |word: &[u8]| body.windows(word.len()).any(|window| window == word);
    match serde_json::from_slice::<IgnoredAny>(body) {
        Ok(_) if body.trim_ascii().starts_with(b"[") && (has(b"\"copy\"") || has(b"\\u00")) => usize::MAX,
        Ok(_) => of_json(body),
        Err(_) if has(b"&") && has(b"*") => usize::MAX,
        Err(_) => body.len() * OBJECT_BYTES / 4,
    }
}

impl Call {
    /// Waits until there is memory to read this many bytes of releases from the host. Their values stay unparsed.
    pub(super) async fn room_to_read(&self, bytes: usize) -> Result<Option<Ticket>, ApiError> {
        if bytes <= SMALL_READ {
            return Ok(None);
        }
        self.server.limits.memory(self.context.username(), bytes).await.map(Some)
    }

    /// Runs `work`, which parses `body` and the stored object `name`, once there is memory for it.
    pub(super) async fn weighed<T>(
        &self,
        body: &[u8],
        name: &str,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let weight = of_body(body).saturating_add(self.stored_weight(name));
        let _memory = self.server.limits.memory(self.context.username(), weight).await?;
        if weight < HEAVY {
            return work.await;
        }
        // It computes for long enough to hold up other requests, so it gets a thread. It stays on that one because
        // memory that another thread frees is slow to be used again. The filter's deadline cannot reach it there.
        block_in_place(|| Handle::current().block_on(within_deadline(&self.context, work)))
    }

    /// Waits until there is memory to parse the stored object `name`.
    pub(super) async fn room_to_parse(&self, name: &str) -> Result<Ticket, ApiError> {
        self.server.limits.memory(self.context.username(), self.stored_weight(name)).await
    }

    fn stored_weight(&self, name: &str) -> usize {
        self.cached(name).map_or(0, |entry| of_json(entry.json()) + entry.unpacked * OBJECT_BYTES / 16)
    }
}

/// Refuses an object that has grown too large to work on. Small patches and defaults can build one that no request
/// could hold.
pub fn check_size(object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_grows_when_parsed_is_heavy_and_everyday_bodies_are_not() {
        let dense = format!("[{}0]", r#"{"a":0},"#.repeat(2000));
        let copy = r#"[{"op":"copy","from":"/spec","path":"/spec/a"}]"#;
        for heavy in [&dense, copy, &copy.replace('y', "\\u0079"), "a: &a [0]\nb: *a", &"- a: 0\n".repeat(2000)] {
            assert!(of_body(heavy.as_bytes()) >= HEAVY, "{heavy:.50}");
        }
        let add = r#"[{"op":"add","path":"/spec/a","value":1}]"#;
        for light in ["", add, r#"{"spec":{"method":"copy","schedule":"* * * * *"}}"#, "spec:\n  schedule: '* *'"] {
            assert!(of_body(light.as_bytes()) < HEAVY / 100, "{light}");
        }
    }
}
