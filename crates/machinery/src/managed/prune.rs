//! Removal of the fields that an applier has dropped from its configuration.

use serde_json::Value;

use super::fields::{fields, with_parents};
use super::set::FieldSet;
use super::shape::Shape;
use super::step::Step;
use super::view::{View, entries};

/// What becomes of a map or list that stays while all its parts are pruned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emptied {
    /// It becomes null, as in a custom resource.
    Null,
    /// It stays, empty. For values in which null has a meaning that the applier never asked for.
    Empty,
}

/// Removes from `merged` what was applied `last` time and is now `owned` by nobody, the applier included.
///
/// A map or item that goes takes with it whatever is inside, unless someone owns the container itself.
pub(super) fn prune(shape: &Shape, merged: &Value, last: FieldSet, owned: FieldSet, emptied: Emptied) -> Value {
    let present = |value: &Value| with_parents(shape, fields(shape, value));
    let (all, last) = (present(merged), with_parents(shape, last));

    let mut unwanted = all.clone();
    unwanted.subtract(&present(&without(shape, merged, &last, Emptied::Null)));
    unwanted.subtract(&with_parents(shape, owned));

    // What nobody ever applied, such as a default, stays as long as its parent does.
    let mut gone = all;
    gone.subtract(&present(&without(shape, merged, &unwanted, Emptied::Null)));
    without(shape, merged, &gone.intersection(&last), emptied)
}

/// The value less the fields below it in `set`.
fn without(shape: &Shape, value: &Value, set: &FieldSet, emptied: Emptied) -> Value {
    let keep = |step: &Step, shape: &Shape, child: &Value| match set.child(step) {
        Some(below) if below.member => None,
        Some(below) => Some(without(shape, child, below, emptied)),
        None => Some(child.clone()),
    };
    match shape.view(value) {
        View::Leaf => value.clone(),
        View::Map(map) => {
            let kept = entries(value)
                .filter_map(|(key, child)| Some((key.clone(), keep(&Step::field(key), map.child(key), child)?)));
            Some(serde_json::Map::from_iter(kept)).filter(|kept| emptied == Emptied::Empty || !kept.is_empty()).into()
        }
        View::List(item_shape, items) => {
            let kept = items.iter().filter_map(|(step, item)| keep(step, item_shape, item));
            Some(Vec::from_iter(kept)).filter(|kept| emptied == Emptied::Empty || !kept.is_empty()).into()
        }
    }
}
