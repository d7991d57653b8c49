//! Mutating and validating webhooks.

mod exchange;
mod spec;
mod tls;
mod transport;

use std::sync::Arc;
use std::time::Instant;

use apps_machinery::{ApiError, patch};
use futures::future::join_all;
use serde_json::Value;

use crate::expression::FailurePolicy;
use crate::mutation::{Mutable, Mutations};
use crate::review::{Inputs, Review};
use exchange::Answer;
pub(crate) use spec::Webhook;

impl Webhook {
    async fn matches(&self, review: &mut Review<'_>, object: Option<&Value>) -> Result<bool, ApiError> {
        if !self.matcher.matches(review, object).await? {
            return Ok(false);
        }
        let (conditions, uses) = self.conditions();
        match review.matches(Inputs { uses: *uses, variables: &[], object, params: None }, conditions).await {
            Err(cause) if self.failure_policy == FailurePolicy::Fail => {
                Err(ApiError::forbidden(review.request.resource, review.request.name, cause))
            }
            result => Ok(result.unwrap_or(false)),
        }
    }

    /// A call that fails open gives an answer that allows the request and says nothing else.
    async fn call(&self, review: &Review<'_>, object: Option<&Value>) -> Result<Answer, ApiError> {
        if review.request.dry_run && !matches!(self.side_effects.as_str(), "None" | "NoneOnDryRun") {
            return Err(ApiError::bad_request(format!("admission webhook {:?} does not support dry run", self.name)));
        }
        let start = Instant::now();
        let (outcome, answer) = match self.exchange(review, object).await {
            Ok(answer) => (if answer.denial.is_some() { "denied" } else { "allowed" }, Ok(answer)),
            Err(cause) if self.failure_policy == FailurePolicy::Ignore => {
                tracing::warn!(webhook = self.name, cause, "a webhook failed, and its failurePolicy is Ignore");
                ("ignored", Ok(Answer::default()))
            }
            Err(cause) => {
                ("failed", Err(ApiError::internal(format!("failed calling webhook {:?}: {cause}", self.name))))
            }
        };
        let phase = if self.mutating { "mutating" } else { "validating" };
        review.context.metrics.webhook_call(&self.name, phase, outcome, start.elapsed());
        answer
    }

    /// Passes on warnings and audit annotations, and returns the patch.
    fn conclude(&self, review: &mut Review<'_>, answer: Answer) -> Result<Vec<Value>, ApiError> {
        for (key, value) in &answer.audit_annotations {
            review.audit(&format!("{}/{key}", self.name), value);
        }
        review.warnings.extend(answer.warnings);
        answer.denial.map_or(Ok(answer.patch), Err)
    }
}

/// One after another, each seeing what those before it did.
pub(crate) async fn mutate(
    webhooks: &[Arc<Webhook>],
    review: &mut Review<'_>,
    target: &mut Option<Mutable<'_>>,
    mutations: &mut Mutations,
) -> Result<(), ApiError> {
    for (position, webhook) in webhooks.iter().enumerate() {
        let (id, object) = (format!("webhook/{position}"), target.as_ref().map(|target| &*target.object));
        if !mutations.is_due(&id) || !webhook.matches(review, object).await? {
            continue;
        }
        let answer = webhook.call(review, object).await?;
        let operations = webhook.conclude(review, answer)?;
        if !operations.is_empty() {
            let Some(target) = target else {
                let why = "attempted to modify the object, which is not supported for this operation";
                return Err(ApiError::internal(format!("admission webhook {:?} {why}", webhook.name)));
            };
            let mut patched = target.object.clone();
            match patch::json_unless_test_fails(&mut patched, &operations.into()) {
                Ok(true) => mutations.replace(target, patched)?,
                result => {
                    let cause = result.err().unwrap_or_else(|| "a test failed".to_owned());
                    return Err(ApiError::internal(format!(
                        "the patch of admission webhook {:?} does not apply: {cause}",
                        webhook.name
                    )));
                }
            }
        }
        if webhook.reinvocation_policy == "IfNeeded" {
            mutations.reinvoke(id, false);
        }
    }
    Ok(())
}

/// All at once. Of several refusals, that of the first webhook is the answer.
pub(crate) async fn validate(
    webhooks: &[Arc<Webhook>],
    review: &mut Review<'_>,
    object: Option<&Value>,
) -> Result<(), ApiError> {
    let mut matching = Vec::new();
    for webhook in webhooks {
        if webhook.matches(review, object).await? {
            matching.push(webhook);
        }
    }
    let answers = join_all(matching.iter().map(|webhook| webhook.call(review, object))).await;
    let mut result = Ok(());
    for (webhook, answer) in matching.into_iter().zip(answers) {
        result = result.and(answer.and_then(|answer| webhook.conclude(review, answer)).map(drop));
    }
    result
}
