//! Which nodes apply at each place in `spec`.
//!
//! A place is known by its set of nodes, so two paths that lead to the same subschemas share one, and a recursive
//! schema has finitely many.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::graph::{Graph, Role};
use crate::diagnostic::SchemaError;
use crate::field::{Exposure, FieldId, Property};
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::node::{Node, NodeId};

/// The nodes at one place, the most specific first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Members {
    /// Those that parents lead to. They alone say whether null is allowed.
    pub(crate) entered: usize,
    /// Those that every valid value but null satisfies.
    pub(crate) certain: Vec<NodeId>,
    /// Those that some do. They make a key known, and promise nothing about it.
    pub(crate) possible: Vec<NodeId>,
}

impl Members {
    pub(crate) fn all(&self) -> impl Iterator<Item = NodeId> {
        self.certain.iter().chain(&self.possible).copied()
    }
}

pub(crate) struct Place {
    pub(crate) members: Members,
    pub(crate) properties: Vec<Property>,
    pub(crate) rest: Option<FieldId>,
    pub(crate) items: Option<FieldId>,
    pub(crate) exposure: Exposure,
}

impl Place {
    pub(super) fn child(&self, key: &str) -> Option<FieldId> {
        Property::find(&self.properties, key).map(|property| property.field).or(self.rest)
    }
}

/// Indexed like the fields that they become.
pub(super) struct Places(pub(super) Vec<Place>);

impl Places {
    pub(super) fn find(graph: &Graph, tops: &[NodeId]) -> Result<Self, SchemaError> {
        let mut finder =
            Finder { graph, known: HashMap::new(), places: Vec::new(), steps: Steps::new(limits::STRUCTURE_STEPS) };
        finder.place(Members { certain: tops.to_vec(), ..Members::default() });
        let mut id = 0;
        while id < finder.places.len() {
            finder.connect(id);
            if finder.steps.exhausted() || finder.places.len() > limits::NODES {
                let message = "references and combinators overlap in too many ways to be worked out";
                return Err(SchemaError::new(graph.reporter.part, message));
            }
            id += 1;
        }
        Ok(Self(finder.places))
    }
}

struct Finder<'g, 'a> {
    graph: &'g Graph<'a>,
    /// By the nodes that a parent leads to.
    known: HashMap<Members, FieldId>,
    places: Vec<Place>,
    steps: Steps,
}

impl Finder<'_, '_> {
    fn place(&mut self, entered: Members) -> Option<FieldId> {
        entered.all().next()?;
        if let Some(id) = self.known.get(&entered) {
            return Some(*id);
        }
        let members = self.close(&entered);
        self.places.push(Place { members, properties: Vec::new(), rest: None, items: None, exposure: Exposure::Whole });
        self.known.insert(entered, self.places.len() - 1);
        Some(self.places.len() - 1)
    }

    /// Adds what the nodes bring along through references and combinators.
    fn close(&mut self, entered: &Members) -> Members {
        let (nodes, origins) = (&self.graph.nodes, &self.graph.origins);
        let whole = entered.certain.iter().any(|id| origins[*id].role == Role::Exposed);
        let (mut seen, mut members) = (HashSet::new(), Members::default());
        let wanted = entered.certain.iter().filter(|id| !(whole && origins[**id].role == Role::AboveExposed));
        members.certain.extend(wanted.filter(|id| seen.insert(**id)));
        members.entered = members.certain.len();

        let mut next = 0;
        while let Some(node) = members.certain.get(next).map(|id| &nodes[*id]).filter(|_| !self.steps.exhausted()) {
            self.steps.spend(cost(node));
            // `anyOf: [X, {type: null}]` is how generators write an optional X.
            let choices = node.branches.iter().flat_map(|branches| [&branches.any_of, &branches.one_of]);
            let sole = choices.filter_map(|ids| {
                let mut real = ids.iter().filter(|id| nodes[**id].admits - Types::NULL != Types::NONE);
                real.next().filter(|_| real.next().is_none()).copied()
            });
            members.certain.extend(node.conjuncts().chain(sole).filter(|id| seen.insert(*id)));
            next += 1;
        }

        let alternatives = members.certain.iter().flat_map(|id| nodes[*id].alternatives());
        let possible = entered.possible.iter().copied().chain(alternatives);
        members.possible = possible.filter(|id| seen.insert(*id)).collect();
        let mut next = 0;
        while let Some(node) = members.possible.get(next).map(|id| &nodes[*id]).filter(|_| !self.steps.exhausted()) {
            self.steps.spend(cost(node));
            members.possible.extend(node.conjuncts().chain(node.alternatives()).filter(|id| seen.insert(*id)));
            next += 1;
        }
        members
    }

