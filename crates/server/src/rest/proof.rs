//! Asking the host which cached objects are current. Its list of metadata shows that, and only for the others do we ask
//! for more.

use std::sync::Arc;

use apps_machinery::ApiError;

use super::recent::Question;
use super::selection::Selection;
use super::snapshot::Snapshot;
use super::turns::Need;
use super::{Call, token};
use crate::cache::{self, Entry};
use crate::host::{HostError, Part, Scope, Versions};

/// Under steady writes the cache is always a few objects behind, and that must not cost a list of them all.
const FETCH_SINGLY: usize = 16;
/// Stands in for the size of a release that the cache has not seen.
const USUAL_BYTES: usize = 4 << 10;

impl Call {
    /// The selected objects in `part` of the host's list now.
    pub(super) async fn prove(&self, selection: &Selection, part: &Part) -> Result<Snapshot, ApiError> {
        let versions = self.versions(selection, None, part).await.map_err(|error| self.retell(error, None, part))?;
        self.resolve(selection, None, part, &versions).await
    }

    /// As [`Self::prove`], for what other requests are likely to want too, now or later.
    pub(super) async fn prove_shared(
        &self,
        selection: &Selection,
        need: Need,
        part: &Part,
    ) -> Result<Snapshot, ApiError> {
        let (question, at) = (Question::new(selection, part), need.revision());
        let versions = self.server.turns.share(question.clone(), need, self.versions(selection, at, part)).await;
        let versions = versions.map_err(|error| self.retell(error, at, part))?;
        let snapshot = self.resolve(selection, at, part, &versions).await?;
        self.server.recent.keep(question, &snapshot).await;
        Ok(snapshot)
    }

    async fn versions(&self, selection: &Selection, at: Option<u64>, part: &Part) -> Result<Versions, HostError> {
        let expected = if self.host_has_snapshot() { self.expected(selection, part) } else { 0 };
        self.server.host.versions_in_slices(&selection.scope(), at, part, expected).await
    }

    fn retell(&self, error: HostError, at: Option<u64>, part: &Part) -> ApiError {
        match (error.code(), at) {
            (Some(400), _) if part.from.is_some() => token::invalid("the host cluster does not know it"),
            (Some(410), _) => ApiError::expired("The resourceVersion for the provided list is too old."),
            (Some(504), Some(asked)) => ApiError::too_large_resource_version(asked, self.server.cache.revision()),
            _ => error.retell(&self.kind, ""),
        }
    }

    /// The objects at these versions: from the cache, or else from the host.
    async fn resolve(
        &self,
        selection: &Selection,
        at: Option<u64>,
        part: &Part,
        versions: &Versions,
    ) -> Result<Snapshot, ApiError> {
        let (server, kind, scope) = (&self.server, &self.kind, selection.scope());
        let (objects, _) = server.cache.near(&kind.resource.kind, versions.end.revision);
        let (mut entries, mut stale, mut bytes_in_all, mut bytes_stale) = (Vec::new(), Vec::new(), 0, 0);
        for version in &versions.items {
            let cached = objects.get(&cache::key(&version.namespace, &version.name));
            let bytes = cached.map_or(USUAL_BYTES, |entry| entry.json().len());
            bytes_in_all += bytes;
            match cached.filter(|entry| version.is_of(entry.revision)) {
                Some(entry) => entries.push(entry.clone()),
                None => {
                    bytes_stale += bytes;
                    let (namespace, release_name) = (version.namespace.clone(), version.name.clone());
                    stale.push(Scope { namespace, release_name, ..scope.clone() });
                }
            }
        }

        let mut end = versions.end.clone();
        if stale.len() > FETCH_SINGLY || !self.add_singly(&stale, end.revision, bytes_stale, &mut entries).await? {
            let _memory = self.room_to_read(bytes_in_all).await?;
            entries.clear();
            let add = |release| entries.push(server.cache.entry(&release));
            end = server.host.list(&scope, at, part, add).await.map_err(|error| self.retell(error, at, part))?;
        }
        entries.retain(|entry| selection.matches(entry));
        entries.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(Snapshot { revision: end.revision, entries: entries.into(), next: end.next })
    }

    /// Whether the host is likely to continue a list from its cache. It takes a snapshot at each change to a release,
    /// and a compaction drops even the last.
    pub(super) fn host_has_snapshot(&self) -> bool {
        self.server.host.keeps_snapshots() && self.server.cache.has_changed_lately()
    }

    /// About how many objects a part has, if they are many and the cache can tell.
    fn expected(&self, selection: &Selection, part: &Part) -> usize {
        let (_, objects) = self.server.cache.latest(&self.kind.resource.kind);
        if !selection.is_large(&objects, part) || (part.from.is_some() && part.limit.is_none()) {
            return 0;
        }
        selection.of(&objects).take(part.limit.unwrap_or(usize::MAX)).count()
    }

    /// The host's revision now, which must be at least `oldest`.
    pub(super) async fn host_revision(&self, oldest: u64) -> Result<u64, ApiError> {
        let (kind, label) = (self.kind.resource.kind.clone(), &self.kind.layout.kind_label);
        let nothing =
            Scope { kind, namespace: "default".into(), labels: vec![format!("!{label}")], ..Scope::default() };
        let versions = self.server.host.versions(&nothing, None, &Part::WHOLE).await;
        let revision = versions.map_err(|error| error.retell(&self.kind, ""))?.end.revision;
        if revision < oldest { Err(ApiError::too_large_resource_version(oldest, revision)) } else { Ok(revision) }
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
            if self.server.host.list(release, Some(revision), &Part::WHOLE, add).await.is_err() {
                return Ok(false);
            }
        }
        Ok(entries.len() == wanted)
    }
}
