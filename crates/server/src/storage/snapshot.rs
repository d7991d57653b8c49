//! The objects that a list, a watch's initial events or a deletecollection covers, all at one revision.

use apps_api::Kind;
use apps_client::HostError;
use apps_machinery::ApiError;

use super::Store;
use super::entry::key;
use super::kind_cache::Objects;
use super::selection::Selection;
use crate::host::{Scope, translate};
use crate::limits::Flow;

/// Under steady writes the cache is always a few objects behind, and that must not cost a list of them all.
const FETCH_SINGLY: usize = 16;
/// From this many objects on, the host's list of metadata takes longer than the wait for a barrier.
const LARGE: usize = 250;

/// How recent a snapshot has to be.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// It has every write that finished before the request, through any replica or on the release itself.
    Consistent,
    NotOlderThan(u64),
    Exact(u64),
}

/// At least the selected objects of one revision.
pub struct Snapshot {
    pub revision: u64,
    /// An earlier revision of the cache at which they were the same, which spares later pages the host's list.
    pub same_as: Option<u64>,
    pub objects: Objects,
}

impl Store {
    pub(super) async fn snapshot(
        &self,
        selection: &Selection,
        freshness: Freshness,
        flow: &Flow,
    ) -> Result<Snapshot, ApiError> {
        let kind = &selection.kind.resource.kind;
        let (oldest, exact) = match freshness {
            Freshness::Consistent => (None, None),
            Freshness::NotOlderThan(oldest) => (Some(oldest), None),
            Freshness::Exact(revision) => (Some(revision), Some(revision)),
        };
        let (have, objects) = self.cache.latest(kind);
        let is_recent = oldest.is_some_and(|oldest| oldest <= have)
            || self.pass_barrier(flow, selection.candidates(&objects, "").nth(LARGE).is_some()).await;
        drop(objects);
        let cached = match exact {
            Some(revision) => self.cache.at(kind, revision).map(|objects| (revision, objects)),
            None => is_recent.then(|| self.cache.latest(kind)),
        };
        let snapshot = match cached {
            Some((revision, objects)) => Snapshot { revision, same_as: None, objects },
            None => self.checked_by_host(selection, exact, flow).await?,
        };
        match oldest.filter(|oldest| *oldest > snapshot.revision) {
            Some(oldest) => Err(ApiError::too_large_resource_version(oldest, snapshot.revision)),
            None => Ok(snapshot),
        }
    }

    /// A revision that has every write that finished before this call, and is at least `oldest`.
    pub(super) async fn current_revision(&self, kind: &Kind, oldest: u64, flow: &Flow) -> Result<u64, ApiError> {
        let revision = if self.pass_barrier(flow, false).await {
            self.cache.revision()
        } else {
            let labels = vec![format!("!{}", kind.layout.kind_label)];
            let nothing = Scope { namespace: "default".into(), labels, ..Scope::default() };
            self.releases.versions(&nothing, None).await.map_err(|error| translate(error, kind, ""))?.revision
        };
        if revision < oldest { Err(ApiError::too_large_resource_version(oldest, revision)) } else { Ok(revision) }
    }

    /// The host's list of metadata shows which cached objects are current, and only for the others do we ask for more.
    async fn checked_by_host(&self, selection: &Selection, at: Option<u64>, flow: &Flow) -> Result<Snapshot, ApiError> {
        let (kind, scope) = (&selection.kind.resource.kind, selection.scope());
        let refusal = |error: HostError| match (error.code(), at) {
            (Some(410), _) => ApiError::expired("The resourceVersion for the provided list is too old."),
            (Some(504), Some(asked)) => ApiError::too_large_resource_version(asked, self.cache.revision()),
            _ => translate(error, &selection.kind, ""),
        };
        let versions = self.releases.versions(&scope, at).await.map_err(refusal)?;
        let revision = versions.revision;
        let (cached_at, cached) =
            self.cache.at(kind, revision).map_or_else(|| self.cache.latest(kind), |it| (revision, it));
        let (mut objects, mut stale) = (Objects::new(), Vec::new());
        for version in versions.items {
            match cached.get(&key(&version.namespace, &version.name)).filter(|entry| version.is_of(entry.revision)) {
                Some(entry) => drop(objects.insert(entry.key.clone(), entry.clone())),
                None => stale.push(Scope { namespace: version.namespace, release_name: version.name, ..scope.clone() }),
            }
        }
        if stale.is_empty() {
            let is_same = selection.after(&objects, "").count() == selection.after(&cached, "").count();
            return Ok(Snapshot { revision, same_as: (is_same && cached_at < revision).then_some(cached_at), objects });
        }

        let bytes = if stale.len() > FETCH_SINGLY { usize::MAX } else { 0 };
        let _memory = flow.memory_to_read(bytes).await?;
        let add = |objects: &mut Objects, release| {
            let (entry, body) = self.cache.entry(&release);
            if cached.get(&entry.key).is_none_or(|known| known.revision != entry.revision) {
                self.cache.keep(&entry, &body);
            }
            objects.insert(entry.key.clone(), entry);
        };
        let wanted = objects.len() + stale.len();
        for release in stale.iter().filter(|_| stale.len() <= FETCH_SINGLY) {
            // A compaction can prevent it.
            if self.releases.list(release, Some(revision), |release| add(&mut objects, release)).await.is_err() {
                break;
            }
        }
        if objects.len() == wanted {
            return Ok(Snapshot { revision, same_as: None, objects });
        }
        objects.clear();
        let revision = self.releases.list(&scope, at, |release| add(&mut objects, release)).await.map_err(refusal)?;
        Ok(Snapshot { revision, same_as: None, objects })
    }
}
