//! Enforcing keywords, for both dialects.
//!
//! Ratcheting is the same walk with the old value in tow: a value that did not change is not looked at.

mod array;
mod branches;
mod fault;
mod object;
mod scalar;

use std::collections::HashSet;

use apps_machinery::field::FieldError;
use serde_json::Value;

use self::fault::Fault;
pub(crate) use self::fault::NO_PATH;
use crate::Schema;
use crate::chart::Merged;
use crate::computed::UNKNOWN_TEXT;
use crate::field::{Field, SPEC};
use crate::json::{Types, same};
use crate::limits::{self, Steps};
use crate::node::{Node, NodeId};
use crate::path::Path;
use crate::source::Dialect;

/// Steps charged for wording one error.
const MESSAGE_STEPS: usize = 50;

/// Which faults count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    All,
    /// Only values of the wrong type that the tenant set. The rest can depend on values that are yet to be computed.
    Types,
    /// All, but [`UNKNOWN_TEXT`] passes for any string.
    Computed,
}

/// The faults of `spec` in what differs from `old`.
pub(crate) fn check(schema: &Schema, scope: Scope, spec: Merged, old: Option<Merged>) -> Vec<FieldError> {
    let mut checker = Checker { scope, ..Checker::new(schema, limits::VALIDATION_STEPS) };
    checker.descend(schema.root, At { value: spec, old, field: Some(&schema.fields[SPEC]), path: &Path::Spec });
    checker.finish()
}

/// Checks many values within one budget.
pub(crate) struct Checker<'a> {
    schema: &'a Schema,
    scope: Scope,
    steps: Steps,
    depth: usize,
    /// How often a remote schema was taken to hold.
    guesses: usize,
    outcome: Outcome,
}

/// A value being checked.
#[derive(Clone, Copy)]
struct At<'a> {
    value: Merged<'a>,
    old: Option<Merged<'a>>,
    field: Option<&'a Field>,
    path: &'a Path<'a>,
}

/// What applying a subschema has shown so far.
#[derive(Default)]
struct Outcome {
    /// Only the verdict is wanted: nothing is worded, and the first fault ends the work.
    quiet: bool,
    faults: usize,
    errors: Vec<FieldError>,
    /// How many checks ran, counted as kube-openapi does to choose the branch that it reports.
    progress: usize,
    /// How many constants differed. One says that a branch was not the one meant.
    mismatches: usize,
}

/// The keys or indices that subschemas have dealt with. Tracked only below an `unevaluated` keyword.
#[derive(Default)]
struct Evaluated {
    tracked: bool,
    /// By position among the value's entries or items.
    positions: HashSet<usize>,
}

impl Evaluated {
    fn mark(&mut self, position: usize) {
        if self.tracked {
            self.positions.insert(position);
        }
    }

    fn fresh(&self) -> Self {
        Self { tracked: self.tracked, positions: HashSet::new() }
    }
}

impl<'s> Checker<'s> {
    pub(crate) fn new(schema: &'s Schema, steps: usize) -> Self {
        Self { schema, scope: Scope::All, steps: Steps::new(steps), depth: 0, guesses: 0, outcome: Outcome::default() }
    }

    /// The first fault of a value that stands alone, such as a default.
    pub(crate) fn first_fault(&mut self, node: NodeId, field: &Field, value: &Value) -> Option<FieldError> {
        let at = At { value: Merged::new(value, None), old: None, field: Some(field), path: &Path::Spec };
        self.aside(false, |checker| checker.descend(node, at)).errors.into_iter().next()
    }

    fn finish(self) -> Vec<FieldError> {
        if self.steps.exhausted() {
            // Verdicts reached after the budget ran out mean nothing.
            let detail = "is too large or too deeply nested to be checked against this schema";
            return vec![FieldError::forbidden("spec", detail)];
        }
        let mut seen = HashSet::new();
        self.outcome.errors.into_iter().filter(|error| seen.insert(error.clone())).collect()
    }

    fn kubernetes(&self) -> bool {
        self.schema.dialect == Dialect::Kubernetes
    }

