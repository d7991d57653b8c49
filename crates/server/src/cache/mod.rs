//! Every release of our group, as the one watch of this replica has shown it.
//!
//! The cache is always the host's true state at its revision. That revision can trail the host's by a minute even when
//! no release has changed, so nothing ever waits for the cache to reach one.

mod entry;
mod reflector;
mod shelf;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use apps_api::{Layout, Release};
pub use entry::{Entry, Key, View, key, names};
use parking_lot::RwLock;
pub use reflector::follow_releases;
use shelf::Shelf;
pub use shelf::{Change, Objects};
use tokio::sync::watch;

/// The memory for past versions, of all kinds together.
const MAX_HISTORY_WEIGHT: usize = 32 << 20;

pub struct Cache {
    layout: Layout,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    /// Zero until the first list.
    revision: u64,
    /// The revision of the latest list.
    listed_at: u64,
    /// When the watch last brought a change.
    changed_at: Option<Instant>,
    /// By the kind in the identity labels, whether or not it has a definition.
    shelves: HashMap<String, Shelf>,
    /// The oldest version of a release that the host has shown to a request and not yet to the watch.
    awaited: Option<(u64, Instant)>,
}

/// The changes that a watcher has not seen.
pub struct Changes {
    pub changes: Vec<Arc<Change>>,
    /// The revision up to which they are complete.
    pub through: u64,
}

/// The history starts after the revision that was asked for, at this one.
#[derive(Debug)]
pub struct Expired(pub u64);

impl State {
    fn shelf(&mut self, kind: &str) -> &mut Shelf {
        let floor = self.listed_at;
        self.shelves.entry(kind.to_owned()).or_insert_with(|| {
            let mut shelf = Shelf::default();
            shelf.floor = floor;
            shelf
        })
    }

    fn advance(&mut self, revision: u64) {
        self.revision = revision;
        self.awaited.take_if(|(awaited, _)| *awaited <= revision);
    }
}

impl Cache {
    pub fn new(layout: Layout) -> Self {
        Self { layout, state: RwLock::default() }
    }

    pub fn is_loaded(&self) -> bool {
        self.revision() > 0
    }

    pub fn revision(&self) -> u64 {
        self.state.read().revision
    }

    pub fn get(&self, kind: &str, key: &str) -> Option<Arc<Entry>> {
        self.state.read().shelves.get(kind)?.objects.get(key).cloned()
    }

    /// The entry for a release that came from the host: the cache's own, already encoded, if it has that version.
    pub fn entry(&self, release: &Release) -> Arc<Entry> {
        let key = key(&release.metadata.namespace, &release.metadata.name);
        let cached = self.layout.kind_of(release).and_then(|kind| self.get(kind, &key));
        cached.filter(|entry| entry.revision == release.revision()).unwrap_or_else(|| Entry::new(release, &self.layout))
    }

    /// A kind's objects now, and the revision that "now" is.
    pub fn latest(&self, kind: &str) -> (u64, Objects) {
        let state = self.state.read();
        (state.revision, state.shelves.get(kind).map(|shelf| shelf.objects.clone()).unwrap_or_default())
    }

    /// A kind's objects as near to a revision as the cache has them, and whether that is exactly at it.
    pub fn near(&self, kind: &str, revision: u64) -> (Objects, bool) {
        let state = self.state.read();
        let reached = (state.listed_at..=state.revision).contains(&revision);
        match state.shelves.get(kind) {
            Some(shelf) => {
                shelf.rewound(revision).map_or_else(|| (shelf.objects.clone(), false), |past| (past, reached))
            }
            None => (Objects::new(), reached),
        }
    }

    /// Up to `most` of a kind's changes after a revision, which may be ahead of the cache.
    pub fn since(&self, kind: &str, revision: u64, most: usize) -> Result<Changes, Expired> {
        let state = self.state.read();
        let Some(shelf) = state.shelves.get(kind) else { return Err(Expired(state.listed_at)) };
        let changes: Vec<_> = shelf.since(revision).ok_or(Expired(shelf.floor))?.take(most).cloned().collect();
        let cut_at = changes.last().filter(|_| changes.len() == most).map(|last| last.revision);
        Ok(Changes { through: cut_at.unwrap_or(state.revision.max(revision)), changes })
    }

    /// Wakes whenever one of the kind's releases changes.
    pub fn subscribe(&self, kind: &str) -> watch::Receiver<()> {
        self.state.write().shelf(kind).changed.subscribe()
    }

    /// Notes that the host has this version of a release, to measure how long the watch takes to bring it.
    pub fn expect(&self, revision: u64) {
        let mut state = self.state.write();
        if revision > state.revision {
            state.awaited.get_or_insert_with(|| (revision, Instant::now()));
        }
    }

    /// Whether a release has changed so lately that the host has not compacted that revision, by its default.
    pub fn has_changed_lately(&self) -> bool {
        self.state.read().changed_at.is_some_and(|at| at.elapsed() < shelf::KEEP_FOR)
    }

    pub fn lag(&self) -> Duration {
        self.state.read().awaited.map(|(_, since)| since.elapsed()).unwrap_or_default()
    }

    fn reset(&self, mut kinds: HashMap<String, Objects>, revision: u64) {
        let mut state = self.state.write();
        state.listed_at = revision;
        for kind in kinds.keys() {
            state.shelf(kind);
        }
        for (kind, shelf) in &mut state.shelves {
            shelf.reset(kinds.remove(kind).unwrap_or_default(), revision);
        }
        state.advance(revision);
    }

    fn record(&self, release: &Release, exists: bool) {
        let (key, revision) = (key(&release.metadata.namespace, &release.metadata.name), release.revision());
        let kind = self.layout.kind_of(release).filter(|_| exists);
        let entry = kind.map(|_| Entry::new(release, &self.layout));

        let mut state = self.state.write();
        // An edit to the identity labels moves a release from one kind to another.
        if kind.is_none_or(|kind| !state.shelf(kind).objects.contains_key(&key)) {
            let holder = state.shelves.values_mut().find(|shelf| shelf.objects.contains_key(&key));
            holder.into_iter().for_each(|shelf| shelf.record(&key, revision, None));
        }
        if let Some(kind) = kind {
            state.shelf(kind).record(&key, revision, entry);
        }
        // The kind that takes the most gives way, so that it cannot expire the watches of the others.
        while state.shelves.values().map(|shelf| shelf.weight).sum::<usize>() > MAX_HISTORY_WEIGHT {
            state.shelves.values_mut().max_by_key(|shelf| shelf.weight).into_iter().for_each(Shelf::forget_oldest);
        }
        state.changed_at = Some(Instant::now());
        state.advance(revision);
    }

    fn bookmark(&self, revision: u64) {
        let mut state = self.state.write();
        state.shelves.values_mut().for_each(Shelf::trim);
        let newest = state.revision.max(revision);
        state.advance(newest);
    }
}
