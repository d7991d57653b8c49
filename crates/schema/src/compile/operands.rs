//! Reading a keyword's value. One of the wrong type is an error, never a keyword that is quietly not enforced.

use serde_json::{Number, Value};

use super::graph::Graph;
use crate::diagnostic::SchemaError;
use crate::node::{Count, NodeId};
use crate::reference::{Draft, Scope};
use crate::{json, limits};

pub(super) struct Operands<'g, 'a> {
    pub(super) graph: &'g mut Graph<'a>,
    pub(super) schema: &'a Value,
    pub(super) scope: &'g Scope<'a>,
}

impl<'a> Operands<'_, 'a> {
    pub(super) fn kubernetes(&self) -> bool {
        self.scope.draft == Draft::Kubernetes
    }

    pub(super) fn error(&self, at: &Value, message: &str) -> SchemaError {
        self.graph.reporter.error(at, message)
    }

    /// A keyword that came with `draft`.
    pub(super) fn since(&self, draft: Draft, keyword: &str) -> Option<&'a Value> {
        self.schema.get(keyword).filter(|_| self.scope.draft >= draft)
    }

    fn typed<T>(
        &self,
        value: Option<&'a Value>,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, SchemaError> {
        value.map(|value| read(value).ok_or_else(|| self.error(value, &format!("must be {expected}")))).transpose()
    }

    pub(super) fn flag(&self, keyword: &str) -> Result<bool, SchemaError> {
        Ok(self.typed(self.schema.get(keyword), "true or false", Value::as_bool)? == Some(true))
    }

    pub(super) fn text(&self, keyword: &str) -> Result<Option<&'a str>, SchemaError> {
        self.typed(self.schema.get(keyword), "a string", Value::as_str)
    }

    pub(super) fn number(&self, keyword: &str) -> Result<Option<Number>, SchemaError> {
        self.typed(self.schema.get(keyword), "a number", |value| value.as_number().cloned())
    }

    pub(super) fn list(&self, keyword: &str) -> Result<Option<&'a Vec<Value>>, SchemaError> {
        self.typed(self.schema.get(keyword), "a list", Value::as_array)
    }

    pub(super) fn count(&self, min: &str, max: &str) -> Result<Count, SchemaError> {
        let read = |keyword| {
            self.typed(self.schema.get(keyword), "a whole number, 0 or more", |value| {
                value.as_f64().filter(|count| count.fract() == 0.0 && *count >= 0.0).map(|count| count as usize)
            })
        };
        Ok(Count { min: read(min)?, max: read(max)? })
    }

    pub(super) fn names(&self, value: &'a Value) -> Result<Vec<Box<str>>, SchemaError> {
        let read = |value: &Value| value.as_array()?.iter().map(|name| name.as_str().map(Box::from)).collect();
        Ok(self.typed(Some(value), "a list of property names", read)?.unwrap_or_default())
    }

    /// A copy of a value that data is compared with.
    pub(super) fn literal(&self, value: &Value) -> Result<Value, SchemaError> {
        literal(value).map_err(|message| self.error(value, &message))
    }

    pub(super) fn entries(&self, draft: Draft, keyword: &str) -> Result<Vec<(&'a str, &'a Value)>, SchemaError> {
        let entries = self.typed(self.since(draft, keyword), "an object", Value::as_object)?;
        Ok(entries.into_iter().flatten().map(|(key, value)| (key.as_str(), value)).collect())
    }

    pub(super) fn one(&mut self, draft: Draft, keyword: &str) -> Result<Option<NodeId>, SchemaError> {
        self.since(draft, keyword).map(|schema| self.graph.subschema(schema, self.scope)).transpose()
    }

    pub(super) fn schemas(&mut self, draft: Draft, keyword: &str) -> Result<Vec<NodeId>, SchemaError> {
        let schemas = self.typed(self.since(draft, keyword), "a list of schemas", Value::as_array)?;
        schemas.into_iter().flatten().map(|schema| self.graph.subschema(schema, self.scope)).collect()
    }
}

pub(super) fn literal(value: &Value) -> Result<Value, String> {
    let fits = json::fits(value, limits::LITERAL_DEPTH);
    fits.then(|| value.clone()).ok_or_else(|| format!("is nested more than {} levels deep", limits::LITERAL_DEPTH))
}
