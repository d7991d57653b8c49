//! Holds what clients saw against what etcd stored.

use std::collections::{BTreeMap, HashSet};

use crate::history::{Change, Effect, Event, History, Operation, Seen, State, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// An acknowledged write was not stored, or a later one undid it.
    LostWrite,
    /// A write was stored twice, or though it was refused, or an object was deleted that nobody asked to delete.
    UnaskedWrite,
    /// A consistent read missed something that a client had seen before it began.
    StaleRead,
    /// A read showed what was never stored, or a list is not the state at its resourceVersion.
    WrongRead,
    /// A 404 for an object that existed throughout the request.
    FalseNotFound,
    /// A watch went past a change without sending it.
    WatchGap,
    /// A watch sent a change again, out of order, or not as it was stored.
    WatchRepeat,
}

/// Every violation, with what shows it.
pub fn check(history: &History) -> Vec<(Violation, String)> {
    let checker = Checker::new(history);
    let of_operations = history.operations.iter().filter_map(|operation| {
        let violation = checker.judge(operation).err()?;
        Some((violation, format!("{operation:?}, with revisions {:?} possible", checker.window(operation))))
    });
    checker.judge_storage(history).into_iter().chain(of_operations).collect()
}

struct Checker<'a> {
    stored: &'a [Change],
    by_name: BTreeMap<&'a str, Vec<&'a Change>>,
    /// The number of every write that was stored.
    written: HashSet<u64>,
    /// By tick: the highest revision that any client had seen by then.
    floors: BTreeMap<u64, u64>,
    /// By tick: the lowest revision of the writes that began then or later.
    ceilings: BTreeMap<u64, u64>,
}

fn ensure(holds: bool, violation: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation) }
}

