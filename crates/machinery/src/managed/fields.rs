//! The fields that a value has, and sets of fields held against a shape.

use serde_json::Value;

use super::set::FieldSet;
use super::shape::{ListType, Shape};
use super::step::Step;
use super::view::{View, entries, grouped};

/// The fields that a manager owns by applying `value`.
///
/// A declared object is not a field itself, only what is in it, unless it is empty.
pub(super) fn fields(shape: &Shape, value: &Value) -> FieldSet {
    match shape.view(value) {
        View::Leaf => FieldSet::leaf(),
        View::Map(map) => {
            let owned = entries(value).map(|(key, child)| {
                let mut below = fields(map.child(key), child);
                below.member |= !map.fields.contains_key(key)
                    || child.is_null()
                    || child.as_object().is_some_and(|map| map.is_empty());
                (Step::field(key), below)
            });
            owned.collect()
        }
        View::List(item_shape, items) => {
            let owned = grouped(items).into_iter().map(|(step, items)| {
                let mut below = if let [item] = items[..] { fields(item_shape, item) } else { FieldSet::default() };
                below.member = true;
                (step, below)
            });
            owned.collect()
        }
    }
}

/// The set with every declared field that has a member below it made a member too.
pub(super) fn with_parents(shape: &Shape, mut set: FieldSet) -> FieldSet {
    add_parents(shape, &mut set);
    set
}

fn add_parents(shape: &Shape, set: &mut FieldSet) {
    for (step, below) in set.children_mut() {
        if let (Shape::Map(map) | Shape::Untyped(map), Step::Field(name)) = (shape, step) {
            below.member |= map.fields.contains_key(name);
        }
        if let Some(shape) = shape.below(step) {
            add_parents(shape, below);
        }
    }
}

/// Follows a schema in which a map or list has become atomic: whoever owned a part of it now owns the whole.
///
/// The other direction needs nothing. The owner of the whole keeps the container, and its parts belong to nobody.
pub(super) fn reconcile(shape: &Shape, set: &mut FieldSet) {
    let atomic = match shape {
        Shape::Map(map) | Shape::Untyped(map) => map.atomic,
        Shape::List(list) => list.list_type == ListType::Atomic,
        Shape::Deduced | Shape::Scalar(_) => return,
    };
    if atomic {
        *set = FieldSet::leaf();
    }
    for (step, below) in set.children_mut() {
        if let Some(shape) = shape.below(step) {
            reconcile(shape, below);
        }
    }
}
