//! Turning JSON into nodes, one subschema at a time and without recursion.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::text::Reporter;
use crate::diagnostic::SchemaError;
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::node::{Node, NodeId};
use crate::pattern::Pattern;
use crate::reference::{Draft, Identity, Resolver, Scope, TooManyScopes};

/// Why a node exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Someone wrote it, in the schema or in a hint.
    Written,
    /// It leads to a hint.
    AboveHint,
    /// It lies above an exposed path.
    AboveExposed,
    /// It is the end of an exposed path.
    Exposed,
}

/// What is known of a node only while compiling.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    /// The JSON that annotations and extensions are read from. Null unless the node was written.
    pub(crate) json: &'a Value,
    pub(crate) role: Role,
    /// Whether Kubernetes' keywords count as they do in a CRD.
    pub(crate) kubernetes: bool,
}

pub(super) struct Graph<'a> {
    pub(super) nodes: Vec<Node>,
    pub(super) origins: Vec<Origin<'a>>,
    pub(super) reporter: Reporter<'a>,
    pub(super) resolver: Resolver<'a>,
    known: HashMap<Identity, NodeId>,
    /// The subschemas that have a node, in any dynamic scope.
    seen: HashSet<*const Value>,
    recompiled: Steps,
    unread: VecDeque<(NodeId, Scope<'a>)>,
    patterns: HashMap<&'a str, Arc<Pattern>>,
    pattern_weight: Steps,
}

impl<'a> Graph<'a> {
    pub(super) fn new(reporter: Reporter<'a>, resolver: Resolver<'a>) -> Self {
        Self {
            nodes: Vec::new(),
            origins: Vec::new(),
            reporter,
            resolver,
            known: HashMap::new(),
            seen: HashSet::new(),
            recompiled: Steps::new(limits::RECOMPILED_BYTES),
            unread: VecDeque::new(),
            patterns: HashMap::new(),
            pattern_weight: Steps::new(limits::PATTERN_WEIGHT),
        }
    }

    /// Reads `schema` and everything that it reaches.
    pub(super) fn read(&mut self, schema: &'a Value, scope: &Scope<'a>) -> Result<NodeId, SchemaError> {
        let top = self.subschema(schema, scope)?;
        while let Some((id, scope)) = self.unread.pop_front() {
            self.nodes[id] = match self.origins[id].json {
                Value::Bool(true) => Node::default(),
                Value::Bool(false) => Node { types: Some(Types::NONE), ..Node::default() },
                schema => self.keywords(schema, &scope)?,
            };
        }
        Ok(top)
    }

    /// The node of `schema`, which may still be waiting to be read.
    pub(super) fn subschema(&mut self, schema: &'a Value, outer: &Scope<'a>) -> Result<NodeId, SchemaError> {
        let scope = self.enter(schema, outer)?;
        if let Some(id) = self.known.get(&scope.identity(schema)) {
            return Ok(*id);
        }
        if !schema.is_object() && !schema.is_boolean() {
            return Err(self.reporter.error(schema, "must be a schema: an object, true or false"));
        }
        if !self.seen.insert(schema) && !self.recompiled.spend(schema.to_string().len()) {
            return Err(self.reporter.error(schema, TooManyScopes.to_string()));
        }
        let origin = Origin { json: schema, role: Role::Written, kubernetes: scope.draft == Draft::Kubernetes };
        let id = self.push(Node::default(), origin)?;
        self.known.insert(scope.identity(schema), id);
        self.unread.push_back((id, scope));
        Ok(id)
    }

    pub(super) fn enter(&mut self, schema: &'a Value, outer: &Scope<'a>) -> Result<Scope<'a>, SchemaError> {
        self.resolver.enter(schema, outer).map_err(|cause| self.reporter.error(schema, cause.to_string()))
    }

    /// Adds a node that nobody wrote.
    pub(super) fn add(&mut self, node: Node, role: Role) -> Result<NodeId, SchemaError> {
        self.push(node, Origin { json: &Value::Null, role, kubernetes: false })
    }

    fn push(&mut self, node: Node, origin: Origin<'a>) -> Result<NodeId, SchemaError> {
        if self.nodes.len() >= limits::NODES {
            return Err(SchemaError::new(self.reporter.part, format!("has more than {} subschemas", limits::NODES)));
        }
        self.nodes.push(node);
        self.origins.push(origin);
        Ok(self.nodes.len() - 1)
    }

    pub(super) fn pattern(&mut self, source: &'a str, at: &Value) -> Result<Arc<Pattern>, SchemaError> {
        if let Some(pattern) = self.patterns.get(source) {
            return Ok(pattern.clone());
        }
        let pattern = Pattern::shared(source).map_err(|cause| {
            let cause = crate::path::printable(&cause.to_string());
            self.reporter.error(at, format!("must be a regular expression in Go's syntax: {cause}"))
        })?;
        if !self.pattern_weight.spend(pattern.weight()) {
            return Err(self.reporter.error(at, "the schema's patterns are too large, or too many, to be compiled"));
        }
        self.patterns.insert(source, pattern.clone());
        Ok(pattern)
    }
}
