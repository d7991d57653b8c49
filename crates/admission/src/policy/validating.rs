//! ValidatingAdmissionPolicy.

use apps_cel::{Bindings, Budget, Val};
use apps_machinery::ApiError;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde_json::{Value, json};

use super::compiled::Policy;
use super::invocation::{Denial, Invocation};
use super::parameters::BoundPolicy;
use super::spec::Validation;
use crate::expression::{Scope, Stop};
use crate::review::Review;

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const MAX_AUDIT_BYTES: usize = 10 << 10;

impl Validation {
    /// The computed message, unless it is unfit for a Status or a header.
    fn message(&self, computed: Option<&Val<'_>>) -> String {
        let computed = computed.and_then(Val::as_str).map(str::trim);
        let computed = computed.filter(|text| text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n'));
        let written = computed.into_iter().chain([self.message.trim()]).find(|text| !text.is_empty());
        written.map_or_else(|| format!("failed expression: {}", self.expression.trim()), str::to_owned)
    }
}

/// What one invocation found. Positions are those of the policy's validations and audit annotations.
enum Finding {
    Violated(usize, String),
    /// A validation, or the policy as a whole, could not be evaluated.
    Failed(usize, String),
    Annotation(usize, String),
    AnnotationFailed(String),
}

impl Policy {
    fn findings(&self, bindings: Bindings<'_>) -> Result<Vec<Finding>, Stop> {
        let (compiled, mut findings) = (self.compiled(), Vec::new());
        let mut scope = Scope::new(bindings, &compiled.variables, Budget::PER_OBJECT);
        for (index, (rule, message)) in compiled.validations.iter().enumerate() {
            match scope.eval(rule)? {
                Ok(Val::Bool(true)) => {}
                Ok(_) => {
                    let computed =
                        message.as_ref().map(|message| scope.eval(message)).transpose()?.and_then(Result::ok);
                    findings.push(Finding::Violated(index, self.spec.validations[index].message(computed.as_ref())));
                }
                Err(cause) => findings.push(Finding::Failed(index, cause)),
            }
        }
        scope.budget = Budget::default();
        for (index, annotation) in compiled.audit_annotations.iter().enumerate() {
            findings.extend(match scope.eval(annotation)? {
                Ok(Val::Null) => None,
                Ok(Val::String(text)) => {
                    let text = text[..text.floor_char_boundary(MAX_AUDIT_BYTES)].trim();
                    (!text.is_empty()).then(|| Finding::Annotation(index, text.to_owned()))
                }
                Ok(other) => Some(Finding::AnnotationFailed(format!(
                    "valueExpression '{}' resulted in unsupported return type: {}. Return type must be either string or null.",
                    annotation.source,
                    other.type_name()
                ))),
                Err(cause) => Some(Finding::AnnotationFailed(cause)),
            });
        }
        Ok(findings)
    }
}

impl<'a> Invocation<'a> {
    async fn validate(&self, review: &mut Review<'_>, object: Option<&Value>) -> Result<Option<Denial<'a>>, ApiError> {
        let (policy, binding) = (self.policy, self.binding);
        let inputs = policy.inputs(object, self.params.as_deref());
        let findings = match review.matches(inputs, &policy.compiled().conditions).await {
            Ok(true) => {
                review.load_namespace_object(inputs.uses).await?;
                review.evaluate(inputs, |bindings| policy.findings(bindings)).await
            }
            Ok(false) => return Ok(None),
            Err(cause) => Err(cause),
        };
        let mut first = None;
        for finding in findings.unwrap_or_else(|cause| vec![Finding::Failed(0, cause)]) {
            let (denied, reason, message) = match finding {
                Finding::Violated(index, message) => {
                    (self.act(review, index, &message), policy.spec.validations[index].reason.as_deref(), message)
                }
                Finding::Failed(index, cause) => {
                    (policy.fails_on(review, &binding.name, &cause) && self.act(review, index, &cause), None, cause)
                }
                Finding::AnnotationFailed(cause) => (policy.fails_on(review, &binding.name, &cause), None, cause),
                Finding::Annotation(index, value) => {
                    review.audit(&format!("{}/{}", policy.name, policy.spec.audit_annotations[index].key), &value);
                    continue;
                }
            };
            first = first.or(denied.then_some(Denial { policy, binding: Some(binding), reason, message }));
        }
        Ok(first)
    }

    /// Takes the binding's actions on a failed validation, and returns whether one of them is to deny.
    fn act(&self, review: &mut Review<'_>, index: usize, message: &str) -> bool {
        let (policy, binding, actions) = (&self.policy.name, &self.binding.name, &self.binding.spec.validation_actions);
        for action in actions {
            review.context.metrics.violation(policy, binding, action);
            if action == "Warn" {
                let subject = format!("ValidatingAdmissionPolicy '{policy}' with binding '{binding}'");
                review.warnings.push(format!("Validation failed for {subject}: {message}"));
            } else if action == "Audit" {
                let failure = json!([{
                    "message": message, "policy": policy, "binding": binding,
                    "expressionIndex": index, "validationActions": actions,
                }]);
                review.audit("validation.policy.admission.k8s.io/validation_failure", &failure.to_string());
            }
        }
        actions.iter().any(|action| action == "Deny")
    }
}

/// Every policy runs, for its warnings and audit entries. The first denial is the answer.
pub(crate) async fn validate(
    policies: &[BoundPolicy],
    review: &mut Review<'_>,
    object: Option<&Value>,
) -> Result<(), ApiError> {
    let (mut selected, mut first) = (Vec::new(), None);
    for policy in policies {
        policy.select(review, object, &mut selected).await;
    }
    for invocation in selected {
        let denial = match invocation {
            Ok(invocation) => invocation.validate(review, object).await?,
            Err(denial) => Some(denial),
        };
        first = first.or(denial);
    }
    let Some(Denial { policy, binding, reason, message }) = first else { return Ok(()) };

    let binding = binding.map(|binding| format!(" with binding '{}'", binding.name)).unwrap_or_default();
    let message = format!("ValidatingAdmissionPolicy '{}'{binding} denied request: {message}", policy.name);
    let cause = StatusCause { message: Some(message.clone()), ..StatusCause::default() };
    let mut status = review.request.forbidden(object, message).with_causes([cause]).into_status();
    status.reason = Some(reason.unwrap_or("Invalid").to_owned());
    status.code = Some(match reason {
        Some("Unauthorized") => 401,
        Some("Forbidden") => 403,
        Some("RequestEntityTooLarge") => 413,
        _ => 422,
    });
    Err(status.into())
}
