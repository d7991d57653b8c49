//! `hints` and `expose`, as further schemas laid over the one that was written.
//!
//! Each becomes a chain of nodes along its path. A subschema that several `$ref`s share is therefore never changed,
//! and a hint can only narrow what is accepted.

use std::sync::Arc;

use serde_json::Value;

use super::graph::{Graph, Role};
use super::places::Places;
use crate::chart::Object;
use crate::diagnostic::{Part, SchemaError};
use crate::field::SPEC;
use crate::node::{ArrayKeywords, Node, NodeId, ObjectKeywords};
use crate::path::{self, Segment, printable};
use crate::reference::{Draft, Scope};
use crate::source::Source;
use crate::{json, limits};

impl<'a> Graph<'a> {
    /// Returns the node that values are checked against, then those that only describe exposure.
    pub(super) fn overlay(
        &mut self,
        written: NodeId,
        mut scope: Scope<'a>,
        source: &Source<'a>,
        chart: &Object,
    ) -> Result<(NodeId, Vec<NodeId>), SchemaError> {
        if source.hints.is_empty() && source.expose.is_empty() {
            return Ok((written, Vec::new()));
        }
        let places = Places::find(self, &[written])?;
        let chart = Value::Object(chart.clone());
        let mut also = vec![written];
        scope.draft = Draft::Kubernetes;
        for (index, hint) in source.hints.iter().enumerate() {
            let part = Part::Hint(index);
            let segments = parse(&hint.path, part)?;
            let Some(names) = self.lookup(&places, &chart, &segments) else {
                return Err(SchemaError::new(
                    part,
                    format!("the path {} matches nothing in the schema", printable(&hint.path)),
                ));
            };
            if !hint.schema.is_object() || !json::fits(&hint.schema, limits::TEXT_DEPTH) {
                return Err(SchemaError::new(part, "schema must be an object of keywords"));
            }
            let end = self.read(&hint.schema, &scope)?;
            self.declare(end, names)?;
            also.push(self.chain(&segments, end, Role::AboveHint)?);
        }
        // Where two say the same thing the first wins, and that is the last hint.
        also.reverse();
        let root = self.add(Node { also, ..Node::default() }, Role::AboveHint)?;

        let mut exposed = Vec::new();
        for (index, path) in source.expose.iter().enumerate() {
            let segments = parse(path, Part::Expose(index))?;
            if self.lookup(&places, &chart, &segments).is_none() {
                let message = format!("the path {} is in neither the schema nor the chart's values", printable(path));
                self.reporter.note(Part::Expose(index), message);
            }
            let end = self.add(Node::default(), Role::Exposed)?;
            exposed.push(self.chain(&segments, end, Role::AboveExposed)?);
        }
        self.measure()?;
        Ok((root, exposed))
    }

    /// The names of the properties at a path, if the schema or the chart's values have that path.
    fn lookup(&self, places: &Places, chart: &Value, segments: &[Segment]) -> Option<Vec<Arc<str>>> {
        let (mut place, mut value) = (Some(&places.0[SPEC]), Some(chart));
        for segment in segments {
            if place.is_some_and(|place| place.members.all().any(|id| self.nodes[id].remote)) {
                return Some(Vec::new());
            }
            let (next, inner) = match segment {
                Segment::Key(key) => (place.and_then(|place| place.child(key)), value.and_then(|value| value.get(key))),
                Segment::Each => {
                    let collection = value.filter(|value| value.is_array() || value.is_object());
                    let first = collection.map(|value| json::children(value).next().unwrap_or(&Value::Null));
                    (place.and_then(|place| place.items.or(place.rest)), first)
                }
            };
            (place, value) = (next.map(|id| &places.0[id]), inner);
        }
        let declared = place.into_iter().flat_map(|place| &place.properties).map(|property| property.name.clone());
        let defaulted =
            value.and_then(Value::as_object).into_iter().flat_map(Object::keys).map(|key| key.as_str().into());
        (place.is_some() || value.is_some()).then(|| declared.chain(defaulted).collect())
    }

    /// Makes `additionalProperties` in a hint leave alone the properties that the schema has there.
    fn declare(&mut self, hint: NodeId, names: Vec<Arc<str>>) -> Result<(), SchemaError> {
        let anything = self.add(Node::default(), Role::AboveHint)?;
        if let Some(object) = self.nodes[hint].object.as_mut().filter(|it| it.additional.or(it.unevaluated).is_some()) {
            object.properties.extend(names.into_iter().map(|name| (name, anything)));
            object.properties.sort_by(|a, b| a.0.cmp(&b.0));
            object.properties.dedup_by(|a, b| a.0 == b.0);
        }
        Ok(())
    }

    fn chain(&mut self, segments: &[Segment], end: NodeId, role: Role) -> Result<NodeId, SchemaError> {
        segments.iter().try_rfold(end, |inner, segment| {
            let (mut object, mut array) = (ObjectKeywords::default(), None);
            match segment {
                Segment::Key(key) => object.properties.push((key.as_str().into(), inner)),
                Segment::Each => {
                    object.additional = Some(inner);
                    array = Some(Box::new(ArrayKeywords { items: Some(inner), ..ArrayKeywords::default() }));
                }
            }
            self.add(Node { object: Some(Box::new(object)), array, ..Node::default() }, role)
        })
    }
}

fn parse(path: &str, part: Part) -> Result<Vec<Segment>, SchemaError> {
    path::parse(path).map_err(|message| SchemaError::new(part, message))
}