impl<'a> Checker<'a> {
    fn new(history: &'a History) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for change in &history.stored {
            by_name.entry(change.name.as_str()).or_default().push(change);
        }
        let written = history.stored.iter().filter_map(Change::version).flat_map(|version| version.log).collect();
        let mut checker =
            Self { stored: &history.stored, by_name, written, floors: BTreeMap::new(), ceilings: BTreeMap::new() };
        for operation in &history.operations {
            let shown = match &operation.seen {
                Seen::Wrote { version, .. } => {
                    checker.ceilings.insert(operation.start, version.revision);
                    Some(version.revision)
                }
                Seen::Got { version, .. } => Some(version.revision),
                Seen::Listed { revision, .. } => Some(*revision),
                Seen::Deleted { name, revision, acknowledged: true } => {
                    checker.after(name, *revision).first().map(|change| change.revision)
                }
                _ => None,
            };
            checker.floors.extend(shown.map(|revision| (operation.end, revision)));
        }
        let (mut highest, mut lowest) = (0, u64::MAX);
        for floor in checker.floors.values_mut() {
            highest = highest.max(*floor);
            *floor = highest;
        }
        for ceiling in checker.ceilings.values_mut().rev() {
            lowest = lowest.min(*ceiling);
            *ceiling = lowest;
        }
        checker
    }

    /// The revisions that the host can have been at during an operation.
    fn window(&self, operation: &Operation) -> std::ops::Range<u64> {
        let floor = self.floors.range(..operation.start).next_back().map_or(0, |(_, floor)| *floor);
        floor..self.ceilings.range(operation.end..).next().map_or(u64::MAX, |(_, ceiling)| *ceiling)
    }

    /// An object's changes up to a revision, and after it.
    fn split(&self, name: &str, revision: u64) -> (&[&Change], &[&Change]) {
        let changes = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
        changes.split_at(changes.partition_point(|change| change.revision <= revision))
    }

    fn after(&self, name: &str, revision: u64) -> &[&Change] {
        self.split(name, revision).1
    }

    fn version_at(&self, name: &str, revision: u64) -> Option<Version> {
        self.split(name, revision).0.last()?.version()
    }

    fn state_at(&self, revision: u64) -> State {
        self.by_name.keys().filter_map(|name| Some((name.to_string(), self.version_at(name, revision)?))).collect()
    }

    fn all_after(&self, revision: u64) -> &[Change] {
        &self.stored[self.stored.partition_point(|change| change.revision <= revision)..]
    }

    fn judge(&self, operation: &Operation) -> Result<(), Violation> {
        let window = self.window(operation);
        let is_current = |next: Option<&Change>| next.is_none_or(|next| next.revision > window.start);
        let is_stored = |name, version: &Version| self.version_at(name, version.revision).as_ref() == Some(version);
        match &operation.seen {
            Seen::Wrote { name, number, version } => {
                ensure(is_stored(name, version) && version.log.last() == Some(number), Violation::LostWrite)
            }
            Seen::Refused { number } => ensure(!self.written.contains(number), Violation::UnaskedWrite),
            Seen::Deleted { name, revision, acknowledged } => {
                let is_gone = self.after(name, *revision).first().is_some_and(|next| next.effect == Effect::Deleted);
                ensure(is_gone || !acknowledged, Violation::LostWrite)
            }
            Seen::Got { name, version } => {
                ensure(is_stored(name, version), Violation::WrongRead)?;
                ensure(is_current(self.after(name, version.revision).first().copied()), Violation::StaleRead)
            }
            Seen::NotFound { name } => {
                let mut during = self.after(name, window.start).iter().take_while(|next| next.revision < window.end);
                let was_absent = self.version_at(name, window.start).is_none()
                    || during.any(|change| change.effect == Effect::Deleted);
                ensure(was_absent && !name.is_empty(), Violation::FalseNotFound)
            }
            Seen::Listed { revision, items } => {
                ensure(*items == Vec::from_iter(self.state_at(*revision)), Violation::WrongRead)?;
                ensure(is_current(self.all_after(*revision).first()), Violation::StaleRead)
            }
            Seen::Watched { from, events } => self.judge_watch(*from, events),
        }
    }

    /// A watch may end at any point, with a 410 or without. Until then it is the stored history, change for change.
    fn judge_watch(&self, mut cursor: u64, events: &[Event]) -> Result<(), Violation> {
        for event in events {
            let due = self.all_after(cursor).first();
            cursor = match event {
                Event::Bookmark(revision) => {
                    // The client resumes from a bookmark, so one that goes back brings changes again.
                    ensure(*revision >= cursor, Violation::WatchRepeat)?;
                    ensure(due.is_none_or(|due| due.revision > *revision), Violation::WatchGap)?;
                    *revision
                }
                Event::Change(change) => {
                    ensure(due.is_none_or(|due| due.revision >= change.revision), Violation::WatchGap)?;
                    ensure(due == Some(change), Violation::WatchRepeat)?;
                    change.revision
                }
            };
        }
        Ok(())
    }

    /// Each version keeps the writes of the one before, no write is stored twice, and each deletion was asked for.
    fn judge_storage(&self, history: &History) -> Vec<(Violation, String)> {
        let deletes = history.operations.iter().filter_map(|operation| match &operation.seen {
            Seen::Deleted { name, revision, .. } => Some((name.as_str(), *revision)),
            _ => None,
        });
        let (deletes, mut numbers) = (deletes.collect::<HashSet<_>>(), HashSet::new());
        let mut judge = |change: &Change| {
            let before = self.version_at(&change.name, change.revision - 1);
            let Some(after) = change.version() else {
                let asked = before.is_some_and(|before| deletes.contains(&(change.name.as_str(), before.revision)));
                return ensure(asked, Violation::UnaskedWrite);
            };
            let before = before.map(|before| before.log).unwrap_or_default();
            let added = after.log.strip_prefix(before.as_slice()).ok_or(Violation::LostWrite)?;
            ensure(added.iter().all(|number| numbers.insert(*number)), Violation::UnaskedWrite)
        };
        self.stored.iter().filter_map(|change| Some((judge(change).err()?, format!("{change:?}")))).collect()
    }
}
