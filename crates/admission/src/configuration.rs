//! From watched policies, bindings and webhook configurations to what a request runs through.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use apps_client::{Mirror, Source};
use arc_swap::ArcSwapOption;
use futures::future::select_all;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::namespaces;
use crate::policy::{Binding, Bound, BoundPolicy, Policy};
use crate::webhook::Webhook;

const GROUP: &str = "admissionregistration.k8s.io";

/// Everything that can apply to the served group, at one moment, each part in the order in which it runs.
pub(crate) struct Configuration {
    pub mutating_policies: Vec<BoundPolicy>,
    pub mutating_webhooks: Vec<Arc<Webhook>>,
    pub validating_policies: Vec<BoundPolicy>,
    pub validating_webhooks: Vec<Arc<Webhook>>,
    /// Whole namespaces, watched only while some policy reads `namespaceObject`.
    pub namespace_objects: Option<Arc<Mirror<Value>>>,
}

pub(crate) struct Watches {
    current: Arc<ArcSwapOption<Configuration>>,
    _task: AbortOnDropHandle<()>,
}

impl Watches {
    pub fn start(client: &kube::Client, group: &str) -> Self {
        let current = Arc::<ArcSwapOption<_>>::default();
        let phases = ["Mutating", "Validating"].map(|phase| Phase::start(client, group, phase));
        let task = tokio::spawn(maintain(client.clone(), phases, Arc::clone(&current)));
        Self { current, _task: AbortOnDropHandle::new(task) }
    }

    pub fn current(&self) -> Option<Arc<Configuration>> {
        self.current.load_full()
    }
}

/// The mutating or the validating half.
struct Phase {
    policies: Mirror<Policy>,
    bindings: Mirror<Binding>,
    webhooks: Mirror<Vec<Arc<Webhook>>>,
}

impl Phase {
    fn start(client: &kube::Client, group: &str, phase: &str) -> Self {
        let source = |kind: &str| Source {
            api_versions: ["v1", "v1beta1", "v1alpha1"].map(|version| format!("{GROUP}/{version}")).into(),
            kind: format!("{phase}{kind}"),
            optional: kind.starts_with("AdmissionPolicy"),
            ..Source::default()
        };
        let [for_policies, for_bindings, for_webhooks] = [group; 3].map(str::to_owned);
        Self {
            policies: Mirror::start(client, source("AdmissionPolicy"), move |it| Policy::new(it, &for_policies)),
            bindings: Mirror::start(client, source("AdmissionPolicyBinding"), move |it| {
                Binding::new(it, &for_bindings)
            }),
            webhooks: Mirror::start(client, source("WebhookConfiguration"), move |it| Webhook::all(it, &for_webhooks)),
        }
    }

    fn is_loaded(&self) -> bool {
        self.policies.is_loaded() && self.bindings.is_loaded() && self.webhooks.is_loaded()
    }

    async fn policies(&self, extra: &mut ExtraWatches) -> Vec<BoundPolicy> {
        let (all_bindings, mut bound) = (self.bindings.list(""), Vec::new());
        for policy in self.policies.list("") {
            let bind = |binding: &Arc<Binding>| Bound {
                parameters: policy.parameter_source(binding).map(|source| extra.get(source, Some)),
                binding: Arc::clone(binding),
            };
            let bindings: Vec<_> = all_bindings.iter().filter(|it| it.policy_name() == policy.name).map(bind).collect();
            if !bindings.is_empty() {
                let to_compile = Arc::clone(&policy);
                precompile(move || _ = to_compile.compiled()).await;
                bound.push(BoundPolicy { policy, bindings });
            }
        }
        bound
    }

    async fn webhooks(&self) -> Vec<Arc<Webhook>> {
        let webhooks: Vec<_> = self.webhooks.list("").iter().flat_map(|webhooks| webhooks.to_vec()).collect();
        for webhook in webhooks.clone() {
            precompile(move || _ = webhook.conditions()).await;
        }
        webhooks
    }
}

/// Compiles before the first request needs it, and away from the threads that serve requests.
async fn precompile(compile: impl FnOnce() + Send + 'static) {
    if let Err(error) = tokio::task::spawn_blocking(compile).await {
        tracing::warn!(%error, "compiling an admission rule was cut short");
    }
}

/// The watches that policies call for. One ends when no configuration holds it any more.
struct ExtraWatches {
    client: kube::Client,
    running: HashMap<Source, Weak<Mirror<Value>>>,
}

impl ExtraWatches {
    fn get(&mut self, source: Source, digest: fn(Value) -> Option<Value>) -> Arc<Mirror<Value>> {
        self.running.retain(|_, mirror| mirror.strong_count() > 0);
        let slot = self.running.entry(source.clone()).or_default();
        let mirror = slot.upgrade().unwrap_or_else(|| Arc::new(Mirror::start(&self.client, source, digest)));
        *slot = Arc::downgrade(&mirror);
        mirror
    }
}

async fn maintain(client: kube::Client, mut phases: [Phase; 2], current: Arc<ArcSwapOption<Configuration>>) {
    let mut extra = ExtraWatches { client, running: HashMap::new() };
    loop {
        let states =
            phases.iter_mut().flat_map(|it| [&mut it.policies.state, &mut it.bindings.state, &mut it.webhooks.state]);
        if select_all(states.map(|state| Box::pin(state.changed()))).await.0.is_err() {
            return;
        }
        if !phases.iter().all(Phase::is_loaded) {
            continue;
        }
        let [mutating, validating] = &phases;
        let (mutating_policies, validating_policies) =
            (mutating.policies(&mut extra).await, validating.policies(&mut extra).await);
        let wanted = mutating_policies.iter().chain(&validating_policies).any(|it| it.policy.compiled().uses.namespace);
        current.store(Some(Arc::new(Configuration {
            namespace_objects: wanted.then(|| extra.get(namespaces::source(), |it| Some(namespaces::for_policies(it)))),
            mutating_policies,
            mutating_webhooks: mutating.webhooks().await,
            validating_policies,
            validating_webhooks: validating.webhooks().await,
        })));
    }
}