    /// Whether there is no point in going on.
    fn done(&self) -> bool {
        self.steps.exhausted() || self.outcome.faults >= if self.outcome.quiet { 1 } else { limits::CAUSES }
    }

    fn report(&mut self, at: At, fault: Fault) {
        let is_tenants_type = matches!(fault, Fault::Type(_)) && !at.value.from_chart;
        if self.scope == Scope::Types && !self.outcome.quiet && !is_tenants_type {
            return;
        }
        let mismatch = matches!(fault, Fault::Enum(allowed) if allowed.len() == 1);
        self.outcome.mismatches += usize::from(mismatch);
        if !self.outcome.quiet && !self.done() {
            let error = fault.word(self.schema.dialect, at.path, at.value, &mut self.steps);
            self.steps.spend(MESSAGE_STEPS + error.detail.len() / 8);
            self.outcome.errors.push(error);
        }
        self.outcome.faults += 1;
    }

    /// Runs `work` with an outcome of its own.
    fn aside(&mut self, quiet: bool, work: impl FnOnce(&mut Self)) -> Outcome {
        let outer = std::mem::replace(&mut self.outcome, Outcome { quiet, ..Outcome::default() });
        work(self);
        std::mem::replace(&mut self.outcome, outer)
    }

    fn unchanged(&mut self, at: At) -> bool {
        at.old.is_some_and(|old| same(at.value.value, old.value, &mut self.steps))
    }

    /// Applies a subschema to a value that the walk has just reached.
    fn descend(&mut self, id: NodeId, at: At) {
        if !self.unchanged(at) {
            self.apply(id, at, &mut Evaluated::default());
        }
    }

    fn apply(&mut self, id: NodeId, at: At, evaluated: &mut Evaluated) {
        let too_deep = self.depth >= limits::VALIDATION_DEPTH;
        self.steps.spend(if too_deep { usize::MAX } else { 1 });
        if self.done() {
            return;
        }
        let node = &self.schema.nodes[id];
        self.depth += 1;
        let has_unevaluated = node.object.as_ref().is_some_and(|object| object.unevaluated.is_some())
            || node.array.as_ref().is_some_and(|array| array.unevaluated.is_some());
        if has_unevaluated {
            // The keyword sees what its own subschemas evaluated, not what its neighbours did.
            let mut own = Evaluated { tracked: true, positions: HashSet::new() };
            self.keywords(node, at, &mut own);
            self.unevaluated_properties(node, at, &mut own);
            self.unevaluated_items(node, at, &mut own);
            evaluated.positions.extend(own.positions);
        } else {
            self.keywords(node, at, evaluated);
        }
        self.depth -= 1;
    }

    fn keywords(&mut self, node: &Node, at: At, evaluated: &mut Evaluated) {
        let value = at.value.value;
        if node.remote {
            self.guesses += 1;
            let parts =
                if evaluated.tracked { value.as_array().map_or(at.value.entries().count(), Vec::len) } else { 0 };
            self.steps.spend(parts);
            evaluated.positions.extend(0..parts);
        }
        // Kubernetes holds a null against `type` and `enum` only.
        let null = self.kubernetes() && value.is_null();
        let nullable = null && (node.nullable || at.field.is_some_and(|field| field.nullable));
        if !(nullable || self.types(node, at) || self.kubernetes()) {
            return;
        }
        for other in &node.also {
            self.apply(*other, at, evaluated);
        }
        if let Some(branches) = node.branches.as_deref().filter(|_| !(nullable || null && node.types.is_some())) {
            self.branches(branches, at, evaluated);
        }
        match value {
            Value::String(text) if self.scope == Scope::Computed && text == UNKNOWN_TEXT => return,
            Value::String(text) => self.string(node, text, at),
            Value::Number(number) => self.number(node, number, at),
            Value::Array(items) => self.array(node, items, at, evaluated),
            _ => {}
        }
        self.enums(node, at);
        if let (Some(object), Value::Object(_)) = (&node.object, value) {
            self.object(object, at, evaluated);
        }
        self.outcome.progress += match Types::of(value) {
            Types::NULL => 0,
            Types::BOOLEAN => 4,
            Types::STRING | Types::OBJECT => 5,
            _ => 6,
        };
    }
}
