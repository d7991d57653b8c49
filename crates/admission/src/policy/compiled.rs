//! Policies and bindings that can match the served group, and a policy's expressions.

use std::sync::OnceLock;

use serde_json::Value;

use super::spec::{BindingSpec, PolicySpec};
use crate::decode::read;
use crate::expression::{self, Compiler, Expression, FailurePolicy, Uses};
use crate::review::{Inputs, Review};

pub(crate) struct Policy {
    pub name: String,
    pub(super) spec: PolicySpec,
    compiled: OnceLock<Compiled>,
}

/// A policy's expressions, each list in the order of the spec.
pub(crate) struct Compiled {
    pub uses: Uses,
    pub(super) variables: Vec<expression::Compiled>,
    pub(super) conditions: Vec<Expression>,
    /// With the message expression.
    pub(super) validations: Vec<(Expression, Option<Expression>)>,
    pub(super) audit_annotations: Vec<Expression>,
    pub(super) mutations: Vec<Expression>,
}

impl Policy {
    /// None when it is about other groups.
    pub fn new(object: Value, group: &str) -> Option<Self> {
        let mut spec: PolicySpec = read(&object, "spec")?;
        let name = object["metadata"]["name"].as_str()?.to_owned();
        spec.match_constraints.narrow(group, false).then(|| Self { name, spec, compiled: OnceLock::new() })
    }

    pub fn compiled(&self) -> &Compiled {
        self.compiled.get_or_init(|| {
            let (spec, mut compiler) = (&self.spec, Compiler::new());
            Compiled {
                variables: spec.variables.iter().map(|variable| compiler.variable(variable)).collect(),
                conditions: compiler.conditions(&spec.match_conditions),
                validations: spec.validations.iter().map(|validation| validation.compile(&mut compiler)).collect(),
                audit_annotations: spec
                    .audit_annotations
                    .iter()
                    .map(|it| compiler.expression(&it.value_expression))
                    .collect(),
                mutations: spec.mutations.iter().map(|mutation| compiler.expression(mutation.expression())).collect(),
                uses: compiler.uses,
            }
        })
    }

    pub(super) fn inputs<'a>(&'a self, object: Option<&'a Value>, params: Option<&'a Value>) -> Inputs<'a> {
        let compiled = self.compiled();
        Inputs { uses: compiled.uses, variables: &compiled.variables, object, params }
    }

    /// Whether an error counts against the request. One that does not is logged.
    pub(super) fn fails_on(&self, review: &Review<'_>, binding: &str, cause: &str) -> bool {
        if self.spec.failure_policy == FailurePolicy::Ignore {
            tracing::warn!(
                policy = self.name,
                binding,
                cause,
                "an admission policy failed, and its failurePolicy is Ignore"
            );
            review.context.metrics.violation(&self.name, binding, "Ignore");
        }
        self.spec.failure_policy == FailurePolicy::Fail
    }
}

pub(crate) struct Binding {
    pub(super) name: String,
    pub(super) spec: BindingSpec,
}

impl Binding {
    /// None when it is about other groups.
    pub fn new(object: Value, group: &str) -> Option<Self> {
        let mut spec: BindingSpec = read(&object, "spec")?;
        let name = object["metadata"]["name"].as_str()?.to_owned();
        spec.match_resources.narrow(group, false).then_some(Self { name, spec })
    }

    pub fn policy_name(&self) -> &str {
        &self.spec.policy_name
    }
}
