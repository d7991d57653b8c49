//! The objects that a list, a watch's initial events or a deletecollection covers, all at one revision.

use std::sync::Arc;
use std::time::Duration;

use apps_machinery::ApiError;

use super::Call;
use super::selection::Selection;
use crate::cache::{self, Entry};
use crate::host::{HostError, Scope};

/// Under steady writes the cache is always a few objects behind, and that must not cost a list of them all.
const FETCH_SINGLY: usize = 16;
/// Stands in for the size of a release that the cache has not seen.
const USUAL_BYTES: usize = 4 << 10;

/// From this many objects on, proving them current costs the host much more than telling its revision.
const LARGE: usize = 250;
/// A host with no other writes tells its revision at once. A busy one takes up to 100 ms, and has moved on anyway.
const REVISION_WAIT: Duration = Duration::from_millis(5);
/// A client that asks for larger pages reads them all, as a rule.
const SMALL_PAGE: usize = 101;

/// How recent a snapshot has to be.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// It has every write that finished before the request, through any replica or on the release itself.
    Consistent,
    NotOlderThan(u64),
    Exact(u64),
}

#[derive(Clone)]
pub struct Snapshot {
    pub revision: u64,
    /// In the order of their keys.
    pub entries: Arc<[Arc<Entry>]>,
}

impl Call {
    /// One that is longer than a `page` is kept for the pages to come.
    pub(super) async fn snapshot(
        &self,
        selection: &Selection,
        freshness: Freshness,
        page: Option<usize>,
    ) -> Result<Snapshot, ApiError> {
        let (kind, recent) = (&self.kind, &self.server.recent);
        let (oldest, at) = match freshness {
            Freshness::Consistent => (None, None),
            Freshness::NotOlderThan(oldest) => (Some(oldest), None),
            Freshness::Exact(revision) => (None, Some(revision)),
        };
        let (have, objects) = self.server.cache.latest(&kind.resource.kind);
        if oldest.is_some_and(|oldest| oldest <= have) {
            return Ok(Snapshot { revision: have, entries: selection.of(kind, &objects) });
        }
        let large = at.is_none() && objects.len() >= LARGE && selection.of(kind, &objects).len() >= LARGE;
        // It outlives the wait, since to drop a request under way is to close its connection.
        let mut now = std::pin::pin!(self.host_revision(0));
        let revision = match large {
            true => tokio::time::timeout(REVISION_WAIT, &mut now).await.ok().transpose()?,
            false => at,
        };
        let known = match revision {
            Some(revision) => self.known(selection, revision).await,
            None => None,
        };
        let snapshot = match known {
            Some(snapshot) => snapshot,
            None => self.ask_host(selection, at).await?,
        };
        if large || page.is_some_and(|page| snapshot.entries.len() > page) {
            recent.keep(selection.identity(kind), &snapshot).await;
        }
        match oldest.filter(|oldest| *oldest > snapshot.revision) {
            Some(oldest) => Err(ApiError::too_large_resource_version(oldest, snapshot.revision)),
            None => Ok(snapshot),
        }
    }

    /// The snapshot at a revision, if we have it without asking the host.
    async fn known(&self, selection: &Selection, revision: u64) -> Option<Snapshot> {
        self.server.recent.get(selection.identity(&self.kind), revision).await.or_else(|| {
            let (objects, exact) = self.server.cache.near(&self.kind.resource.kind, revision);
            exact.then(|| Snapshot { revision, entries: selection.of(&self.kind, &objects) })
        })
    }

