//! `count/<plural>.<group>` in ResourceQuotas.
//!
//! As in kube-apiserver, a create raises `status.used` by compare-and-swap before the object is stored, which makes the
//! count exact across replicas. kube-controller-manager lowers it again.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use apps_client::{Mirror, Source};
use apps_machinery::ApiError;
use apps_machinery::quantity::Quantity;
use k8s_openapi::api::core::v1::ResourceQuota;
use k8s_openapi::apimachinery::pkg::api::resource;
use kube::api::{Api, PostParams};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::host_error::{describe, has_code};
use crate::request::{Operation, Request};

/// Every lost race means that another create has won, so this is reached only under a flood.
const ATTEMPTS: usize = 100;

/// A quota that counts some of our kinds. Its numbers are always read from the host.
struct Counter {
    name: String,
    keys: Vec<String>,
}

impl Counter {
    fn new(quota: &Value, suffix: &str) -> Option<Self> {
        // Every scope selects pods or claims, so a scoped quota counts nothing else.
        let is_set = |list: &Value| list.as_array().is_some_and(|items| !items.is_empty());
        let scoped = is_set(&quota["spec"]["scopes"]) || is_set(&quota["spec"]["scopeSelector"]["matchExpressions"]);
        let limits = ["spec", "status"].into_iter().filter_map(|part| quota[part]["hard"].as_object()).flatten();
        let keys: Vec<_> = limits.map(|(key, _)| key).filter(|key| key.ends_with(suffix)).cloned().collect();
        let name = quota["metadata"]["name"].as_str()?.to_owned();
        (!scoped && !keys.is_empty()).then_some(Self { name, keys })
    }
}

pub(crate) struct Quotas {
    client: kube::Client,
    mirror: Mirror<Counter>,
    /// Creates in one namespace take turns, so that only replicas race.
    turns: [Mutex<()>; 32],
    hasher: RandomState,
}

impl Quotas {
    pub fn start(client: &kube::Client, group: &str) -> Self {
        let suffix = format!(".{group}");
        let mirror = Mirror::start(client, Source::all("v1", "ResourceQuota"), move |it| Counter::new(&it, &suffix));
        Self { client: client.clone(), mirror, turns: Default::default(), hasher: RandomState::new() }
    }

    pub fn is_loaded(&self) -> bool {
        self.mirror.is_loaded()
    }

    pub async fn admit(&self, request: &Request<'_>) -> Result<(), ApiError> {
        let mut counters = self.mirror.list(request.namespace);
        if request.operation != Operation::Create || request.subresource.is_some() || counters.is_empty() {
            return Ok(());
        }
        let key = format!("count/{}", request.resource.qualified_plural());
        counters.retain(|counter| counter.keys.contains(&key));
        if counters.is_empty() { Ok(()) } else { Box::pin(self.charge(request, &key, counters)).await }
    }

    async fn charge(&self, request: &Request<'_>, key: &str, mut counters: Vec<Arc<Counter>>) -> Result<(), ApiError> {
        let _turn = self.turns[self.hasher.hash_one(request.namespace) as usize % self.turns.len()].lock().await;
        let api = Api::<ResourceQuota>::namespaced(self.client.clone(), request.namespace);
        let unavailable = |error| ApiError::unavailable(format!("cannot charge the quota: {}", describe(&error)));
        for _ in 0..ATTEMPTS {
            // All are checked before any is charged.
            let mut raised = Vec::new();
            for counter in counters.drain(..) {
                if let Some(mut quota) = api.get_opt(&counter.name).await.map_err(unavailable)?
                    && raise(&mut quota, &counter.name, key).map_err(|why| request.forbidden(None, why))?
                {
                    raised.push((counter, quota));
                }
            }
            for (counter, quota) in raised.into_iter().filter(|_| !request.dry_run) {
                match api.replace_status(&counter.name, &PostParams::default(), &quota).await {
                    Err(error) if has_code(&error, 409) || has_code(&error, 404) => counters.push(counter),
                    written => drop(written.map_err(unavailable)?),
                }
            }
            if counters.is_empty() {
                return Ok(());
            }
        }
        Err(ApiError::too_many_requests("too many creates are competing for the namespace's quota", 1))
    }
}

/// Counts one more. Returns false when the quota does not limit `key`.
fn raise(quota: &mut ResourceQuota, name: &str, key: &str) -> Result<bool, String> {
    let status = quota.status.get_or_insert_default();
    let Some(hard) = status.hard.as_ref().and_then(|hard| hard.get(key)) else { return Ok(false) };
    let unknown = || format!("status unknown for quota: {name}, resources: {key}");
    let used = status.used.as_mut().and_then(|used| used.get_mut(key)).ok_or_else(unknown)?;
    let number = |text: &resource::Quantity| text.0.parse::<Quantity>().map_err(|_| unknown());
    let next = number(used)? + Quantity::from(1);
    if next > number(hard)? {
        let (used, hard) = (&used.0, &hard.0);
        return Err(format!("exceeded quota: {name}, requested: {key}=1, used: {key}={used}, limited: {key}={hard}"));
    }
    used.0 = next.as_integer().ok_or_else(unknown)?.to_string();
    Ok(true)
}
