//! Reading defaults, pruning rules and merge keys from the nodes at each place.

use apps_machinery::managed::{ListKey, ListType};
use serde_json::Value;

use super::graph::{Graph, Origin, Role};
use super::operands::literal;
use super::places::{Members, Place};
use crate::diagnostic::SchemaError;
use crate::field::{DefaultValue, Exposure, Field, FieldId, SPEC, Undeclared, Work};
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::node::Node;
use crate::path::printable;
use crate::source::Dialect;

/// The nodes at one place, to be asked about.
#[derive(Clone, Copy)]
pub(crate) struct View<'g, 'a> {
    pub(crate) nodes: &'g [Node],
    pub(crate) origins: &'g [Origin<'a>],
    pub(crate) members: &'g Members,
}

impl<'g, 'a> View<'g, 'a> {
    pub(crate) fn certain(self) -> impl Iterator<Item = &'g Node> {
        self.members.certain.iter().map(move |id| &self.nodes[*id])
    }

    /// A keyword of the most specific node that always applies.
    pub(crate) fn keyword(self, name: &str) -> Option<&'a Value> {
        self.members.certain.iter().find_map(|id| self.origins[*id].json.get(name))
    }

    /// The same, or else one of a node that may apply.
    pub(crate) fn annotation(self, name: &str) -> Option<&'a Value> {
        self.members.all().find_map(|id| self.origins[id].json.get(name))
    }

    /// The subschema that a diagnostic about this place points at.
    pub(crate) fn json(self) -> &'a Value {
        self.members.all().map(|id| self.origins[id].json).find(|json| !json.is_null()).unwrap_or(&Value::Null)
    }

    pub(crate) fn requires(self, key: &str) -> bool {
        self.certain().filter_map(|node| node.object.as_ref()).any(|it| it.required.iter().any(|name| &**name == key))
    }

    fn types(self) -> Types {
        let types = self.certain().fold(Types::ANY, |types, node| types & node.admits);
        let entered = self.certain().take(self.members.entered);
        let null =
            self.certain().any(|node| node.nullable) || entered.map(|it| it.admits).all(|it| it.contains(Types::NULL));
        if null { types | Types::NULL } else { types - Types::NULL }
    }

    fn undeclared(self, top: bool, types: Types) -> Undeclared {
        let written =
            || self.members.all().filter(|id| self.origins[*id].role == Role::Written).map(|id| &self.nodes[id]);
        let objects = || written().filter_map(|node| node.object.as_deref());
        let mut certain = self.certain().filter_map(|node| node.object.as_deref()).filter(|it| it.patterns.is_empty());
        if certain.any(|object| object.additional.or(object.unevaluated).is_some_and(|id| self.nodes[id].is_never())) {
            Undeclared::Refused
        } else if self.annotation("x-kubernetes-preserve-unknown-fields") == Some(&Value::Bool(true))
            || written().any(|node| node.remote)
            || objects().any(|object| object.additional.or(object.unevaluated).is_some())
        {
            Undeclared::Preserved
        } else if top || (types.contains(Types::OBJECT) && !self.has_properties()) {
            Undeclared::Kept
        } else {
            Undeclared::Pruned
        }
    }

    /// Whether the schema lists this object's keys. Where only some branches do, the others may take any key.
    pub(super) fn has_properties(self) -> bool {
        let lists = |id: &usize| {
            self.origins[*id].role == Role::Written
                && self.nodes[*id].object.as_ref().is_some_and(|it| !it.properties.is_empty())
        };
        self.members.certain.iter().any(lists)
    }
}

