//! Reading one object.

use std::sync::Arc;

use apps_api::Kind;
use apps_client::HostError;
use apps_machinery::{ApiError, names};

use super::entry::{self, Body, Entry, Version};
use super::{ObjectKey, Store};
use crate::host::{Scope, is_not_found, translate};
use crate::limits::Flow;

/// A release, and its resourceVersion.
pub(super) type Found = (u64, Arc<Body>);

impl Store {
    /// From the cache when that has reached `oldest`. That an object does not exist is only ever the host's word.
    pub async fn get(
        &self,
        kind: &Kind,
        key: ObjectKey<'_>,
        oldest: Option<u64>,
        flow: &Flow,
    ) -> Result<Arc<Body>, ApiError> {
        let is_recent = oldest.is_some_and(|oldest| oldest <= self.cache.revision());
        let cached = self.cached(kind, key);
        if let Some(body) = cached.as_ref().filter(|_| is_recent).and_then(|entry| entry.body()) {
            return Ok(body);
        }
        let _memory = flow.memory_to_read(cached.map_or(0, |entry| entry.size)).await?;
        let found = self.fetch(kind, key).await?;
        if let Some(oldest) = oldest.filter(|oldest| !is_recent && found.as_ref().is_none_or(|found| found.0 < *oldest))
        {
            self.current_revision(kind, oldest, flow).await?;
        }
        found.map(|(_, body)| body).ok_or_else(|| ApiError::not_found(&kind.resource, key.name))
    }

    /// The release of a version that a list or a watch has named: from memory, or else from the host.
    pub async fn load(&self, kind: &Kind, version: &Version) -> Result<Arc<Body>, ApiError> {
        match version.entry.upgrade().and_then(|entry| entry.body()) {
            Some(body) => Ok(body),
            None => Box::pin(self.load_from_host(kind, version)).await,
        }
    }

    /// About how much memory it takes to parse the object.
    pub fn parse_weight(&self, kind: &Kind, key: ObjectKey<'_>) -> usize {
        self.cached(kind, key).map_or(0, |entry| entry.parse_weight)
    }

    pub fn cached(&self, kind: &Kind, key: ObjectKey<'_>) -> Option<Arc<Entry>> {
        self.cache.get(&kind.resource.kind, &entry::key(key.namespace, &kind.release_name(key.name)))
    }

    pub(super) fn cached_body(&self, kind: &Kind, key: ObjectKey<'_>) -> Option<Found> {
        self.cached(kind, key).and_then(|entry| Some((entry.revision, entry.body()?)))
    }

    /// The object's release as the host has it now. Another kind's release of that name is as good as none.
    pub(super) async fn fetch(&self, kind: &Kind, key: ObjectKey<'_>) -> Result<Option<Found>, ApiError> {
        let (namespace, release_name) = (key.namespace, kind.release_name(key.name));
        if !names::dns1123_subdomain(&release_name).is_empty() || !names::dns1123_label(namespace).is_empty() {
            return Ok(None);
        }
        let ask = async {
            if self.cached_body(kind, key).is_some() {
                let revision = self.releases.version(namespace, &release_name).await?;
                if let Some(found) = self.cached_body(kind, key).filter(|found| found.0 == revision) {
                    return Ok(Some(found));
                }
            }
            let release = self.releases.get(namespace, &release_name).await?;
            Ok::<_, HostError>(kind.owns(&release).then(|| (release.revision(), self.cache.entry(&release).1)))
        };
        ask.await.or_else(|error| if is_not_found(&error) { Ok(None) } else { Err(translate(error, kind, key.name)) })
    }

    async fn load_from_host(&self, kind: &Kind, version: &Version) -> Result<Arc<Body>, ApiError> {
        let (namespace, name) = entry::names(&version.key);
        let refusal = |error| translate(error, kind, "");
        // As a rule it is still current, and that needs no history, which the host may have compacted.
        let mut found = match self.releases.get(namespace, name).await {
            Err(error) if !is_not_found(&error) => return Err(refusal(error)),
            current => current.ok().filter(|release| release.revision() == version.revision),
        };
        if found.is_none() {
            let scope = Scope { namespace: namespace.into(), release_name: name.into(), ..Scope::default() };
            let listed = self.releases.list(&scope, Some(version.current_at), |release| found = Some(release));
            listed.await.map_err(refusal)?;
        }
        let release = found.filter(|release| release.revision() == version.revision);
        let release =
            release.ok_or_else(|| ApiError::expired(format!("too old resource version: {}", version.revision)))?;
        let (_, body) = self.cache.entry(&release);
        // Other watchers may want the same past version.
        if let Some(entry) = version.entry.upgrade().filter(|entry| entry.body().is_none()) {
            self.cache.keep(&entry, &body);
        }
        Ok(body)
    }
}
