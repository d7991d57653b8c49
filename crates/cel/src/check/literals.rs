//! Literals: scalars, lists, maps, and the objects of a mutation.

use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, IdedEntryExpr, ListExpr, LiteralValue, StructExpr};
use serde_json::Value;

use super::{Checked, Checker, without_optional};
use crate::error::CompileError;
use crate::escape::unescape;
use crate::node::{Element, Node};
use crate::types::Type;

pub(super) fn scalar(literal: &LiteralValue) -> (Node, Type) {
    match literal {
        LiteralValue::Null => (Node::Json(Value::Null), Type::Null),
        LiteralValue::Boolean(value) => (Node::Json((**value).into()), Type::Bool),
        LiteralValue::Int(value) => (Node::Json((**value).into()), Type::Int),
        LiteralValue::Double(value) => (Node::Json((**value).into()), Type::Double),
        LiteralValue::String(value) => (Node::Json(value.inner().into()), Type::String),
        LiteralValue::UInt(value) => (Node::Uint(**value), Type::Uint),
        LiteralValue::Bytes(value) => (Node::Bytes(value.inner().into()), Type::Bytes),
    }
}

impl Checker<'_> {
    /// Checks one part of a literal, and joins its type with that of the parts before it.
    fn element(&mut self, expr: &IdedExpr, optional: bool, common: &mut Option<Type>) -> Result<Element, CompileError> {
        let (value, found) = if optional { self.expect(expr, &Type::optional(Type::Dyn))? } else { self.check(expr)? };
        let found = if optional { without_optional(&found).0 } else { &found };
        *common = Some(match common.as_ref() {
            None => found.clone(),
            Some(expected) => (expected.join(found).or(self.mixed_literals.then_some(Type::Dyn)))
                .ok_or_else(|| self.mismatch(expr.id, expected, found))?,
        });
        Ok(Element { value, optional })
    }

    pub(super) fn list(&mut self, list: &ListExpr) -> Checked {
        let (mut item, mut elements) = (None, Vec::new());
        for (index, expr) in list.elements.iter().enumerate() {
            elements.push(self.element(expr, list.optional_indices.contains(&index), &mut item)?);
        }
        let constant = elements.iter().map(|element| match &element.value {
            Node::Json(value) => Some(value.clone()),
            _ => None,
        });
        let node = constant.collect::<Option<Value>>().map_or(Node::List(elements), Node::Json);
        Ok((node, Type::list(item.unwrap_or_default())))
    }

    pub(super) fn map(&mut self, entries: &[IdedEntryExpr]) -> Checked {
        let (mut key, mut value, mut members) = (None, None, Vec::new());
        for entry in entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let name = self.element(&entry.key, false, &mut key)?.value;
                members.push((name, self.element(&entry.value, entry.optional, &mut value)?));
            }
        }
        // A key is a scalar. Leaving out what is inside any other keeps `{a: a}` from doubling a type at each level.
        let key = key.filter(|key| matches!(key, Type::Bool | Type::Int | Type::Uint | Type::String));
        Ok((Node::Map(members), Type::Map(Arc::new(key.unwrap_or_default()), Arc::new(value.unwrap_or_default()))))
    }

    /// `Object{..}`, `Object.spec{..}` and `JSONPatch{..}` are maps at run time.
    pub(super) fn object(&mut self, id: u64, object: &StructExpr) -> Checked {
        let name = object.type_name.as_str();
        if !self.declarations.mutation || !(name == "JSONPatch" || name.split('.').next() == Some("Object")) {
            return Err(self.undeclared(id, name));
        }
        let mut members = Vec::new();
        for entry in &object.entries {
            if let EntryExpr::StructField(field) = &entry.expr {
                let mut expected = match (name, field.field.as_str()) {
                    ("JSONPatch", "op" | "path" | "from") => Some(Type::String),
                    ("JSONPatch", other) if other != "value" => {
                        return Err(self.error(entry.id, &format!("undefined field '{other}'")));
                    }
                    _ => None,
                };
                let value = self.element(&field.value, field.optional, &mut expected)?;
                members.push((Node::Json(unescape(&field.field).into()), value));
            }
        }
        Ok((Node::Map(members), Type::open_object([])))
    }
}
