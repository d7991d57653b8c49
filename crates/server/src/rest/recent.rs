//! Recent snapshots, for the later pages of a list, and for a list that comes before the host has moved on. They only
//! save work: any replica can get any of them again, from its history or from the host's.

use std::time::Duration;

use super::snapshot::Snapshot;

const ROOM_KIB: usize = 128 << 10;

/// By selection and revision.
pub struct Recent(moka::future::Cache<(String, u64), Snapshot>);

impl Default for Recent {
    fn default() -> Self {
        // A snapshot keeps its versions alive after the cache has let go of them. As a rule it has not, so the largest
        // still counts as a quarter of the room.
        let kibibytes = |(selection, _): &(String, u64), snapshot: &Snapshot| {
            let bytes = selection.len() + snapshot.entries.iter().map(|entry| entry.weight()).sum::<usize>();
            (1 + bytes / 1024).min(ROOM_KIB / 4) as u32
        };
        let cache = moka::future::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self(cache.weigher(kibibytes).max_capacity(ROOM_KIB as u64).time_to_idle(Duration::from_secs(20)).build())
    }
}

impl Recent {
    pub(super) async fn get(&self, selection: String, revision: u64) -> Option<Snapshot> {
        self.0.get(&(selection, revision)).await
    }

    pub(super) async fn keep(&self, selection: String, snapshot: &Snapshot) {
        self.0.entry((selection, snapshot.revision)).or_insert_with(async { snapshot.clone() }).await;
        // Without this, what has expired would stay until many more lists have come.
        self.0.run_pending_tasks().await;
    }
}
