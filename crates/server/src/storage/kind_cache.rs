//! The releases of one kind, and their recent history.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use imbl::OrdMap;
use tokio::sync::watch;

use super::entry::{Entry, Key};

/// A client that reconnects within this time resumes without a new list. It is the host's own compaction interval.
const KEEP_FOR: Duration = Duration::from_secs(300);
/// Kept whatever their age, as kube-apiserver's watch cache does.
const KEEP_OLD: usize = 100;

const MAX_CHANGES: usize = 20_000;

/// Cloning it is a snapshot, and costs nothing.
pub type Objects = OrdMap<Key, Arc<Entry>>;

/// What happened to one release at one revision.
pub struct Change {
    pub revision: u64,
    pub before: Option<Arc<Entry>>,
    pub after: Option<Arc<Entry>>,
    at: Instant,
}

impl Change {
    fn weight(&self) -> usize {
        self.before.as_ref().map_or(0, |entry| entry.weight())
    }
}

#[derive(Default)]
pub struct KindCache {
    pub objects: Objects,
    history: VecDeque<Arc<Change>>,
    /// Of the versions that only the history still holds.
    pub weight: usize,
    /// Every change after this revision is in the history.
    pub floor: u64,
    /// Wakes the watchers, which then read the history at their own pace. So none can hold up another.
    pub changed: watch::Sender<()>,
}

impl KindCache {
    pub fn starting_at(floor: u64) -> Self {
        Self { floor, ..Self::default() }
    }

    /// Starts over from a list.
    pub fn reset(&mut self, objects: Objects, revision: u64) {
        *self = Self { objects, floor: revision, changed: self.changed.clone(), ..Self::default() };
        self.changed.send_replace(());
    }

    /// Stores a new version of a release, or removes it. Returns the one before.
    pub fn record(&mut self, key: &Key, revision: u64, after: Option<Arc<Entry>>) -> Option<Arc<Entry>> {
        let before = match &after {
            Some(entry) => self.objects.insert(key.clone(), entry.clone()),
            None => self.objects.remove(key),
        };
        let change = Change { revision, before: before.clone(), after, at: Instant::now() };
        self.weight += change.weight();
        self.history.push_back(Arc::new(change));
        self.trim();
        self.changed.send_replace(());
        before
    }

    pub fn trim(&mut self) {
        let too_old = |history: &VecDeque<Arc<Change>>| history.len() > KEEP_OLD && history[0].at.elapsed() > KEEP_FOR;
        while self.history.len() > MAX_CHANGES || too_old(&self.history) {
            self.forget_oldest();
        }
    }

    pub fn forget_oldest(&mut self) {
        if let Some(oldest) = self.history.pop_front() {
            (self.floor, self.weight) = (oldest.revision, self.weight - oldest.weight());
        }
    }

    /// The changes after a revision, oldest first, unless some of them are no longer kept.
    pub fn since(&self, revision: u64) -> Option<impl DoubleEndedIterator<Item = &Arc<Change>>> {
        let first = self.history.partition_point(|change| change.revision <= revision);
        (revision >= self.floor).then(|| self.history.range(first..))
    }

    /// The objects with every change after a revision undone.
    pub fn rewound(&self, revision: u64) -> Option<Objects> {
        let mut objects = self.objects.clone();
        for change in self.since(revision)?.rev() {
            match (&change.before, &change.after) {
                (Some(before), _) => objects.insert(before.key.clone(), before.clone()),
                (None, after) => after.as_ref().and_then(|after| objects.remove(&after.key)),
            };
        }
        Some(objects)
    }
}
