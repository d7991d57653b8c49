//! Recent snapshots, for the later pages of a list, and for a list that comes before the host has moved on. They only
//! save work: any replica can get any of them again, from its history or from the host's.

use std::time::Duration;

use super::selection::Selection;
use super::snapshot::Snapshot;
use crate::host::Part;

const ROOM_KIB: usize = 128 << 10;

/// What a snapshot answers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Question {
    selection: String,
    part: Part,
}

impl Question {
    pub fn new(selection: &Selection, part: &Part) -> Self {
        Self { selection: selection.identity(), part: part.clone() }
    }
}

/// By question and revision.
pub struct Recent(moka::future::Cache<(Question, u64), Snapshot>);

impl Default for Recent {
    fn default() -> Self {
        // A snapshot keeps its versions alive after the cache has let go of them. As a rule it has not, so the largest
        // counts as only an eighth of the room, and all the parts of one long list fit.
        let kibibytes = |(question, _): &(Question, u64), snapshot: &Snapshot| {
            let asked = question.selection.len() + question.part.from.as_ref().map_or(0, String::len);
            let bytes = asked + snapshot.entries.iter().map(|entry| entry.weight()).sum::<usize>();
            (1 + bytes / 1024).min(ROOM_KIB / 8) as u32
        };
        let cache = moka::future::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self(cache.weigher(kibibytes).max_capacity(ROOM_KIB as u64).time_to_idle(Duration::from_secs(20)).build())
    }
}

impl Recent {
    pub(super) async fn get(&self, question: Question, revision: u64) -> Option<Snapshot> {
        self.0.get(&(question, revision)).await
    }

    pub(super) async fn keep(&self, question: Question, snapshot: &Snapshot) {
        self.0.entry((question, snapshot.revision)).or_insert_with(async { snapshot.clone() }).await;
        // Without this, what has expired would stay until many more lists have come.
        self.0.run_pending_tasks().await;
    }
}
