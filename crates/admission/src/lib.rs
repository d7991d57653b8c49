//! The cluster's admission policies, webhooks and quota, which kube-apiserver does not run for an aggregated API.
//!
//! A write calls [`Admission::mutate`], validates the object, and calls [`Admission::validate`]. The order inside
//! them, and every code and message, is kube-apiserver's.
//!
//! Watches keep only what can match the served group. With nothing bound, a write costs two lookups by namespace.

mod configuration;
mod decode;
mod expression;
mod host_error;
mod matching;
mod metrics;
mod mutation;
mod namespaces;
mod policy;
mod quota;
mod request;
mod review;
mod webhook;

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::selector::Labels;
use prometheus_client::registry::Registry;
use serde_json::Value;

pub use apps_cel::{AccessCheck, Decision};
pub use mutation::Mutable;
pub use request::{Authorizer, Operation, Request};

use configuration::Watches;
use metrics::Metrics;
use mutation::Mutations;
use namespaces::Namespaces;
use quota::Quotas;
use review::{Context, Review};

/// The cluster's admission, for one API group. Dropping it ends its watches.
pub struct Admission {
    client: kube::Client,
    watches: Watches,
    namespaces: Namespaces,
    quotas: Quotas,
    authorizer: Arc<dyn Authorizer>,
    metrics: Metrics,
}

impl Admission {
    /// Starts the watches, on the current Tokio runtime.
    pub fn start(client: &kube::Client, group: &str, authorizer: Arc<dyn Authorizer>, registry: &mut Registry) -> Self {
        Self {
            client: client.clone(),
            watches: Watches::start(client, group),
            namespaces: Namespaces::start(client),
            quotas: Quotas::start(client, group),
            authorizer,
            metrics: Metrics::new(registry),
        }
    }

    /// Whether everything has been loaded once. Until then every write is refused.
    pub fn is_ready(&self) -> bool {
        self.watches.current().is_some() && self.namespaces.is_loaded() && self.quotas.is_loaded()
    }

    /// The labels of a namespace.
    pub async fn namespace_labels(&self, name: &str) -> Result<Arc<impl Labels + use<>>, ApiError> {
        self.namespaces.get(name).await
    }

    /// Checks the namespace, then runs mutating policies and webhooks. If they change the object, returns it as it was.
    ///
    /// A delete has no object. Warnings count also when the request is refused.
    pub async fn mutate(
        &self,
        request: &Request<'_>,
        mut target: Option<Mutable<'_>>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Value>, ApiError> {
        let configuration = self.configuration()?;
        self.namespaces.admit(request, target.as_ref().map(|target| &*target.object)).await?;
        if configuration.mutating_policies.is_empty() && configuration.mutating_webhooks.is_empty() {
            return Ok(None);
        }
        let mut review = Review::new(self.context(&configuration), request, warnings);
        let mut mutations = Mutations::default();
        // Boxed, so that a write that meets no mutation does not carry their state.
        Box::pin(async {
            loop {
                policy::mutate(&configuration.mutating_policies, &mut review, &mut target, &mut mutations).await?;
                webhook::mutate(&configuration.mutating_webhooks, &mut review, &mut target, &mut mutations).await?;
                if !mutations.start_second_round() {
                    return Ok(mutations.original.take());
                }
            }
        })
        .await
    }

    /// Runs validating policies and webhooks, then counts a create against the namespace's quotas.
    pub async fn validate(
        &self,
        request: &Request<'_>,
        object: Option<&Value>,
        warnings: &mut Vec<String>,
    ) -> Result<(), ApiError> {
        let configuration = self.configuration()?;
        let mut review = Review::new(self.context(&configuration), request, warnings);
        if !configuration.validating_policies.is_empty() {
            Box::pin(policy::validate(&configuration.validating_policies, &mut review, object)).await?;
        }
        if !configuration.validating_webhooks.is_empty() {
            Box::pin(webhook::validate(&configuration.validating_webhooks, &mut review, object)).await?;
        }
        self.quotas.admit(request).await
    }

    fn context<'a>(&'a self, configuration: &'a configuration::Configuration) -> Context<'a> {
        Context {
            client: &self.client,
            namespaces: &self.namespaces,
            namespace_objects: configuration.namespace_objects.as_deref(),
            authorizer: &*self.authorizer,
            metrics: &self.metrics,
        }
    }

    fn configuration(&self) -> Result<Arc<configuration::Configuration>, ApiError> {
        let loaded = self.watches.current().filter(|_| self.namespaces.is_loaded() && self.quotas.is_loaded());
        loaded.ok_or_else(|| {
            ApiError::unavailable("the cluster's admission rules are not loaded yet").with_retry_after(1)
        })
    }
}