    /// A consistent snapshot of only the first `count` objects, and about how many follow them. Proving a few objects
    /// current is much cheaper than proving all. There is none when that would save little, or the cache lacks one of them.
    pub(super) async fn first(
        &self,
        selection: &Selection,
        count: usize,
    ) -> Result<Option<(Snapshot, usize)>, ApiError> {
        let (server, kind) = (&self.server, &self.kind);
        if count > SMALL_PAGE {
            return Ok(None);
        }
        let cached = selection.of(kind, &server.cache.latest(&kind.resource.kind).1).len();
        if cached < count * 10 {
            return Ok(None);
        }
        let scope = selection.scope(kind);
        let versions = server.host.versions(&scope, None, Some(count)).await.map_err(|error| error.retell(kind, ""))?;
        let (objects, _) = server.cache.near(&kind.resource.kind, versions.revision);
        let entries = versions.items.iter().map(|version| {
            let entry = objects.get(&cache::key(&version.namespace, &version.name))?;
            (version.is_of(entry.revision) && selection.matches(kind, entry)).then(|| entry.clone())
        });
        let entries = entries.collect::<Option<Arc<[_]>>>().filter(|entries| versions.is_cut && entries.len() == count);
        Ok(entries.map(|entries| (Snapshot { revision: versions.revision, entries }, cached - count)))
    }

    /// The host's revision now, which must be at least `oldest`.
    pub(super) async fn host_revision(&self, oldest: u64) -> Result<u64, ApiError> {
        let (kind, label) = (self.kind.resource.kind.clone(), &self.kind.layout.kind_label);
        let nothing =
            Scope { kind, namespace: "default".into(), labels: vec![format!("!{label}")], ..Scope::default() };
        let revision = self
            .server
            .host
            .versions(&nothing, None, None)
            .await
            .map_err(|error| error.retell(&self.kind, ""))?
            .revision;
        if revision < oldest { Err(ApiError::too_large_resource_version(oldest, revision)) } else { Ok(revision) }
    }

    /// The host's list of metadata shows which cached objects are current. Only for the others do we ask for more.
    async fn ask_host(&self, selection: &Selection, at: Option<u64>) -> Result<Snapshot, ApiError> {
        let (server, kind, scope) = (&self.server, &self.kind, selection.scope(&self.kind));
        let retell = |error: HostError| match (error.code(), at) {
            (Some(410), _) => ApiError::expired("The resourceVersion for the provided list is too old."),
            (Some(504), Some(asked)) => ApiError::too_large_resource_version(asked, server.cache.revision()),
            _ => error.retell(kind, ""),
        };
        let versions = server.host.versions(&scope, at, None).await.map_err(retell)?;
        let (objects, _) = server.cache.near(&kind.resource.kind, versions.revision);
        let (mut entries, mut stale, mut bytes_in_all, mut bytes_stale) = (Vec::new(), Vec::new(), 0, 0);
        for version in versions.items {
            let cached = objects.get(&cache::key(&version.namespace, &version.name));
            let bytes = cached.map_or(USUAL_BYTES, |entry| entry.json().len());
            bytes_in_all += bytes;
            match cached.filter(|entry| version.is_of(entry.revision)) {
                Some(entry) => entries.push(entry.clone()),
                None => {
                    bytes_stale += bytes;
                    stale.push(Scope { namespace: version.namespace, release_name: version.name, ..scope.clone() });
                }
            }
        }

        let mut revision = versions.revision;
        if stale.len() > FETCH_SINGLY || !self.add_singly(&stale, revision, bytes_stale, &mut entries).await? {
            let _memory = self.room_to_read(bytes_in_all).await?;
            entries.clear();
            let add = |release| entries.push(server.cache.entry(&release));
            revision = server.host.list(&scope, at, add).await.map_err(retell)?;
        }
        entries.retain(|entry| selection.matches(kind, entry));
        entries.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(Snapshot { revision, entries: entries.into() })
    }

    /// Adds releases as they were at a revision. Returns whether it got them all, which a compaction can prevent.
    async fn add_singly(
        &self,
        releases: &[Scope],
        revision: u64,
        bytes: usize,
        entries: &mut Vec<Arc<Entry>>,
    ) -> Result<bool, ApiError> {
        let _memory = self.room_to_read(bytes).await?;
        let wanted = entries.len() + releases.len();
        for release in releases {
            let add = |release| entries.push(self.server.cache.entry(&release));
            if self.server.host.list(release, Some(revision), add).await.is_err() {
                return Ok(false);
            }
        }
        Ok(entries.len() == wanted)
    }
}
