//! MutatingAdmissionPolicy.

use apps_cel::{Bindings, Budget};
use apps_machinery::{ApiError, patch};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde_json::Value;

use super::invocation::{Denial, Invocation};
use super::parameters::BoundPolicy;
use super::spec::Mutation;
use crate::expression::{Scope, Stop};
use crate::mutation::{Mutable, Mutations};
use crate::review::Review;

impl Mutation {
    fn apply(&self, target: &Mutable<'_>, patch: &Value) -> Result<Value, String> {
        if self.json_patch.is_none() {
            return target
                .fields
                .overlay(target.object, patch)
                .map_err(|cause| format!("error applying patch: {cause}"));
        }
        let mut patched = target.object.clone();
        match patch::json_unless_test_fails(&mut patched, patch) {
            Ok(true) => Ok(patched),
            Ok(false) => Ok(target.object.clone()),
            Err(cause) => Err(format!("JSON Patch: {cause}")),
        }
    }
}

impl Invocation<'_> {
    /// Returns the errors. A mutation that fails does not stop those after it.
    async fn mutate(
        &self,
        review: &mut Review<'_>,
        target: &mut Mutable<'_>,
        mutations: &mut Mutations,
    ) -> Result<Vec<String>, ApiError> {
        let (policy, compiled, params) = (self.policy, self.policy.compiled(), self.params.as_deref());
        let parameter = params.and_then(|params| params["metadata"]["name"].as_str()).unwrap_or_default();
        let id = format!("policy/{}/{parameter}", self.binding.name);
        match review.matches(policy.inputs(Some(target.object), params), &compiled.conditions).await {
            Ok(true) if mutations.is_due(&id) => review.load_namespace_object(compiled.uses).await?,
            result => return Ok(result.err().into_iter().collect()),
        }
        let mut errors = Vec::new();
        for (mutation, expression) in policy.spec.mutations.iter().zip(&compiled.mutations) {
            let run = |bindings: Bindings<'_>| {
                let mut scope = Scope::new(bindings, &compiled.variables, Budget::PER_OBJECT);
                let patch = scope.eval(expression)?.map_err(Stop::Failed)?;
                patch.to_json(&mut scope.budget).map_err(|error| Stop::Failed(error.to_string()))
            };
            let patch = review.evaluate(policy.inputs(Some(target.object), params), run).await;
            match patch.and_then(|patch| mutation.apply(target, &patch)) {
                Ok(mutated) => mutations.replace(target, mutated)?,
                Err(cause) => errors.push(cause),
            }
        }
        if policy.spec.reinvocation_policy == "IfNeeded" {
            mutations.reinvoke(id, true);
        }
        Ok(errors)
    }
}

pub(crate) async fn mutate(
    policies: &[BoundPolicy],
    review: &mut Review<'_>,
    target: &mut Option<Mutable<'_>>,
    mutations: &mut Mutations,
) -> Result<(), ApiError> {
    // These policies cannot be bound to a delete.
    let Some(target) = target else { return Ok(()) };
    let mut selected = Vec::new();
    for policy in policies {
        policy.select(review, Some(target.object), &mut selected).await;
    }
    let (mut misconfigured, mut failed) = (Vec::new(), Vec::new());
    for invocation in selected {
        match invocation {
            Err(denial) => misconfigured.push(denial),
            Ok(invocation @ Invocation { policy, binding, .. }) => {
                for message in invocation.mutate(review, target, mutations).await? {
                    if policy.fails_on(review, &binding.name, &message) {
                        review.context.metrics.violation(&policy.name, &binding.name, "Deny");
                        failed.push(Denial { policy, binding: Some(binding), reason: Some("Invalid"), message });
                    }
                }
            }
        }
    }
    misconfigured.append(&mut failed);
    let Some(first) = misconfigured.first() else { return Ok(()) };

    let describe = |Denial { policy, binding, message, .. }: &Denial<'_>| match binding {
        Some(binding) => format!("policy '{}' with binding '{}' denied request: {message}", policy.name, binding.name),
        None => format!("policy {:?} denied request: {message}", policy.name),
    };
    let causes = misconfigured.iter().map(|it| StatusCause { message: Some(describe(it)), ..StatusCause::default() });
    let mut status = review.request.forbidden(Some(target.object), "").with_causes(causes).into_status();
    status.message = Some(describe(first));
    status.reason = first.reason.map(str::to_owned).or(status.reason);
    Err(status.into())
}
