//! Reading an application's objects from the host, as they are now. Nothing here is served from a cache that could lag,
//! so it works on any replica.
//!
//! The server reads with wide rights for tenants who have few. So an object counts only if the release names it and it
//! has the release's marks, or if it descends from one that does.

mod events;
mod objects;
mod record;
mod tree;

use std::sync::Arc;
use std::time::Duration;

use apps_api::Release;
use apps_api::release::Manifest;
use apps_client::{HostError, Request};
use apps_health::{Expressions, Rules};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use tokio::sync::Semaphore;

pub use objects::{Found, parse};

const KINDS_TTL: Duration = Duration::from_secs(60);
/// In objects named.
const MANIFESTS_WEIGHT: u64 = 10_000;

pub struct Inspector {
    client: kube::Client,
    /// The applications' own.
    group: String,
    /// By version and kind.
    kinds: moka::future::Cache<(String, String), Served>,
    /// By the UID and resourceVersion of Helm's Secret.
    manifests: moka::future::Cache<String, Arc<Manifest>>,
    /// A record can unpack to 32 MiB.
    unpacking: Semaphore,
    rules: moka::future::Cache<(Vec<Expressions>, bool), Arc<Rules>>,
}

/// How the host serves a kind.
#[derive(Clone)]
pub struct Served {
    pub api_version: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl Inspector {
    pub fn new(client: kube::Client, group: &str) -> Self {
        let weigh = |_: &String, it: &Arc<Manifest>| (4 + it.objects.len() + it.hooks.len()) as u32;
        let manifests = moka::future::Cache::builder().weigher(weigh).max_capacity(MANIFESTS_WEIGHT);
        Self {
            client,
            group: group.to_owned(),
            kinds: moka::future::Cache::builder().max_capacity(1024).time_to_live(KINDS_TTL).build(),
            manifests: manifests.time_to_idle(KINDS_TTL).build(),
            unpacking: Semaphore::new(1),
            rules: moka::future::Cache::new(256),
        }
    }

    /// What a release's objects are judged by. Releases with the same settings share them.
    pub async fn rules(&self, release: &Release) -> Arc<Rules> {
        let settings = release.health_rules();
        self.rules.get_with_by_ref(&settings, async { Arc::new(Rules::new(&settings.0, settings.1)) }).await
    }

    /// That a kind is not served is never remembered: a chart may just have installed it.
    pub async fn served(&self, api_version: &str, kind: &str) -> Result<Option<Served>, HostError> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(served) = self.kinds.get(&key).await {
            return Ok(Some(served));
        }
        // These come from a chart or an ownerReference, and go into a path.
        let parts = Vec::from_iter(api_version.split('/'));
        if parts.len() > 2 || parts.iter().any(|part| !apps_machinery::names::dns1123_subdomain(part).is_empty()) {
            return Ok(None);
        }
        let mut found = self.discover(api_version, kind).await?;
        // The objects outlive the version in which they were installed.
        if let (None, [group, _]) = (&found, parts.as_slice()) {
            let group = absent_as_none(Request::get(format!("/apis/{group}")).json::<APIGroup>(&self.client).await)?;
            if let Some(preferred) = group.and_then(|group| group.preferred_version) {
                found = self.discover(&preferred.group_version, kind).await?;
            }
        }
        if let Some(served) = &found {
            self.kinds.insert(key, served.clone()).await;
        }
        Ok(found)
    }

    async fn discover(&self, api_version: &str, kind: &str) -> Result<Option<Served>, HostError> {
        let resource = apps_client::discover(&self.client, api_version, kind).await?;
        Ok(resource.map(|it| Served { api_version: api_version.into(), plural: it.name, is_namespaced: it.namespaced }))
    }
}

fn absent_as_none<T>(result: Result<T, HostError>) -> Result<Option<T>, HostError> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        result => result.map(Some),
    }
}

/// Whether the host will not let us read a kind, as when the server's role has been narrowed.
fn is_unreadable(error: &HostError) -> bool {
    matches!(error.code(), Some(403 | 405))
}
