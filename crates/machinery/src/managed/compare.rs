//! The fields in which two objects differ.

use std::collections::BTreeSet;

use serde_json::Value;

use super::set::FieldSet;
use super::shape::{MapShape, Shape};
use super::step::Step;
use super::view::{View, entries, grouped};

#[derive(Debug, Default)]
pub(super) struct Changes {
    /// Fields that were added or got another value.
    pub set: FieldSet,
    pub removed: FieldSet,
}

impl Changes {
    /// `None` is an absent value.
    pub fn between(shape: &Shape, old: Option<&Value>, new: Option<&Value>) -> Self {
        let mut changes = Self::default();
        if old == new {
            return changes;
        }
        // The two sides have different views only where the type changed, and then each view has its say.
        let (mut map, mut list, mut whole) = (None, None, old.is_none() || new.is_none());
        let mut items = [Vec::new(), Vec::new()];
        for (value, side) in [old, new].into_iter().zip(&mut items) {
            match value.map(|value| shape.view(value)) {
                Some(View::Leaf) => whole = true,
                Some(View::Map(shape)) => map = Some(shape),
                Some(View::List(shape, found)) => (list, *side) = (Some(shape), found),
                None => {}
            }
        }
        let keys: BTreeSet<_> = [old, new].into_iter().flatten().flat_map(entries).map(|(key, _)| key).collect();
        if let Some(map) = map {
            whole |= keys.is_empty();
            changes.visit_keys(map, keys, old, new);
        }
        if let Some(item_shape) = list {
            whole |= items.iter().all(Vec::is_empty);
            changes.visit_items(item_shape, items);
        }
        changes.set.member = whole && new.is_some();
        changes.removed.member = new.is_none();
        changes
    }

    fn visit_keys(&mut self, map: &MapShape, keys: BTreeSet<&String>, old: Option<&Value>, new: Option<&Value>) {
        self.add_below(keys.into_iter().map(|key| {
            let [old, new] = [old, new].map(|side| side?.get(key));
            (Step::field(key), Self::between(map.child(key), old, new))
        }));
    }

    fn visit_items(&mut self, item_shape: &Shape, items: [Vec<(Step, &Value)>; 2]) {
        let [old, new] = items.map(grouped);
        self.add_below(old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(|step| {
            let [old, new] = [&old, &new].map(|side| side.get(step).map_or(&[][..], Vec::as_slice));
            if old == new {
                return None;
            }
            let [old_item, new_item] = [old, new].map(|items| if let [item] = items { Some(*item) } else { None });
            let mut below = Self::between(item_shape, old_item, new_item);
            below.set.member |= new.len() > 1;
            below.removed.member |= old.len() > 1 && new.len() <= 1;
            Some((step.clone(), below))
        }));
    }

    fn add_below(&mut self, children: impl Iterator<Item = (Step, Self)>) {
        let (set, removed): (Vec<_>, Vec<_>) =
            children.map(|(step, below)| ((step.clone(), below.set), (step, below.removed))).unzip();
        self.set.extend(set);
        self.removed.extend(removed);
    }
}
