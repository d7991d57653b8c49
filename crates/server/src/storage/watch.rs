//! Watching objects. Each watcher reads the cache's history at its own pace, from a cursor, so a slow one holds up nobody.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::ListOptions;
use tokio::sync::watch;

use super::Store;
use super::cache::{Changes, Expired};
use super::entry::Version;
use super::kind_cache::Change;
use super::selection::Selection;
use super::snapshot::Freshness;
use crate::limits::Flow;

const CHANGES_AT_ONCE: usize = 256;

pub struct Event {
    pub type_: EventType,
    pub version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventType {
    Added,
    Modified,
    /// At this revision. The version is the last one before it.
    Deleted(u64),
}

pub struct Watch {
    store: Arc<Store>,
    selection: Selection,
    /// Every change up to this revision has been handed out. It may be ahead of the cache.
    cursor: u64,
    changed: watch::Receiver<()>,
}

impl Store {
    /// The objects that the options want as initial events, and a watch from there on.
    pub async fn watch(
        self: &Arc<Self>,
        selection: Selection,
        options: &ListOptions,
        flow: &Flow,
    ) -> Result<(Vec<Version>, Watch), ApiError> {
        let (initial, cursor) = match options.resource_version {
            oldest if options.wants_initial_events() => {
                let freshness = oldest.map_or(Freshness::Consistent, Freshness::NotOlderThan);
                let snapshot = self.snapshot(&selection, freshness, flow).await?;
                let versions = selection.after(&snapshot.objects, "").map(|entry| entry.version(snapshot.revision));
                (versions.collect(), snapshot.revision)
            }
            None => (Vec::new(), self.current_revision(&selection.kind, 0, flow).await?),
            Some(0) => (Vec::new(), self.cache.revision()),
            Some(revision) => (Vec::new(), revision),
        };
        let changed = self.cache.subscribe(&selection.kind.resource.kind);
        Ok((initial, Watch { store: self.clone(), selection, cursor, changed }))
    }
}

impl Watch {
    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    /// The next events. None means that the watcher has all that the cache has.
    pub fn take_events(&mut self) -> Result<Vec<Event>, ApiError> {
        loop {
            let found = self.store.cache.since(&self.selection.kind.resource.kind, self.cursor, CHANGES_AT_ONCE);
            let Changes { changes, through } = found.map_err(|Expired(oldest)| {
                ApiError::expired(format!("too old resource version: {} ({oldest})", self.cursor))
            })?;
            self.cursor = through;
            let events = Vec::from_iter(changes.iter().filter_map(|change| event(&self.selection, change)));
            if !events.is_empty() || changes.len() < CHANGES_AT_ONCE {
                return Ok(events);
            }
        }
    }

    /// Waits until there may be more.
    pub async fn changed(&mut self) {
        self.changed.changed().await.expect("a kind's cache lives as long as the store");
    }
}

/// To a watcher with a selector, an object that enters it is added and one that leaves it is deleted.
fn event(selection: &Selection, change: &Change) -> Option<Event> {
    let [before, after] =
        [&change.before, &change.after].map(|entry| entry.as_ref().filter(|it| selection.matches(it)));
    let (type_, version) = match (before, after) {
        (None, Some(after)) => (EventType::Added, after.version(change.revision)),
        (Some(_), Some(after)) => (EventType::Modified, after.version(change.revision)),
        (Some(before), None) => (EventType::Deleted(change.revision), before.version(change.revision - 1)),
        (None, None) => return None,
    };
    Some(Event { type_, version })
}
