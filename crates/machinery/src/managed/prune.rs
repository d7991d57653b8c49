//! Removal of the fields that an applier has dropped from its configuration.

use serde_json::Value;

use super::fields::{fields, with_parents};
use super::set::FieldSet;
use super::shape::Shape;
use super::step::Step;
use super::view::{View, entries};

/// Removes from `merged` what was applied `last` time and is now `owned` by nobody, the applier included.
///
/// A map or item that goes takes with it whatever is inside, unless someone owns the container itself.
pub(super) fn prune(shape: &Shape, merged: &Value, last: FieldSet, owned: FieldSet) -> Value {
    let present = |value: &Value| with_parents(shape, fields(shape, value));
    let (all, last) = (present(merged), with_parents(shape, last));

    let mut unwanted = all.clone();
    unwanted.subtract(&present(&without(shape, merged, &last)));
    unwanted.subtract(&with_parents(shape, owned));

    // What nobody ever applied, such as a default, stays as long as its parent does.
    let mut gone = all;
    gone.subtract(&present(&without(shape, merged, &unwanted)));
    without(shape, merged, &gone.intersection(&last))
}

/// The value less the fields below it in `set`. As in Kubernetes, a container that loses everything becomes null.
fn without(shape: &Shape, value: &Value, set: &FieldSet) -> Value {
    let keep = |step: &Step, shape: &Shape, child: &Value| match set.child(step) {
        Some(below) if below.member => None,
        Some(below) => Some(without(shape, child, below)),
        None => Some(child.clone()),
    };
    match shape.view(value) {
        View::Leaf => value.clone(),
        View::Map(map) => {
            let kept = entries(value)
                .filter_map(|(key, child)| Some((key.clone(), keep(&Step::field(key), map.child(key), child)?)));
            Some(serde_json::Map::from_iter(kept)).filter(|kept| !kept.is_empty()).into()
        }
        View::List(item_shape, items) => {
            let kept = items.iter().filter_map(|(step, item)| keep(step, item_shape, item));
            Some(Vec::from_iter(kept)).filter(|kept| !kept.is_empty()).into()
        }
    }
}
