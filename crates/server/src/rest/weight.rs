//! The memory that a write takes. Its size on the wire says little: 7 bytes of JSON can be 700 once parsed, and a
//! write holds several copies of the object.

use std::pin::pin;

use apps_machinery::ApiError;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::task::block_in_place;

use super::Call;
use crate::filters::HEAVY;

/// Less than half of what one request may hold, so that an object can be sent back with its managedFields.
const MAX_SPEC_VALUES: usize = 100_000;
const MAX_SPEC_OBJECTS: usize = 20_000;

/// A node of a B-tree, which has room for eleven keys.
const OBJECT_BYTES: usize = 700;
const VALUE_BYTES: usize = 100;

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
    /// Runs `work`, which parses `body` and the stored object `name`, once there is memory for it.
    pub(super) async fn weighed<T>(
        &self,
        body: &[u8],
        name: &str,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let stored = self.cached(name).map_or(0, |entry| of_json(entry.json()));
        let weight = of_body(body).saturating_add(stored);
        let _memory = self.server.limits.memory(self.context.username(), weight).await?;
        if weight < HEAVY {
            return work.await;
        }
        // It computes for long enough to hold up the other requests of its thread.
        let mut work = pin!(work);
        std::future::poll_fn(|context| block_in_place(|| work.as_mut().poll(context))).await
    }
}

/// Refuses a `spec` that is too large to work on. Small patches and defaults can build one that no request could hold.
pub fn check_spec(object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
    let (mut values, mut objects, mut pending) = (0, 0, vec![&object["spec"]]);
    while let Some(value) = pending.pop() {
        values += 1;
        objects += usize::from(value.is_object());
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
    }
    let past = [(values, MAX_SPEC_VALUES, "values"), (objects, MAX_SPEC_OBJECTS, "objects")];
    match past.into_iter().find(|(count, limit, _)| count > limit) {
        Some((count, limit, what)) if old.is_none_or(|old| old["spec"] != object["spec"]) => {
            Err(ApiError::too_large(format!("spec has {count} {what}; the limit is {limit}")))
        }
        _ => Ok(()),
    }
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
