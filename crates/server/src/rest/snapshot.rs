//! The objects that a list, a watch's initial events or a deletecollection covers, all at one revision, from the
//! cheapest source that is recent enough.

use std::sync::Arc;
use std::time::{Duration, Instant};

use apps_machinery::ApiError;

use super::Call;
use super::recent::Question;
use super::selection::Selection;
use super::turns::Need;
use crate::cache::Entry;
use crate::host::Part;

/// A host with no other writes tells its revision at once. A busy one takes up to 100 ms, and has moved on anyway.
const REVISION_WAIT: Duration = Duration::from_millis(5);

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
    /// The host's token for the releases that follow, unless these are the last.
    pub next: Option<String>,
}

impl Snapshot {
    pub fn after(&self, key: &str) -> &[Arc<Entry>] {
        &self.entries[self.entries.partition_point(|entry| *entry.key <= *key)..]
    }
}

impl Call {
    /// The selected objects in `part` of the host's list, or all of them where that is no more work.
    pub(super) async fn snapshot(
        &self,
        selection: &Selection,
        freshness: Freshness,
        part: &Part,
    ) -> Result<Snapshot, ApiError> {
        let (have, objects) = self.server.cache.latest(&self.kind.resource.kind);
        let oldest = match freshness {
            Freshness::Exact(revision) => return self.snapshot_at(selection, revision, part).await,
            Freshness::NotOlderThan(oldest) if oldest <= have => return Ok(selection.snapshot(have, &objects)),
            Freshness::NotOlderThan(oldest) => oldest,
            Freshness::Consistent => 0,
        };
        let snapshot = match selection.is_large(&objects, part) {
            true => self.large_snapshot(selection, part).await?,
            false => self.prove(selection, part).await?,
        };
        if snapshot.revision < oldest {
            return Err(ApiError::too_large_resource_version(oldest, snapshot.revision));
        }
        Ok(snapshot)
    }

    async fn snapshot_at(&self, selection: &Selection, revision: u64, part: &Part) -> Result<Snapshot, ApiError> {
        match self.known(selection, revision, part).await {
            Some(known) => Ok(known),
            None => self.prove_shared(selection, Need::At(revision), part).await,
        }
    }

    async fn large_snapshot(&self, selection: &Selection, part: &Part) -> Result<Snapshot, ApiError> {
        let arrived = Instant::now();
        // It outlives the wait, since to drop a request under way is to close its connection.
        let mut now = std::pin::pin!(self.host_revision(0));
        if let Ok(revision) = tokio::time::timeout(REVISION_WAIT, &mut now).await
            && let Some(known) = self.known(selection, revision?, part).await
        {
            return Ok(known);
        }
        self.prove_shared(selection, Need::AskedAfter(arrived), part).await
    }

    /// The snapshot at a revision, if we have it without asking the host.
    async fn known(&self, selection: &Selection, revision: u64, part: &Part) -> Option<Snapshot> {
        let (recent, whole) = (&self.server.recent, Question::new(selection, &Part::WHOLE));
        for question in [whole.clone(), Question::new(selection, part)] {
            if let Some(snapshot) = recent.get(question, revision).await {
                return Some(snapshot);
            }
        }
        let (objects, true) = self.server.cache.near(&self.kind.resource.kind, revision) else { return None };
        let snapshot = selection.snapshot(revision, &objects);
        recent.keep(whole, &snapshot).await;
        Some(snapshot)
    }
}
