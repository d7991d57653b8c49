//! Whether an applied configuration can be merged: right types, declared fields, and list items that can be told apart.

use std::collections::BTreeSet;

use serde_json::Value;

use super::shape::{ListShape, ListType, MapShape, Scalar, Shape};
use super::step::Step;
use super::view::{View, entries, grouped};
use crate::status::MAX_CAUSES;
use crate::text::type_name;

/// A value that is already stored passes whatever its type, so that a newer schema does not block an unrelated edit.
pub(super) fn check(shape: &Shape, config: &Value, live: &Value) -> Result<(), String> {
    let mut checker = Checker::default();
    checker.value(shape, config, live);
    match &checker.faults[..] {
        [] => Ok(()),
        [fault] => Err(fault.clone()),
        faults => Err(format!("errors:\n  {}", faults.join("\n  "))),
    }
}

#[derive(Default)]
struct Checker {
    path: Vec<Step>,
    faults: Vec<String>,
}

impl Checker {
    fn value(&mut self, shape: &Shape, value: &Value, stored: &Value) {
        let expected = match (shape, value) {
            (Shape::Map(map) | Shape::Untyped(map), Value::Object(_)) => return self.map(map, value, stored),
            (Shape::List(list), Value::Array(items)) => return self.list(shape, list, items, stored),
            (Shape::Deduced | Shape::Untyped(_), _)
            | (_, Value::Null)
            | (Shape::Scalar(Scalar::String | Scalar::Any), Value::String(_))
            | (Shape::Scalar(Scalar::Number | Scalar::Any), Value::Number(_))
            | (Shape::Scalar(Scalar::Boolean | Scalar::Any), Value::Bool(_)) => return,
            (Shape::Map(_), _) => "map",
            (Shape::List(_), _) => "list",
            (Shape::Scalar(Scalar::String), _) => "string",
            (Shape::Scalar(Scalar::Number), _) => "numeric (int or float)",
            (Shape::Scalar(Scalar::Boolean), _) => "boolean",
            (Shape::Scalar(Scalar::Any), _) => "any scalar",
        };
        if value != stored {
            self.report(&format!("expected {expected}, got {}", type_name(value)));
        }
    }

    fn map(&mut self, map: &MapShape, value: &Value, stored: &Value) {
        for (key, child) in entries(value) {
            self.path.push(Step::field(key));
            match map.declared(key) {
                Some(shape) => self.value(shape, child, &stored[key]),
                None if stored.get(key) == Some(child) => {}
                None => self.report("field not declared in schema"),
            }
            self.path.pop();
        }
    }

    fn list(&mut self, shape: &Shape, list: &ListShape, items: &[Value], stored: &Value) {
        let by_step = match shape.view(stored) {
            View::List(_, items) => grouped(items),
            _ if stored.as_array().is_some_and(|stored| stored == items) => return,
            _ => grouped([]),
        };
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            let (step, counterpart) = match list.list_type {
                ListType::Atomic => (Step::Index(index as i64), stored.get(index)),
                _ => match list.step(item) {
                    Ok(step) => (step.clone(), by_step.get(&step).and_then(|items| items.first().copied())),
                    Err(why) => return self.report(&format!("element {index}: {why}")),
                },
            };
            if !seen.insert(step.clone()) {
                self.report(&format!("duplicate entries for key {step}"));
            }
            self.path.push(step);
            self.value(&list.items, item, counterpart.unwrap_or(&Value::Null));
            self.path.pop();
        }
    }

    fn report(&mut self, why: &str) {
        if self.faults.len() < MAX_CAUSES {
            self.faults.push(format!("{}: {why}", String::from_iter(self.path.iter().map(Step::to_string))));
        }
    }
}
