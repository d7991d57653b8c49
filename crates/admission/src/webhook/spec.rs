//! A webhook, as its configuration describes it.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::transport::{ClientConfig, Transport};
use crate::decode::read;
use crate::expression::{Compiler, Expression, FailurePolicy, Named, Uses};
use crate::matching::Matcher;

/// A webhook of either kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Webhook {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) matcher: Matcher,
    match_conditions: Vec<Named>,
    pub(super) client_config: ClientConfig,
    pub(super) admission_review_versions: Vec<String>,
    pub(super) failure_policy: FailurePolicy,
    pub(super) side_effects: String,
    pub(super) timeout_seconds: Option<u64>,
    pub(super) reinvocation_policy: String,
    #[serde(skip)]
    pub(super) mutating: bool,
    #[serde(skip)]
    conditions: OnceLock<(Vec<Expression>, Uses)>,
    #[serde(skip)]
    pub(super) transport: OnceLock<Result<Transport, String>>,
}

impl Webhook {
    /// Those of a configuration's webhooks that can match `group`, if there are any.
    pub fn all(configuration: Value, group: &str) -> Option<Vec<Arc<Self>>> {
        let mutating = configuration["kind"] == "MutatingWebhookConfiguration";
        let mut webhooks = read::<Option<Vec<Self>>>(&configuration, "webhooks")??;
        webhooks.retain_mut(|webhook| webhook.matcher.narrow(group, true));
        (!webhooks.is_empty())
            .then(|| webhooks.into_iter().map(|webhook| Arc::new(Self { mutating, ..webhook })).collect())
    }

    pub fn conditions(&self) -> &(Vec<Expression>, Uses) {
        self.conditions.get_or_init(|| {
            let mut compiler = Compiler::new();
            (compiler.conditions(&self.match_conditions), compiler.uses)
        })
    }
}
