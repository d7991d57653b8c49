//! Which evaluations of a policy a request calls for.

use std::sync::Arc;

use serde_json::Value;

use super::compiled::{Binding, Policy};
use super::parameters::BoundPolicy;
use crate::review::Review;

/// One evaluation that a request calls for.
pub(super) struct Invocation<'a> {
    pub policy: &'a Policy,
    pub binding: &'a Binding,
    pub params: Option<Arc<Value>>,
}

/// Why a policy refuses a request.
pub(super) struct Denial<'a> {
    pub policy: &'a Policy,
    pub binding: Option<&'a Binding>,
    pub reason: Option<&'a str>,
    pub message: String,
}

impl BoundPolicy {
    /// Adds an invocation for each matching binding and each of its parameters, or a denial where that fails.
    pub(super) async fn select<'a>(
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
