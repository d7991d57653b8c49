//! The keywords of objects.

use serde_json::Value;

use super::{At, Checker, Evaluated, Fault};
use crate::chart::Merged;
use crate::node::{Node, NodeId, ObjectKeywords};
use crate::path::Path;

impl Checker<'_> {
    pub(super) fn object(&mut self, keywords: &ObjectKeywords, at: At, evaluated: &mut Evaluated) {
        if keywords.count != Default::default() {
            let count = at.value.entries().count();
            if let Some(min) = keywords.count.min.filter(|min| count < *min) {
                self.report(at, Fault::TooFew { count, min, of: "properties" });
            }
            if let Some(max) = keywords.count.max.filter(|max| count > *max) {
                self.report(at, Fault::TooMany { count, max });
            }
        }
        for (position, (key, value)) in at.value.entries().enumerate() {
            if !self.steps.spend(1 + key.len() / 256) || self.done() {
                return;
            }
            // Nearly all of a chart's values are the same before and after, and this is the cheap way to see it.
            let inherited = value.from_chart && at.old.and_then(|old| old.get(key)).is_some_and(|old| old.from_chart);
            if (!inherited || evaluated.tracked) && self.entry(keywords, key, value, at) {
                evaluated.mark(position);
            }
        }
        self.require(&keywords.required, None, at);
        self.steps.spend(keywords.dependent_required.len());
        for (key, required) in &keywords.dependent_required {
            if at.value.get(key).is_some() {
                self.require(required, Some(key), At { old: at.old.filter(|old| old.get(key).is_some()), ..at });
            }
        }
    }

    /// Checks one entry, and says whether any keyword dealt with its value.
    fn entry(&mut self, keywords: &ObjectKeywords, key: &str, value: Merged, at: At) -> bool {
        let declared = keywords.property(key);
        let mut matched = declared.is_some();
        if let Some(id) = declared {
            self.property(id, key, value, at);
        }
        for (pattern, id) in &keywords.patterns {
            if self.steps.spend(pattern.cost(key)) && pattern.is_match(key) {
                matched = true;
                self.property(*id, key, value, at);
            }
        }
        if let Some(id) = keywords.additional.filter(|_| !matched) {
            matched = true;
            self.undeclared(id, key, value, at);
        }
        if let Some(id) = keywords.names.filter(|_| at.old.is_none_or(|old| old.get(key).is_none())) {
            let name = Value::from(key);
            let name = At { value: value.part(&name), old: None, field: None, path: &Path::Field(at.path, key) };
            self.descend(id, name);
        }
        matched
    }

    fn property(&mut self, id: NodeId, key: &str, value: Merged, parent: At) {
        let field = parent.field.and_then(|field| field.child(key)).map(|id| &self.schema.fields[id]);
        let old = parent.old.and_then(|old| old.get(key));
        self.descend(id, At { value, old, field, path: &Path::Field(parent.path, key) });
    }

    fn undeclared(&mut self, id: NodeId, key: &str, value: Merged, parent: At) {
        if !self.schema.nodes[id].is_never() {
            return self.property(id, key, value, parent);
        }
        let entry = At { value, old: parent.old.and_then(|old| old.get(key)), ..parent };
        if !self.unchanged(entry) {
            self.report(entry, Fault::Undeclared { key, known: parent.field.map_or(&[], |field| &field.properties) });
        }
    }

    fn require(&mut self, keys: &[Box<str>], because: Option<&str>, at: At) {
        self.steps.spend(keys.len());
        // A CRD asks for a newly required key whenever the object around it changes.
        let old = at.old.filter(|old| !self.kubernetes() && old.value.is_object());
        for key in keys {
            if at.value.get(key).is_none() && old.is_none_or(|old| old.get(key).is_some()) {
                self.report(at, Fault::Required { key, because });
            }
        }
    }

    pub(super) fn unevaluated_properties(&mut self, node: &Node, at: At, evaluated: &mut Evaluated) {
        let Some(id) = node.object.as_ref().and_then(|object| object.unevaluated) else { return };
        // Whether a key is evaluated depends on its neighbours, so an unchanged one can become a fault.
        let strict = At { old: None, ..at };
        for (position, (key, value)) in at.value.entries().enumerate() {
            if self.done() {
                return;
            }
            if evaluated.positions.insert(position) {
                let declared = at.field.is_some_and(|field| field.property(key).is_some());
                self.undeclared(id, key, value, if declared { strict } else { at });
            }
        }
    }
}
