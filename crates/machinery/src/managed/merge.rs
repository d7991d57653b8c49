//! An applied configuration laid over the live object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::shape::Shape;
use super::step::Step;
use super::view::{View, entries, grouped};

/// Null over a map or list that has parts leaves the parts: removal is the business of pruning.
pub(super) fn merge(shape: &Shape, live: &Value, config: &Value) -> Value {
    match (shape.view(live), shape.view(config)) {
        (View::Map(_), View::Map(map)) if entries(live).next().is_some() => {
            let kept =
                entries(live).filter(|(key, _)| config.get(key).is_none()).map(|(key, child)| (key, child.clone()));
            let applied = entries(config).map(|(key, child)| (key, merge(map.child(key), &live[key], child)));
            kept.chain(applied).collect()
        }
        (View::List(_, live), View::List(item_shape, config)) if !live.is_empty() => {
            merge_items(item_shape, &live, &config)
        }
        _ => config.clone(),
    }
}

/// Applied items come in the configuration's order, and the others keep their places among them as far as possible.
///
/// The exact order is structured-merge-diff's. It must be, or an object would change when nothing in it did.
fn merge_items(item_shape: &Shape, live: &[(Step, &Value)], config: &[(Step, &Value)]) -> Value {
    let stored: BTreeMap<_, _> = grouped(live.iter().cloned());
    let applied: BTreeSet<_> = config.iter().map(|(step, _)| step).collect();
    let mut shared = config.iter().map(|(step, _)| step).filter(|step| stored.contains_key(step)).peekable();
    let (mut live, mut config) = (live.iter().peekable(), config.iter().peekable());
    let (mut merged, mut placed) = (Vec::new(), BTreeSet::new());

    while live.peek().is_some() || config.peek().is_some() {
        if let Some((step, item)) = live.peek() {
            if !applied.contains(step) {
                merged.push((*item).clone());
                live.next();
                continue;
            }
            if shared.peek().is_some_and(|next| *next != step) {
                // The configuration has this item elsewhere.
                live.next();
                continue;
            }
            if placed.contains(step) || config.peek().is_some_and(|(next, _)| next == step) {
                live.next();
            }
        }
        if let Some((step, item)) = config.next() {
            merged.push(match stored.get(step).map(Vec::as_slice) {
                Some([only]) => merge(item_shape, only, item),
                _ => (*item).clone(),
            });
            placed.insert(step);
            shared.next_if_eq(&step);
        }
    }
    merged.into()
}