    fn connect(&mut self, id: FieldId) {
        let (nodes, members) = (&self.graph.nodes, self.places[id].members.clone());
        let above = members.certain.iter().filter(|id| self.graph.origins[**id].role == Role::AboveExposed);
        let above: Vec<_> = above.filter_map(|id| nodes[*id].object.as_deref()).collect();
        let exposure = match &above[..] {
            [] => Exposure::Whole,
            _ if above.iter().any(|object| object.additional.is_some()) => Exposure::Each,
            _ => Exposure::Properties,
        };

        let declared = members.all().filter_map(|id| nodes[id].object.as_deref()).flat_map(|object| &object.properties);
        let names: BTreeSet<&Arc<str>> = declared.map(|(name, _)| name).collect();
        let mut properties = Vec::new();
        for name in names {
            let entered = self.entering(&members, Some(name));
            let Some(field) = self.place(entered).filter(|_| !self.steps.exhausted()) else { break };
            let hidden = exposure == Exposure::Properties && above.iter().all(|object| object.property(name).is_none());
            properties.push(Property { name: name.clone(), field, hidden });
        }

        let mut rest = self.entering(&members, None);
        let is_schema = |id: &NodeId| !self.graph.origins[*id].json.is_boolean();
        rest.certain.retain(is_schema);
        rest.possible.retain(is_schema);
        let items = self.items(&members);
        let (rest, items) = (self.place(rest), self.place(items));
        self.places[id] = Place { members, properties, rest, items, exposure };
    }

    /// The nodes of the value under `key`, or under any key that no node names.
    fn entering(&mut self, members: &Members, key: Option<&str>) -> Members {
        let mut entered = Members::default();
        for (index, id) in members.all().enumerate() {
            self.steps.spend(1);
            let Some(object) = &self.graph.nodes[id].object else { continue };
            let mut found: Vec<_> = key.and_then(|key| object.property(key)).into_iter().collect();
            for (pattern, id) in &object.patterns {
                if self.steps.spend(key.map_or(1, |key| pattern.cost(key)))
                    && key.is_none_or(|key| pattern.is_match(key))
                {
                    found.push(*id);
                }
            }
            // Which pattern an unknown key matches is anyone's guess.
            let certain = index < members.certain.len() && (key.is_some() || object.patterns.is_empty());
            found.extend(object.additional.filter(|_| found.is_empty() || key.is_none()));
            if certain { &mut entered.certain } else { &mut entered.possible }.extend(found);
        }
        entered
    }

    fn items(&mut self, members: &Members) -> Members {
        let mut entered = Members::default();
        for (index, id) in members.all().enumerate() {
            let Some(array) = &self.graph.nodes[id].array else { continue };
            self.steps.spend(1 + array.prefix.len());
            let certain = index < members.certain.len() && array.prefix.is_empty();
            if certain { &mut entered.certain } else { &mut entered.possible }
                .extend(array.prefix.iter().chain(&array.items));
        }
        entered
    }
}

/// Steps for having a node at a place, where its lists are searched.
fn cost(node: &Node) -> usize {
    let required = node.object.as_ref().map_or(0, |object| object.required.len());
    1 + node.in_place().count() + (required + node.enums.iter().map(|allowed| allowed.len()).sum::<usize>()) / 16
}
