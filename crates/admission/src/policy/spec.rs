//! Policies and bindings as they are written.

use serde::Deserialize;

use crate::expression::{Compiler, Expression, FailurePolicy, Named};
use crate::matching::{Matcher, Selector};

/// The spec of either kind of policy, in any version.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PolicySpec {
    pub match_constraints: Matcher,
    pub match_conditions: Vec<Named>,
    pub variables: Vec<Named>,
    pub param_kind: Option<ParamKind>,
    pub failure_policy: FailurePolicy,
    pub validations: Vec<Validation>,
    pub audit_annotations: Vec<AuditAnnotation>,
    pub mutations: Vec<Mutation>,
    pub reinvocation_policy: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BindingSpec {
    pub policy_name: String,
    pub match_resources: Matcher,
    pub param_ref: Option<ParamRef>,
    pub validation_actions: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamRef {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub selector: Selector,
    pub parameter_not_found_action: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Validation {
    pub expression: String,
    pub message: String,
    pub message_expression: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AuditAnnotation {
    pub key: String,
    pub value_expression: String,
}

impl Validation {
    pub fn compile(&self, compiler: &mut Compiler) -> (Expression, Option<Expression>) {
        (compiler.expression(&self.expression), self.message_expression.as_ref().map(|it| compiler.expression(it)))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Mutation {
    pub apply_configuration: Option<Named>,
    pub json_patch: Option<Named>,
}

impl Mutation {
    /// Empty for a kind of patch from a newer Kubernetes, which then fails to compile.
    pub fn expression(&self) -> &str {
        self.apply_configuration.as_ref().or(self.json_patch.as_ref()).map_or("", |patch| &patch.expression)
    }
}
