//! Every release of our group, as the one watch of this replica has shown it.
//!
//! The cache is always the host's true state at its revision. That revision can trail the host's by half a minute even
//! when no release has changed, so only a revision at which a release was written is worth waiting for.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use apps_api::{Layout, Release};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{mpsc, watch};

use super::compressed::Compressors;
use super::entry::{Body, Entry, Key, key, names};
use super::kind_cache::{Change, KindCache, Objects};

/// The memory for past versions, of all kinds together.
const MAX_HISTORY_WEIGHT: usize = 32 << 20;
/// The memory for what was read last of large releases, and of versions that the watch has not brought.
const MAX_RECENT_WEIGHT: usize = 40 << 20;

pub struct Cache {
    layout: Layout,
    state: RwLock<State>,
    /// Follows the state's, for those who wait.
    reached: watch::Sender<u64>,
    recent: Mutex<Recent>,
    /// By kind.
    compressors: Mutex<HashMap<String, Arc<Compressors>>>,
}

#[derive(Default)]
struct State {
    /// Zero until the first list.
    revision: u64,
    /// The revision of the latest list.
    listed_at: u64,
    /// By the kind in the identity labels, whether or not it has a definition.
    kinds: HashMap<String, KindCache>,
    /// The bytes that each namespace stores.
    storage: HashMap<String, usize>,
    /// The oldest version of a release that the host has shown to a request and not yet to the watch.
    awaited: Option<(u64, Instant)>,
    listeners: Vec<mpsc::UnboundedSender<(String, Key)>>,
}

/// Keeps bodies alive, and lets the oldest go first.
#[derive(Default)]
struct Recent {
    kept: VecDeque<(Arc<Entry>, Arc<Body>)>,
    weight: usize,
}

/// The changes that a watcher has not seen.
pub struct Changes {
    pub changes: Vec<Arc<Change>>,
    /// The revision up to which they are complete.
    pub through: u64,
}

/// The history starts after the revision that was asked for, at this one.
#[derive(Debug, PartialEq)]
pub struct Expired(pub u64);

impl State {
    fn kind(&mut self, kind: &str) -> &mut KindCache {
        let floor = self.listed_at;
        self.kinds.entry(kind.to_owned()).or_insert_with(|| KindCache::starting_at(floor))
    }

    fn record(&mut self, kind: &str, key: &Key, revision: u64, after: Option<Arc<Entry>>) {
        let added = after.as_ref().map_or(0, |entry| entry.storage());
        let before = self.kind(kind).record(key, revision, after).inspect(|entry| entry.retire());
        let removed = before.map_or(0, |entry| entry.storage());
        self.account(kind, key, added, removed);
    }

    fn account(&mut self, kind: &str, key: &Key, added: usize, removed: usize) {
        let namespace = names(key).0;
        match self.storage.get(namespace).unwrap_or(&0) + added - removed {
            0 => self.storage.remove(namespace),
            bytes => self.storage.insert(namespace.to_owned(), bytes),
        };
        self.listeners.retain(|listener| listener.send((kind.to_owned(), key.clone())).is_ok());
    }
}

impl Cache {
    pub fn new(layout: Layout) -> Self {
        let (state, reached, recent, compressors) = Default::default();
        Self { layout, state, reached, recent, compressors }
    }

    pub fn is_loaded(&self) -> bool {
        self.revision() > 0
    }

    pub fn revision(&self) -> u64 {
        self.state.read().revision
    }

    /// Waits until the watch has brought the write of a release at this revision, and so all before it.
    pub async fn reach(&self, revision: u64) {
        drop(self.reached.subscribe().wait_for(|reached| *reached >= revision).await);
    }

    pub fn get(&self, kind: &str, key: &str) -> Option<Arc<Entry>> {
        self.state.read().kinds.get(kind)?.objects.get(key).cloned()
    }

    /// The bytes that a namespace stores.
    pub fn storage(&self, namespace: &str) -> usize {
        self.state.read().storage.get(namespace).copied().unwrap_or_default()
    }

    /// The entry and the body of a release that came from the host: the cache's own, already encoded, if it has them.
    pub(super) fn entry(&self, release: &Release) -> (Arc<Entry>, Arc<Body>) {
        let key = key(&release.metadata.namespace, &release.metadata.name);
        let cached = self.layout.kind_of(release).and_then(|kind| self.get(kind, &key));
        let Some(entry) = cached.filter(|entry| entry.revision == release.revision()) else {
            return self.encode(release);
        };
        let body = entry.body().unwrap_or_else(|| {
            let (_, body) = self.encode(release);
            self.keep(&entry, &body);
            body
        });
        (entry, body)
    }

    fn encode(&self, release: &Release) -> (Arc<Entry>, Arc<Body>) {
        let kind = self.layout.kind_of(release).unwrap_or_default().to_owned();
        let compressors = self.compressors.lock().entry(kind).or_default().clone();
        Entry::new(release, &self.layout, compressors)
    }

    /// Keeps an entry with its body for as long as there is room.
    pub(super) fn keep(&self, entry: &Arc<Entry>, body: &Arc<Body>) {
        let (mut recent, weight) = (self.recent.lock(), |entry: &Entry| 2 * entry.storage());
        entry.restore(body);
        recent.weight += weight(entry);
        recent.kept.push_back((entry.clone(), body.clone()));
        while recent.weight > MAX_RECENT_WEIGHT {
            recent.weight -= recent.kept.pop_front().map_or(0, |(oldest, _)| weight(&oldest));
        }
    }

