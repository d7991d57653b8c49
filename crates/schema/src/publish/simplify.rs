//! Simplifying fields into what may be published. The result may accept more than the schema, never less.

use std::collections::HashSet;

use apps_machinery::managed::ListType;
use serde_json::Value;

use super::{ArrayForm, Entries, Form, Literal, Merge, Name, ObjectForm, Published, PublishedProperty, leaf};
use crate::chart::Object;
use crate::compile::View;
use crate::field::{Exposure, Field, FieldId, SPEC, Undeclared};
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::source::Dialect;

/// What was simplified, and where.
pub(crate) type Simplifications<'a> = Vec<(&'a Value, String)>;

/// Simplifies `spec`, as many levels deep as fit the budget.
pub(crate) fn simplify<'a>(
    views: &[View<'_, 'a>],
    fields: &[Field],
    dialect: Dialect,
    chart: &Object,
) -> (Published, Simplifications<'a>) {
    let mut levels = limits::PUBLISHED_DEPTH;
    loop {
        let mut simplifier = Simplifier {
            views,
            fields,
            crd: dialect == Dialect::Kubernetes,
            levels,
            above: Vec::new(),
            nodes: Steps::new(limits::PUBLISHED_NODES),
            bytes: Steps::new(limits::PUBLISHED_BYTES),
            work: Steps::new(limits::STRUCTURE_STEPS),
            notes: Vec::new(),
        };
        let published = simplifier.simplify(SPEC, ChartDefaults::of(chart), false);
        if !simplifier.over_budget() || levels == 0 {
            return (published, simplifier.notes);
        }
        levels = levels * 2 / 3;
    }
}

/// What the chart's values add to an object that a tenant sends. The schema judges the sum, and we publish the part.
#[derive(Clone, Copy)]
enum ChartDefaults<'c> {
    Nothing,
    Entries(&'c Object),
    /// Different things under different keys of a map.
    Unknown,
}

impl<'c> ChartDefaults<'c> {
    fn of(entries: &'c Object) -> Self {
        if entries.is_empty() { Self::Nothing } else { Self::Entries(entries) }
    }

    fn supplies(self, key: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Entries(entries) => entries.contains_key(key),
            Self::Unknown => true,
        }
    }

    fn child(self, key: &str) -> Self {
        match self {
            Self::Entries(entries) => entries.get(key).and_then(Value::as_object).map_or(Self::Nothing, Self::of),
            other => other,
        }
    }
}

struct Simplifier<'g, 'a> {
    views: &'g [View<'g, 'a>],
    fields: &'g [Field],
    crd: bool,
    levels: usize,
    /// The fields from `spec` down to the one at hand.
    above: Vec<FieldId>,
    nodes: Steps,
    bytes: Steps,
    work: Steps,
    notes: Simplifications<'a>,
}

impl Simplifier<'_, '_> {
    fn over_budget(&self) -> bool {
        self.nodes.exhausted() || self.bytes.exhausted() || self.work.exhausted()
    }

    fn note(&mut self, id: FieldId, message: &str) {
        self.notes.push((self.views[id].json(), message.into()));
    }

    /// `removable` says that a null here would remove the chart's default.
    fn simplify(&mut self, id: FieldId, under: ChartDefaults, removable: bool) -> Published {
        let (view, field) = (self.views[id], &self.fields[id]);
        if !(self.nodes.spend(1) && self.work.spend(leaf::cost(view))) || self.over_budget() {
            return Published::default();
        }
        let types = field.types - Types::NULL;
        let cut = if self.above.contains(&id) {
            Some("is recursive, and is published as open from its second appearance".into())
        } else {
            (self.above.len() >= self.levels).then(|| format!("is published as open: only {} levels fit", self.levels))
        };
        let cut = cut.filter(|_| field.children().next().is_some());
        self.above.push(id);
        let form = match (types, &cut) {
            (Types::OBJECT, Some(_)) => Form::Object(Box::new(ObjectForm {
                typed: true,
                count: Default::default(),
                atomic: field.atomic_map,
                embedded: false,
                entries: Entries::Properties { properties: Vec::new(), open: true },
            })),
            (Types::ARRAY, _) => self.array(id, cut.is_some()),
            (Types::OBJECT, None) => self.object(id, under),
            (_, None) if types.contains(Types::OBJECT) && !field.properties.is_empty() => self.object(id, under),
            _ => leaf::form(view, types, self.crd),
        };
        self.above.pop();
        if let Some(why) = cut {
            self.note(id, &why);
        }

        let null = field.types.contains(Types::NULL) && (field.nullable || types != Types::ANY - Types::NULL);
        let nullable = (null || removable) && field.exposure == Exposure::Whole;
        let whole = field.exposure == Exposure::Whole;
        let default = view.keyword("default").filter(|value| whole && !value.is_null()).and_then(Literal::new);
        let merged = !matches!(under, ChartDefaults::Nothing) && types.contains(Types::OBJECT);
        let published = Published {
            description: leaf::description(view, default.as_ref()),
            allowed: if merged || !whole { Box::default() } else { leaf::allowed(view, nullable) },
            rules: if self.crd && whole { leaf::rules(field) } else { Box::default() },
            nullable,
            default,
            form,
        };
        self.bytes.spend(leaf::bytes(&published));
        published
    }

