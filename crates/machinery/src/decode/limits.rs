//! Bounds on what one document may cost. A limit on bytes is not enough: 8 bytes of JSON can take 600 in memory.

use serde_json::Value;

use crate::ApiError;

/// How deeply objects and arrays may nest.
pub const MAX_DEPTH: usize = 100;
/// How many values of any type a document may hold.
pub const MAX_VALUES: usize = 250_000;
/// How many of them may be objects with something in them.
pub const MAX_OBJECTS: usize = 50_000;
/// How much text YAML aliases, or a JSON patch's `copy`, may add to a document.
pub const MAX_COPIED_BYTES: usize = 3 << 20;

/// managedFields mirror an object some levels further down, and whatever we serve must be accepted back.
const MAX_DEPTH_WITH_MANAGED_FIELDS: usize = MAX_DEPTH + 5;

/// The limit that a document is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// See [`MAX_DEPTH`].
    #[error("the document is nested more than {MAX_DEPTH} levels deep")]
    Depth,
    /// See [`MAX_VALUES`].
    #[error("the document has more than {MAX_VALUES} values")]
    Values,
    /// See [`MAX_OBJECTS`].
    #[error("the document has more than {MAX_OBJECTS} objects")]
    Objects,
    /// See [`MAX_COPIED_BYTES`].
    #[error("aliases or copies add more than {MAX_COPIED_BYTES} bytes to the document")]
    Copies,
}

impl From<Limit> for ApiError {
    fn from(limit: Limit) -> Self {
        Self::too_large(limit)
    }
}

/// What a document under construction has used.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    values: usize,
    objects: usize,
    copied_bytes: usize,
}

impl Budget {
    /// Whether a container may stand inside `parents` others. [`check_depth`] has the last word.
    pub fn nest(parents: usize) -> Result<(), Limit> {
        if parents < MAX_DEPTH_WITH_MANAGED_FIELDS { Ok(()) } else { Err(Limit::Depth) }
    }

    /// Counts a value, but not what is inside it.
    pub fn count(&mut self, value: &Value) -> Result<(), Limit> {
        spend(&mut self.values, 1, MAX_VALUES, Limit::Values)?;
        let is_object = value.as_object().is_some_and(|map| !map.is_empty());
        spend(&mut self.objects, is_object.into(), MAX_OBJECTS, Limit::Objects)
    }

    /// Counts a copy of `value`, to be placed inside `parents` containers, before it is made.
    pub fn copy(&mut self, value: &Value, parents: usize) -> Result<(), Limit> {
        self.count(value)?;
        match value {
            Value::String(text) => self.copy_text(text),
            Value::Array(items) => {
                Self::nest(parents)?;
                items.iter().try_for_each(|item| self.copy(item, parents + 1))
            }
            Value::Object(map) => {
                Self::nest(parents)?;
                map.iter().try_for_each(|(key, child)| self.copy_text(key).and_then(|()| self.copy(child, parents + 1)))
            }
            _ => Ok(()),
        }
    }

    fn copy_text(&mut self, text: &str) -> Result<(), Limit> {
        spend(&mut self.copied_bytes, text.len(), MAX_COPIED_BYTES, Limit::Copies)
    }
}

fn spend(used: &mut usize, amount: usize, max: usize, limit: Limit) -> Result<(), Limit> {
    *used += amount;
    if *used <= max { Ok(()) } else { Err(limit) }
}

/// Refuses a document that is nested past [`MAX_DEPTH`] anywhere but in its `metadata`.
pub fn check_depth(document: &Value) -> Result<(), Limit> {
    let depth = match document {
        Value::Object(map) => one_above(map.iter().filter(|(key, _)| *key != "metadata").map(|(_, child)| child)),
        other => depth(other),
    };
    if depth <= MAX_DEPTH { Ok(()) } else { Err(Limit::Depth) }
}

/// How many containers lie around the innermost value.
pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => one_above(items.iter()),
        Value::Object(map) => one_above(map.values()),
        _ => 0,
    }
}

fn one_above<'a>(children: impl Iterator<Item = &'a Value>) -> usize {
    1 + children.map(depth).max().unwrap_or(0)
}
