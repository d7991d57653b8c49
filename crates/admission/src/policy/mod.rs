//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy: what they share.

mod mutating;
mod parameters;
mod validating;

use std::sync::{Arc, OnceLock};

pub(crate) use mutating::mutate;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use validating::validate;

use crate::expression::{self, Compiler, Expression, FailurePolicy, Named, Uses};
use crate::matching::Matcher;
use crate::mirror::Mirror;
use crate::review::{Inputs, Review, read};
use parameters::{ParamKind, ParamRef};

/// The spec of either kind of policy, in any version.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicySpec {
    match_constraints: Matcher,
    match_conditions: Vec<Named>,
    variables: Vec<Named>,
    param_kind: Option<ParamKind>,
    failure_policy: FailurePolicy,
    validations: Vec<validating::Validation>,
    audit_annotations: Vec<validating::AuditAnnotation>,
    mutations: Vec<mutating::Mutation>,
    reinvocation_policy: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingSpec {
    policy_name: String,
    match_resources: Matcher,
    param_ref: Option<ParamRef>,
    validation_actions: Vec<String>,
}

pub(crate) struct Policy {
    pub name: String,
    spec: PolicySpec,
    compiled: OnceLock<Compiled>,
}

/// A policy's expressions, each list in the order of the spec.
pub(crate) struct Compiled {
    pub uses: Uses,
    variables: Vec<expression::Compiled>,
    conditions: Vec<Expression>,
    /// With the message expression.
    validations: Vec<(Expression, Option<Expression>)>,
    audit_annotations: Vec<Expression>,
    mutations: Vec<Expression>,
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

    fn inputs<'a>(&'a self, object: Option<&'a Value>, params: Option<&'a Value>) -> Inputs<'a> {
        let compiled = self.compiled();
        Inputs { uses: compiled.uses, variables: &compiled.variables, object, params }
    }

    /// Whether an error counts against the request. One that does not is logged.
    fn fails_on(&self, review: &Review<'_>, binding: &str, cause: &str) -> bool {
        if self.spec.failure_policy == FailurePolicy::Ignore {
            tracing::warn!(
                policy = self.name,
                binding,
                cause,
                "an admission policy failed, and its failurePolicy is Ignore"
            );
            review.admission.metrics.violation(&self.name, binding, "Ignore");
        }
        self.spec.failure_policy == FailurePolicy::Fail
    }
}

pub(crate) struct Binding {
    name: String,
    spec: BindingSpec,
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

pub(crate) struct Bound {
    pub binding: Arc<Binding>,
    pub parameters: Option<Arc<Mirror<Value>>>,
}

/// A policy with at least one binding.
pub(crate) struct BoundPolicy {
    pub policy: Arc<Policy>,
    pub bindings: Vec<Bound>,
}

/// One evaluation that a request calls for.
struct Invocation<'a> {
    policy: &'a Policy,
    binding: &'a Binding,
    params: Option<Arc<Value>>,
}

/// Why a policy refuses a request.
struct Denial<'a> {
    policy: &'a Policy,
    binding: Option<&'a Binding>,
    reason: Option<&'a str>,
    message: String,
}

impl BoundPolicy {
    /// Adds an invocation for each matching binding and each of its parameters, or a denial where that fails.
    async fn select<'a>(
        &'a self,
        review: &mut Review<'_>,
        object: Option<&Value>,
        selected: &mut Vec<Result<Invocation<'a>, Denial<'a>>>,
    ) {
        let policy = &*self.policy;
        let misconfigured = |review: &Review<'_>, binding: Option<&'a Binding>, cause: &str| {
            let message =
                format!("failed to configure {}: {cause}", if binding.is_some() { "binding" } else { "policy" });
            let counts = policy.fails_on(review, binding.map_or("", |binding| &binding.name), &message);
            counts.then_some(Err(Denial { policy, binding, reason: None, message }))
        };
        match policy.spec.match_constraints.matches(review, object).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => return selected.extend(misconfigured(review, None, error.message())),
        }
        if let Err(cause) = self.check_parameter_kind().await {
            return selected.extend(misconfigured(review, None, &cause));
        }
        for bound in &self.bindings {
            let binding = &*bound.binding;
            let found = match binding.spec.match_resources.matches(review, object).await {
                Ok(true) => bound.parameters(policy, review.request.namespace),
                Ok(false) => continue,
                Err(error) => Err(error.message().to_owned()),
            };
            match found {
                Ok(found) => {
                    selected.extend(found.into_iter().map(|params| Ok(Invocation { policy, binding, params })))
                }
                Err(cause) => selected.extend(misconfigured(review, Some(binding), &cause)),
            }
        }
    }
}
