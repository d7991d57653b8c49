//! The keywords of lists.

use serde_json::Value;

use super::{At, Checker, Evaluated, Fault};
use crate::json::fingerprint;
use crate::lists::{OldItems, repeats};
use crate::node::{Contains, Node, NodeId};
use crate::path::Path;

impl Checker<'_> {
    pub(super) fn array(&mut self, node: &Node, items: &[Value], at: At, evaluated: &mut Evaluated) {
        let Some(keywords) = &node.array else { return };
        let old = at.old.map(|old| old.value);
        let old_items = OldItems::new(at.field, old);
        self.steps.spend(old.and_then(Value::as_array).map_or(0, Vec::len));
        for (index, item) in items.iter().enumerate() {
            let id = keywords.prefix.get(index).copied().or(keywords.items);
            let Some(id) = id.filter(|_| !self.done()) else { break };
            // What the chart's own list held says nothing of the tenant's, whose items may sit elsewhere.
            let old = old_items.by_keys(item).filter(|_| keywords.prefix.is_empty());
            self.item(id, index, item, old, at);
            evaluated.mark(index);
        }
        if let Some(min) = keywords.count.min.filter(|min| items.len() < *min) {
            self.report(at, Fault::TooFew { count: items.len(), min, of: "items" });
        }
        if let Some(max) = keywords.count.max.filter(|max| items.len() > *max) {
            self.report(at, Fault::TooMany { count: items.len(), max });
        }
        if keywords.unique && !self.done() {
            let prints: Vec<_> = items.iter().map(fingerprint).collect();
            self.steps.spend(prints.iter().map(|print| 2 + print.len() / 8).sum());
            if let Some(index) = repeats(prints.into_iter()).first() {
                self.report(at, Fault::Repeated(*index));
            }
        }
        if let Some(contains) = &keywords.contains {
            self.contains(contains, items, at, evaluated);
        }
    }

    fn item(&mut self, id: NodeId, index: usize, item: &Value, old: Option<&Value>, list: At) {
        let field = list.field.and_then(|field| field.items).map(|id| &self.schema.fields[id]);
        let (value, old) = (list.value.part(item), old.map(|old| list.value.part(old)));
        self.descend(id, At { value, old, field, path: &Path::Item(list.path, index) });
    }

    fn contains(&mut self, contains: &Contains, items: &[Value], at: At, evaluated: &mut Evaluated) {
        let (guesses, mut count) = (self.guesses, 0);
        for (index, item) in items.iter().enumerate() {
            if self.done() {
                return;
            }
            if self.aside(true, |checker| checker.item(contains.node, index, item, None, at)).faults == 0 {
                count += 1;
                if contains.evaluates {
                    evaluated.mark(index);
                }
            }
        }
        let min = contains.count.min.unwrap_or(1);
        if count < min {
            self.report(at, Fault::Contains { limit: min, side: "least" });
        }
        if let Some(max) = contains.count.max.filter(|max| count > *max && guesses == self.guesses) {
            self.report(at, Fault::Contains { limit: max, side: "most" });
        }
    }

    pub(super) fn unevaluated_items(&mut self, node: &Node, at: At, evaluated: &mut Evaluated) {
        let Some(id) = node.array.as_ref().and_then(|array| array.unevaluated) else { return };
        for (index, item) in at.value.value.as_array().into_iter().flatten().enumerate() {
            if self.done() {
                return;
            }
            if evaluated.positions.insert(index) {
                self.item(id, index, item, None, at);
            }
        }
    }
}
