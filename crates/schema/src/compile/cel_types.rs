//! The types that CEL rules see.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use apps_cel::{ListType, Type};
use apps_machinery::managed;

use super::fields::View;
use crate::chart::Object;
use crate::field::{Field, FieldId, SPEC};
use crate::json::Types;
use crate::limits::{self, Steps};

pub(super) struct CelTypes<'g, 'a> {
    views: &'g [View<'g, 'a>],
    fields: &'g [Field],
    crd: bool,
    /// The keys that the chart's values have at a field. Rules see merged values, so they may name these too.
    chart_keys: HashMap<FieldId, BTreeSet<&'g str>>,
    built: HashMap<(FieldId, usize), Type>,
    steps: Steps,
}

impl<'g, 'a> CelTypes<'g, 'a> {
    pub(super) fn new(views: &'g [View<'g, 'a>], fields: &'g [Field], crd: bool, chart: &'g Object) -> Self {
        let mut chart_keys = HashMap::<_, BTreeSet<_>>::new();
        let mut pending = vec![(SPEC, chart)];
        while let Some((id, entries)) = pending.pop() {
            chart_keys.entry(id).or_default().extend(entries.keys().map(String::as_str));
            pending.extend(entries.iter().filter_map(|(key, value)| fields[id].child(key).zip(value.as_object())));
        }
        Self { views, fields, crd, chart_keys, built: HashMap::new(), steps: Steps::new(limits::UNFOLDED) }
    }

    pub(super) fn of(&mut self, id: FieldId) -> Type {
        self.build(id, limits::PUBLISHED_DEPTH)
    }

    /// The type of `self` in a definition's `validations`.
    pub(super) fn whole_object(&mut self) -> Type {
        let strings = ["name", "generateName", "namespace"].map(|name| (name.to_owned(), Type::String));
        let maps = ["labels", "annotations"].map(|name| (name.to_owned(), Type::map(Type::String)));
        let metadata = Type::open_object(strings.into_iter().chain(maps));
        Type::object(
            resource(metadata).into_iter().chain([("spec".into(), self.of(SPEC)), ("status".into(), Type::Dyn)]),
        )
    }

    fn build(&mut self, id: FieldId, levels: usize) -> Type {
        if let Some(built) = self.built.get(&(id, levels)) {
            return built.clone();
        }
        let field = &self.fields[id];
        if levels == 0 || self.steps.exhausted() || !self.steps.spend(field.breadth()) {
            return Type::Dyn;
        }
        let built = match field.types - Types::NULL {
            Types::BOOLEAN => Type::Bool,
            Types::INTEGER => Type::Int,
            Types::NUMBER => Type::Double,
            Types::STRING => match self.views[id].keyword("format").filter(|_| self.crd).and_then(|it| it.as_str()) {
                Some("byte") => Type::Bytes,
                Some("duration") => Type::Duration,
                Some("date" | "date-time") => Type::Timestamp,
                _ => Type::String,
            },
            Types::ARRAY => {
                let list_type = match &field.list_type {
                    managed::ListType::Atomic => ListType::Atomic,
                    managed::ListType::Set => ListType::Set,
                    managed::ListType::Map(keys) => ListType::Map(keys.iter().map(|key| key.name.clone()).collect()),
                };
                Type::List(Arc::new(field.items.map(|id| self.build(id, levels - 1)).unwrap_or_default()), list_type)
            }
            Types::OBJECT => self.object(id, levels - 1),
            _ => Type::Dyn,
        };
        self.built.insert((id, levels), built.clone());
        built
    }

    fn object(&mut self, id: FieldId, levels: usize) -> Type {
        let field = &self.fields[id];
        if field.properties.is_empty() && !field.embedded {
            return Type::map(field.rest.map(|id| self.build(id, levels)).unwrap_or_default());
        }
        let mut members: Vec<_> =
            self.chart_keys.get(&id).into_iter().flatten().map(|key| ((*key).to_owned(), Type::Dyn)).collect();
        members.extend(field.properties.iter().map(|it| (it.name.to_string(), self.build(it.field, levels))));
        if field.embedded {
            members
                .extend(resource(Type::object(["name", "generateName"].map(|name| (name.to_owned(), Type::String)))));
        }
        // A misspelt field must not compile, so an object is closed wherever the schema lists its keys.
        if field.rest.is_none() && self.views[id].has_properties() {
            Type::object(members)
        } else {
            Type::open_object(members)
        }
    }
}

fn resource(metadata: Type) -> [(String, Type); 3] {
    [("apiVersion".into(), Type::String), ("kind".into(), Type::String), ("metadata".into(), metadata)]
}