    /// The entry for the cache to hold of a release that the host lists or sends as an event.
    pub(super) fn admit(&self, release: &Release) -> Arc<Entry> {
        let (entry, body) = self.encode(release);
        if entry.is_large() {
            self.keep(&entry, &body);
        }
        entry
    }

    /// A kind's objects now, and the revision that "now" is.
    pub fn latest(&self, kind: &str) -> (u64, Objects) {
        let state = self.state.read();
        (state.revision, state.kinds.get(kind).map(|cached| cached.objects.clone()).unwrap_or_default())
    }

    /// Every kind's objects now.
    pub fn all(&self) -> Vec<Objects> {
        self.state.read().kinds.values().map(|cached| cached.objects.clone()).collect()
    }

    /// A kind's objects at a revision, if the cache has been there and still has the history since.
    pub(super) fn at(&self, kind: &str, revision: u64) -> Option<Objects> {
        let state = self.state.read();
        let reached = (state.listed_at..=state.revision).contains(&revision);
        reached.then(|| state.kinds.get(kind).map_or(Some(Objects::new()), |cached| cached.rewound(revision)))?
    }

    /// Up to `most` of a kind's changes after a revision, which may be ahead of the cache.
    pub(super) fn since(&self, kind: &str, revision: u64, most: usize) -> Result<Changes, Expired> {
        let state = self.state.read();
        let Some(cached) = state.kinds.get(kind) else { return Err(Expired(state.listed_at)) };
        let changes: Vec<_> = cached.since(revision).ok_or(Expired(cached.floor))?.take(most).cloned().collect();
        let cut_at = changes.last().filter(|_| changes.len() == most).map(|last| last.revision);
        Ok(Changes { through: cut_at.unwrap_or(state.revision.max(revision)), changes })
    }

    /// Wakes whenever one of the kind's releases changes.
    pub(super) fn subscribe(&self, kind: &str) -> watch::Receiver<()> {
        self.state.write().kind(kind).changed.subscribe()
    }

    /// The kind and the key of every release that changes from now on, for a controller's queue.
    pub fn listen(&self) -> mpsc::UnboundedReceiver<(String, Key)> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.state.write().listeners.push(sender);
        receiver
    }

    /// Notes that the host has this version of a release, to measure how long the watch takes to bring it.
    pub(super) fn expect(&self, revision: u64) {
        let mut state = self.state.write();
        if revision > state.revision {
            state.awaited.get_or_insert_with(|| (revision, Instant::now()));
        }
    }

    pub fn lag(&self) -> Duration {
        self.state.read().awaited.map(|(_, since)| since.elapsed()).unwrap_or_default()
    }

    /// Starts over from a list.
    pub(super) fn reset(&self, mut listed: HashMap<String, Objects>, revision: u64) {
        let mut state = self.state.write();
        state.listed_at = revision;
        for kind in std::collections::BTreeSet::from_iter(state.kinds.keys().chain(listed.keys()).cloned()) {
            let (before, after) = (state.kind(&kind).objects.clone(), listed.remove(&kind).unwrap_or_default());
            before.values().for_each(|entry| state.account(&kind, &entry.key, 0, entry.storage()));
            after.values().for_each(|entry| state.account(&kind, &entry.key, entry.storage(), 0));
            state.kind(&kind).reset(after, revision);
        }
        self.advance(&mut state, revision);
    }

    /// Takes an event of the watch. `kind` is none for a release that is gone, or stores no object.
    pub(super) fn record(&self, release: &Release, kind: Option<&str>) {
        let (key, revision) = (key(&release.metadata.namespace, &release.metadata.name), release.revision());
        let entry = kind.map(|_| self.admit(release));

        let mut state = self.state.write();
        // An edit to the identity labels moves a release from one kind to another.
        if kind.is_none_or(|kind| !state.kind(kind).objects.contains_key(&key)) {
            let holder = state.kinds.iter().find(|(_, cached)| cached.objects.contains_key(&key));
            holder.map(|(kind, _)| kind.clone()).into_iter().for_each(|kind| state.record(&kind, &key, revision, None));
        }
        if let Some(kind) = kind {
            state.record(kind, &key, revision, entry);
        }
        // The kind that takes the most gives way, so that it cannot expire the watches of the others.
        while state.kinds.values().map(|cached| cached.weight).sum::<usize>() > MAX_HISTORY_WEIGHT {
            state.kinds.values_mut().max_by_key(|cached| cached.weight).into_iter().for_each(KindCache::forget_oldest);
        }
        self.advance(&mut state, revision);
    }

    pub(super) fn bookmark(&self, revision: u64) {
        let mut state = self.state.write();
        state.kinds.values_mut().for_each(KindCache::trim);
        let newest = state.revision.max(revision);
        self.advance(&mut state, newest);
    }

    fn advance(&self, state: &mut State, revision: u64) {
        state.revision = revision;
        state.awaited.take_if(|(awaited, _)| *awaited <= revision);
        self.reached.send_replace(revision);
    }
}

#[cfg(test)]
#[path = "cache_tests.rs"]
mod tests;
