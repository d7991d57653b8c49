//! The object that mutating policies and webhooks change, and the order in which they see it again.

use std::collections::HashMap;

use apps_machinery::ApiError;
use apps_machinery::managed::FieldManager;
use serde_json::Value;

/// An object that mutating admission may change, and what that takes from its schema.
pub struct Mutable<'a> {
    /// The object.
    pub object: &'a mut Value,
    /// Merges a policy's apply configuration into it.
    pub fields: &'a FieldManager,
    /// Fills in defaults, after each change.
    pub default: &'a (dyn Fn(&mut Value) + Sync),
}

/// The changes so far, and who has asked to see the object again if others change it.
#[derive(Default)]
pub(crate) struct Mutations {
    /// The object before the first of them.
    pub original: Option<Value>,
    changes: usize,
    second_round: bool,
    /// For each of them, how many changes there had been when it was done.
    seen: HashMap<String, Option<usize>>,
}

impl Mutations {
    /// Returns false when there is no need, or when that round is over too.
    pub fn start_second_round(&mut self) -> bool {
        !std::mem::replace(&mut self.second_round, true) && self.seen.values().any(|seen| *seen != Some(self.changes))
    }

    pub fn is_due(&self, id: &str) -> bool {
        !self.second_round || self.seen.get(id).is_some_and(|seen| *seen != Some(self.changes))
    }

    /// A webhook runs again only after a change by someone else. Kubernetes always runs a policy again.
    pub fn reinvoke(&mut self, id: String, always: bool) {
        self.seen.insert(id, (!always).then_some(self.changes));
    }

    pub fn replace(&mut self, target: &mut Mutable<'_>, mut mutated: Value) -> Result<(), ApiError> {
        if !mutated["metadata"].is_object()
            || ["apiVersion", "kind"].iter().any(|key| mutated[key] != target.object[key])
        {
            return Err(ApiError::internal("mutating admission changed the object's kind or removed its metadata"));
        }
        if mutated != *target.object {
            (target.default)(&mut mutated);
            self.original.get_or_insert(std::mem::replace(target.object, mutated));
            self.changes += 1;
        }
        Ok(())
    }
}
