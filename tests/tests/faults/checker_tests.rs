//! The checker passes a sound history, and catches each violation when it is put into that history.

use crate::checker::Violation::{self, *};
use crate::checker::check;
use crate::history::{Change, Effect, Event, History, Operation, Seen, Version};

fn version(revision: u64, log: &[u64]) -> Version {
    Version { revision, log: log.into() }
}

fn at(start: u64, end: u64, seen: Seen) -> Operation {
    Operation { route: "test", start, end, seen }
}

/// `a` is created at revision 10, changed at 20 and deleted at 40. `b` is created at 30. Each write takes the ten
/// ticks from ten times its revision.
fn sound() -> History {
    let change = |revision, name: &str, effect| Change { revision, name: name.into(), effect };
    let wrote = |name: &str, revision, log: &[u64]| {
        let seen = Seen::Wrote { name: name.into(), number: log[log.len() - 1], version: version(revision, log) };
        at(revision * 10, revision * 10 + 10, seen)
    };
    History {
        stored: vec![
            change(10, "a", Effect::Added(vec![1])),
            change(20, "a", Effect::Modified(vec![1, 2])),
            change(30, "b", Effect::Added(vec![3])),
            change(40, "a", Effect::Deleted),
        ],
        operations: vec![
            wrote("a", 10, &[1]),
            wrote("a", 20, &[1, 2]),
            wrote("b", 30, &[3]),
            at(400, 410, Seen::Deleted { name: "a".into(), revision: 20, acknowledged: true }),
        ],
    }
}

fn after_edit(edit: impl FnOnce(&mut History)) -> Vec<Violation> {
    let mut history = sound();
    edit(&mut history);
    check(&history).into_iter().map(|(violation, _)| violation).collect()
}

/// The violations with one more operation, which takes one tick.
fn with(tick: u64, seen: Seen) -> Vec<Violation> {
    after_edit(|history| history.operations.push(at(tick, tick + 1, seen)))
}

fn got(revision: u64, log: &[u64]) -> Seen {
    Seen::Got { name: "a".into(), version: version(revision, log) }
}

#[test]
fn a_lost_write_is_caught() {
    assert_eq!(after_edit(|_| ()), []);
    assert_eq!(after_edit(|history| drop(history.stored.remove(2))), [LostWrite]);
    assert_eq!(after_edit(|history| drop(history.stored.remove(3))), [LostWrite], "a delete");
    let overwrite = Change { revision: 50, name: "b".into(), effect: Effect::Modified(vec![4]) };
    assert_eq!(after_edit(|history| history.stored.push(overwrite)), [LostWrite]);
    assert_eq!(with(500, Seen::Wrote { name: "b".into(), number: 4, version: version(30, &[3]) })[0], LostWrite);
}

#[test]
fn an_unasked_write_is_caught() {
    assert_eq!(with(500, Seen::Refused { number: 4 }), []);
    assert_eq!(with(500, Seen::Refused { number: 3 }), [UnaskedWrite]);
    assert_eq!(after_edit(|history| drop(history.operations.remove(3))), [UnaskedWrite], "a delete");
    let twice = Change { revision: 50, name: "b".into(), effect: Effect::Modified(vec![3, 3]) };
    assert_eq!(after_edit(|history| history.stored.push(twice)), [UnaskedWrite]);
}

#[test]
fn a_stale_get_is_caught() {
    assert_eq!(with(205, got(10, &[1])), [], "during the write");
    assert_eq!(with(215, got(10, &[1])), [StaleRead]);
    assert_eq!(with(415, got(20, &[1, 2])), [StaleRead], "after the delete");
    assert_eq!(with(215, got(20, &[1])), [WrongRead]);
    let going_back = [at(202, 203, got(20, &[1, 2])), at(204, 205, got(10, &[1]))];
    assert_eq!(after_edit(|history| history.operations.extend(going_back)), [StaleRead]);
}

#[test]
fn a_stale_or_torn_list_is_caught() {
    let [old, new, b] = [("a", version(10, &[1])), ("a", version(20, &[1, 2])), ("b", version(30, &[3]))];
    let listed = |revision, items: &[&(&str, Version)]| {
        let items = items.iter().map(|(name, version)| (name.to_string(), version.clone())).collect();
        with(315, Seen::Listed { revision, items })
    };
    assert_eq!(listed(35, &[&new, &b]), []);
    assert_eq!(listed(25, &[&new]), [StaleRead]);
    assert_eq!(listed(35, &[&new]), [WrongRead], "a page is missing");
    assert_eq!(listed(35, &[&new, &new, &b]), [WrongRead], "pages overlap");
    assert_eq!(listed(35, &[&old, &b]), [WrongRead], "pages of two revisions");
}

#[test]
fn a_false_404_is_caught() {
    let not_found = |tick, name: &str| with(tick, Seen::NotFound { name: name.into() });
    assert_eq!(not_found(105, "a"), [], "during the create");
    assert_eq!(not_found(405, "a"), [], "during the delete");
    assert_eq!(not_found(215, "a"), [FalseNotFound], "the delete came later");
    assert_eq!(not_found(415, "b"), [FalseNotFound]);
    assert_eq!(not_found(415, ""), [FalseNotFound], "the collection");
}

#[test]
fn a_gap_or_repeat_in_a_watch_is_caught() {
    let event = |index: usize| Event::Change(sound().stored[index].clone());
    let watched = |from, events: &[Event]| with(500, Seen::Watched { from, events: events.into() });
    assert_eq!(watched(10, &[event(1), Event::Bookmark(25), event(2)]), []);
    assert_eq!(watched(10, &[event(2)]), [WatchGap]);
    assert_eq!(watched(10, &[event(1), event(3)]), [WatchGap]);
    assert_eq!(watched(10, &[event(1), Event::Bookmark(30)]), [WatchGap]);
    assert_eq!(watched(10, &[event(0)]), [WatchRepeat]);
    assert_eq!(watched(10, &[event(1), event(1)]), [WatchRepeat]);
    assert_eq!(watched(10, &[event(1), Event::Bookmark(15)]), [WatchRepeat]);
    let mistyped = Change { effect: Effect::Added(vec![1, 2]), ..sound().stored[1].clone() };
    assert_eq!(watched(10, &[Event::Change(mistyped)]), [WatchRepeat]);
}
