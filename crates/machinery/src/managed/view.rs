//! A value seen through its shape. Every walk over an object starts here, so all agree on what its parts are.

use std::collections::BTreeMap;

use serde_json::Value;

use super::shape::{ListShape, ListType, MapShape, Shape};
use super::step::{Ordered, Step};
use crate::text::quote;

static DEDUCED_MAP: MapShape = MapShape { fields: BTreeMap::new(), others: Some(Shape::Deduced), atomic: false };

pub(super) enum View<'a> {
    /// Owned as a whole.
    Leaf,
    /// Owned key by key. Null is such a map with no keys.
    Map(&'a MapShape),
    /// Owned item by item, with each item's step. Null is such a list with no items.
    List(&'a Shape, Vec<(Step, &'a Value)>),
}

impl Shape {
    pub(super) fn view<'a>(&'a self, value: &'a Value) -> View<'a> {
        match (self, value) {
            (Self::List(list), Value::Array(_) | Value::Null) if list.list_type != ListType::Atomic => {
                let items = value.as_array().into_iter().flatten().map(|item| Some((list.step(item).ok()?, item)));
                items.collect::<Option<_>>().map_or(View::Leaf, |items| View::List(&list.items, items))
            }
            (Self::Map(map) | Self::Untyped(map), Value::Object(_) | Value::Null) if !map.atomic => View::Map(map),
            (Self::Deduced, Value::Null) | (Self::Deduced | Self::Scalar(_) | Self::List(_), Value::Object(_)) => {
                View::Map(&DEDUCED_MAP)
            }
            _ => View::Leaf,
        }
    }

    /// The shape one step down, if the schema describes that place.
    pub(super) fn below(&self, step: &Step) -> Option<&Shape> {
        match (self, step) {
            (Self::Map(map) | Self::Untyped(map), Step::Field(name)) => map.declared(name),
            (Self::List(list), Step::Key(_) | Step::Value(_) | Step::Index(_)) => Some(&list.items),
            _ => None,
        }
    }
}

impl MapShape {
    pub(super) fn declared(&self, key: &str) -> Option<&Shape> {
        self.fields.get(key).or(self.others.as_ref())
    }

    /// The shape of a key's value, also when the key is stored and no longer declared.
    pub(super) fn child(&self, key: &str) -> &Shape {
        self.declared(key).unwrap_or(&Shape::Deduced)
    }
}

impl ListShape {
    /// What tells an item from the others in a list that is not atomic.
    pub(super) fn step(&self, item: &Value) -> Result<Step, String> {
        let refusal = match (&self.list_type, item) {
            (ListType::Map(keys), Value::Object(fields)) => {
                let present = keys.iter().filter_map(|key| {
                    let value = fields.get(&key.name).or(key.default.as_ref())?;
                    Some((key.name.clone(), Ordered(value.clone())))
                });
                let mut present: Box<[_]> = present.collect();
                present.sort();
                if !present.is_empty() {
                    return Ok(Step::Key(present));
                }
                let names = Vec::from_iter(keys.iter().map(|key| quote(&key.name))).join(" ");
                return Err(format!(
                    "associative list with keys has an element that omits all key fields [{names}] (and doesn't have \
                     default values for any key fields)"
                ));
            }
            (ListType::Map(_), Value::Null) => "associative list with keys may not have a null element",
            (ListType::Map(_), _) => "associative list with keys may not have non-map elements",
            (_, Value::Object(_)) => "associative list without keys has an element that's a map type",
            (_, Value::Array(_)) => "not supported: associative list with lists as elements",
            (_, Value::Null) => "associative list without keys has an element that's an explicit null",
            (_, scalar) => return Ok(Step::Value(Ordered(scalar.clone()))),
        };
        Err(refusal.to_owned())
    }
}

/// The entries of a map, and none for any other value.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list's items by step. Stored lists can hold a step twice; such items are owned together, as one.
pub(super) fn grouped<'a>(items: impl IntoIterator<Item = (Step, &'a Value)>) -> BTreeMap<Step, Vec<&'a Value>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (step, item) in items {
        groups.entry(step).or_default().push(item);
    }
    groups
}