impl<'a> Graph<'a> {
    pub(super) fn view<'g>(&'g self, members: &'g Members) -> View<'g, 'a> {
        View { nodes: &self.nodes, origins: &self.origins, members }
    }

    pub(super) fn fields(&mut self, places: &mut [Place], dialect: Dialect) -> Result<Vec<Field>, SchemaError> {
        let mut default_bytes = Steps::new(limits::TEXT_BYTES);
        let fields =
            places.iter_mut().enumerate().map(|(id, place)| self.field(id, place, dialect, &mut default_bytes));
        let mut fields = fields.collect::<Result<Vec<_>, _>>()?;
        for id in 0..fields.len() {
            let view = self.view(&places[id].members);
            let Some(keyword) = view.keyword("x-kubernetes-list-type") else { continue };
            let enforced = view
                .members
                .certain
                .iter()
                .map(|id| self.origins[*id])
                .any(|origin| origin.kubernetes && origin.json.get("x-kubernetes-list-type").is_some());
            match self.list_type(id, keyword, &fields, places) {
                Ok(list_type) => {
                    fields[id].distinct = enforced && (list_type != ListType::Atomic || keyword == "set");
                    fields[id].list_type = list_type;
                }
                Err(why) => self.reporter.warn(keyword, format!("the list is treated as atomic: {why}")),
            }
        }
        Ok(fields)
    }

    fn field(&self, id: FieldId, place: &mut Place, dialect: Dialect, bytes: &mut Steps) -> Result<Field, SchemaError> {
        let (view, crd) = (self.view(&place.members), dialect == Dialect::Kubernetes);
        let types = view.types();
        let says_null = |node: &Node| {
            node.nullable
                || node.types.is_some_and(|it| it.contains(Types::NULL))
                || node.enums.iter().flatten().any(Value::is_null)
        };
        let default = match view.keyword("default").filter(|value| crd && !value.is_null()) {
            Some(value) => {
                let copy = literal(value).map_err(|message| self.reporter.error(value, message))?;
                let default = DefaultValue::new(copy);
                if !bytes.spend(default.bytes) {
                    return Err(self
                        .reporter
                        .error(value, "references repeat more defaults than the schema's text may hold"));
                }
                Some(default)
            }
            None => None,
        };
        let extension = |name: &str, expected: &str, fits: fn(&Value) -> bool| match view.annotation(name) {
            Some(value) if !fits(value) => Err(self.reporter.error(value, format!("must be {expected}"))),
            value => Ok(value),
        };
        Ok(Field {
            types: if id == SPEC { Types::OBJECT } else { types },
            nullable: types.contains(Types::NULL) && place.members.all().any(|id| says_null(&self.nodes[id])),
            default,
            rest: place.rest,
            items: place.items,
            undeclared: view.undeclared(id == SPEC, types),
            exposure: place.exposure,
            list_type: ListType::Atomic,
            distinct: false,
            atomic_map: view.keyword("x-kubernetes-map-type").is_some_and(|value| value == "atomic"),
            embedded: crd && view.keyword("x-kubernetes-embedded-resource") == Some(&Value::Bool(true)),
            syntax: extension("x-apps-syntax", "a string", Value::is_string)?.and_then(Value::as_str).map(Box::from),
            templates: extension("x-apps-templates", "true or false", Value::is_boolean)?.and_then(Value::as_bool),
            rules: Box::default(),
            work: Work::default(),
            properties: std::mem::take(&mut place.properties).into(),
        })
    }

    /// How items are merged, or why they cannot be as the schema asks.
    fn list_type(&self, id: FieldId, keyword: &Value, fields: &[Field], places: &[Place]) -> Result<ListType, String> {
        let scalar = |id: FieldId| Types::SCALAR.contains(fields[id].types);
        let items = fields[id].items;
        match keyword.as_str() {
            Some("set") if items.is_some_and(scalar) => return Ok(ListType::Set),
            Some("atomic" | "set") => return Ok(ListType::Atomic),
            Some("map") => {}
            _ => return Err("the list type is not atomic, set or map".into()),
        }
        let names = self.view(&places[id].members).keyword("x-kubernetes-list-map-keys").and_then(Value::as_array);
        let names = names.filter(|names| (1..=limits::LIST_KEYS).contains(&names.len()));
        let names =
            names.ok_or_else(|| format!("x-kubernetes-list-map-keys must name 1 to {} keys", limits::LIST_KEYS))?;
        let items =
            items.filter(|id| fields[*id].types - Types::NULL == Types::OBJECT).ok_or("its items are not objects")?;
        let key = |name: &Value| {
            let shown = printable(&name.to_string());
            let property = name.as_str().and_then(|name| fields[items].property(name)).filter(|it| scalar(it.field));
            let property = property.ok_or_else(|| format!("its key {shown} is not a scalar property of its items"))?;
            let default = self.view(&places[property.field].members).keyword("default");
            let default = default.filter(|value| !value.is_null() && Types::SCALAR.contains(Types::of(value)));
            if default.is_none() && !self.view(&places[items].members).requires(&property.name) {
                return Err(format!(
                    "its key {shown} is neither required nor defaulted; a hint can supply the default"
                ));
            }
            Ok(ListKey { name: property.name.to_string(), default: default.cloned() })
        };
        names.iter().map(key).collect::<Result<_, _>>().map(ListType::Map)
    }
}

/// Marks each field that has something to do, and every field above it.
pub(super) fn spread_work(fields: &mut [Field]) {
    let mut parents = vec![Vec::new(); fields.len()];
    for (id, field) in fields.iter_mut().enumerate() {
        field.children().for_each(|child| parents[child].push(id));
        field.work = Work {
            defaults: field.default.is_some(),
            extensions: field.distinct || field.embedded || field.exposure != Exposure::Whole,
            rules: !field.rules.is_empty(),
        };
    }
    let mut changed: Vec<FieldId> = (0..fields.len()).collect();
    while let Some(id) = changed.pop() {
        for parent in &parents[id] {
            let (own, below) = (fields[*parent].work, fields[id].work);
            fields[*parent].work = Work {
                defaults: own.defaults || below.defaults,
                extensions: own.extensions || below.extensions,
                rules: own.rules || below.rules,
            };
            if fields[*parent].work != own {
                changed.push(*parent);
            }
        }
    }
}