    fn array(&mut self, id: FieldId, cut: bool) -> Form {
        let field = &self.fields[id];
        let items = field.items.filter(|_| !cut).map(|id| self.simplify(id, ChartDefaults::Nothing, false));
        let merge = match &field.list_type {
            ListType::Set if !cut => Merge::Set,
            ListType::Map(keys) if !cut => {
                keys.iter().map(|key| Name::new(&key.name)).collect::<Option<_>>().map_or(Merge::Atomic, Merge::Map)
            }
            _ => Merge::Atomic,
        };
        let count = leaf::size(self.views[id].certain().filter_map(|node| Some(node.array.as_ref()?.count)));
        Form::Array(Box::new(ArrayForm { items: items.unwrap_or_default(), count, merge }))
    }

    fn object(&mut self, id: FieldId, under: ChartDefaults) -> Form {
        let (view, field) = (self.views[id], &self.fields[id]);
        let (typed, merged) = (field.types - Types::NULL == Types::OBJECT, !matches!(under, ChartDefaults::Nothing));
        let values = field.rest.filter(|rest| {
            let described = self.fields[*rest].types != Types::ANY || self.fields[*rest].children().next().is_some();
            field.properties.is_empty() && described && field.exposure != Exposure::Properties && !field.embedded
        });
        let entries = match values {
            Some(rest) => Entries::Map(self.simplify(
                rest,
                if merged { ChartDefaults::Unknown } else { ChartDefaults::Nothing },
                merged,
            )),
            None => self.properties(id, under),
        };
        let counts = view.certain().filter_map(|node| Some(node.object.as_ref()?.count));
        let count = if merged || field.work.defaults { Default::default() } else { leaf::size(counts) };
        Form::Object(Box::new(ObjectForm {
            typed,
            count,
            atomic: field.atomic_map,
            embedded: field.embedded && typed,
            entries,
        }))
    }

    fn properties(&mut self, id: FieldId, under: ChartDefaults) -> Entries {
        let (view, field) = (self.views[id], &self.fields[id]);
        let objects = view.certain().filter_map(|node| node.object.as_deref());
        let required: HashSet<&str> = objects.flat_map(|object| &object.required).map(|name| &**name).collect();
        self.work.spend(required.len() + field.properties.len());
        let closed = match field.undeclared {
            Undeclared::Pruned => self.crd,
            undeclared => undeclared == Undeclared::Refused,
        };
        // A null may remove a key of the chart's that the schema does not know.
        let strays = match under {
            ChartDefaults::Entries(entries) => entries.keys().any(|key| field.property(key).is_none()),
            other => matches!(other, ChartDefaults::Unknown),
        };
        let mut open = field.exposure != Exposure::Properties && (!closed || strays || field.rest.is_some());
        open |= field.types - Types::NULL != Types::OBJECT;

        let mut properties = Vec::new();
        for property in &field.properties {
            let child = &self.fields[property.field];
            if property.hidden || child.types == Types::NONE || (id == SPEC && property.name.starts_with('_')) {
                // Objects show the defaults of hidden fields.
                open |= child.default.is_some() || (!property.hidden && under.supplies(&property.name));
                continue;
            }
            let Some(name) = Name::new(&property.name) else {
                self.note(property.field, "is not published: its name is too long or has a control character");
                open = true;
                continue;
            };
            self.bytes.spend(property.name.len());
            let (wanted, supplied) = (required.contains(&*property.name), under.supplies(&property.name));
            let schema = self.simplify(property.field, under.child(&property.name), supplied && !wanted);
            properties.push(PublishedProperty {
                name,
                required: wanted && !supplied && child.default.is_none(),
                schema,
            });
        }
        Entries::Properties { properties, open }
    }
}
