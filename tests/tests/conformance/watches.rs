//! Event sequences.

use apps_tests::{Kind, host_before};
use serde_json::json;

use crate::fixture::{FIXTURE, define_twins, schema};
use crate::lists::{labelled, settle};
use crate::side::{Side, name, scenario, scenario_of, version};

const STREAMING: &str = "?sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";

#[test]
fn a_watch_resumes_from_any_event_with_no_gap_or_repeat() {
    scenario(|side| {
        let start = side.now();
        side.create("a", json!({}), json!({}));
        side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        side.delete("/a").ok();
        side.create("a", json!({}), json!({}));
        let expected = ["ADDED a", "MODIFIED a", "DELETED a", "ADDED a"];
        assert_eq!(side.changes(&mut side.watch(&format!("?resourceVersion={start}")), 4), expected);
        let mut from = start;
        for summary in expected {
            let event = side.watch(&format!("?resourceVersion={from}")).change();
            assert_eq!(side.note_event(&event), summary);
            from = version(&event.object).to_owned();
        }
    });
}

#[test]
fn a_watch_without_a_version_starts_with_what_exists() {
    scenario(|side| {
        side.create("a", json!({}), json!({}));
        side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        let unset = side.watch("");
        settle(side);
        let (any, mut bare) = (
            side.watch("?resourceVersion=0"),
            side.watch("?sendInitialEvents=false&resourceVersionMatch=NotOlderThan"),
        );
        side.create("b", json!({}), json!({}));
        for mut watch in [unset, any] {
            assert_eq!(side.changes(&mut watch, 2), ["ADDED a", "ADDED b"]);
        }
        assert_eq!(side.changes(&mut bare, 1), ["ADDED b"]);
    });
}

#[test]
fn selectors_of_every_form_filter_events() {
    scenario(|side| {
        let start = side.now();
        let selections = labelled(side);
        side.delete("").ok();
        for (query, selected) in selections {
            let mut watch = side.watch(&format!("{query}&resourceVersion={start}"));
            let added: Vec<_> = selected.iter().map(|name| format!("ADDED {name}")).collect();
            assert_eq!(side.changes(&mut watch, selected.len()), added, "{query}");
            assert_eq!(watch.change().kind, "DELETED", "{query}");
        }
    });
}

#[test]
fn objects_enter_and_leave_a_selector() {
    scenario(|side| {
        let mut watch = side.watch(&format!("?labelSelector=k=in&resourceVersion={}", side.now()));
        side.create("a", json!({}), json!({}));
        for (label, replicas) in [("in", 1), ("in", 2), ("out", 3), ("out", 4), ("in", 5)] {
            side.merge("/a", json!({"metadata": {"labels": {"k": label}}, "spec": {"replicas": replicas}})).ok();
        }
        side.delete("/a").ok();
        assert_eq!(side.changes(&mut watch, 5), ["ADDED a", "MODIFIED a", "DELETED a", "ADDED a", "DELETED a"]);
    });
}

fn streaming_scenario(ours: &Kind, native: &Kind, play: impl Fn(&mut Side)) {
    if host_before(34, "streaming lists, which its own kinds fail at; ours are checked alone") {
        play(&mut Side::new(ours, &FIXTURE.cluster.namespace()));
    } else {
        scenario_of(ours, native, play);
    }
}

fn end_of_initial_events(side: &mut Side, watch: &mut apps_tests::Watch) {
    let event = watch.next().expect("a bookmark");
    assert_eq!(side.note_event(&event), "BOOKMARK ");
    assert_eq!(event.object["metadata"]["annotations"]["k8s.io/initial-events-end"], "true");
}

#[test]
fn a_streaming_list_ends_with_a_bookmark_and_goes_on() {
    streaming_scenario(&FIXTURE.ours, &FIXTURE.native, |side| {
        side.create("a", json!({}), json!({}));
        let mut watch = side.watch(STREAMING);
        assert_eq!(side.changes(&mut watch, 1), ["ADDED a"]);
        end_of_initial_events(side, &mut watch);
        side.create("b", json!({}), json!({}));
        assert_eq!(side.changes(&mut watch, 1), ["ADDED b"]);
    });
}

#[test]
fn a_streaming_list_of_an_idle_empty_kind_ends_at_once() {
    let (ours, native) = define_twins(&FIXTURE.cluster, "Idler", &schema());
    // The timeout ends the stream long before a periodic bookmark would come.
    streaming_scenario(&ours, &native, |side| {
        end_of_initial_events(side, &mut side.watch(&format!("{STREAMING}&timeoutSeconds=20")));
    });
}

#[test]
fn a_watch_from_a_version_that_is_too_old_gets_410() {
    scenario(|side| {
        let mut watch = side.watch("?resourceVersion=1");
        let mut event = watch.change();
        assert_eq!((event.kind.as_str(), &event.object["code"]), ("ERROR", &json!(410)));
        // It ends with the oldest version that is kept.
        event.object["message"] = event.object["message"].as_str().and_then(|text| text.split('(').next()).into();
        side.note_event(&event);
        assert!(watch.next().is_none() && watch.error.is_none());
    });
}

#[test]
fn a_watch_ends_cleanly_at_its_timeout_with_a_bookmark_if_asked() {
    scenario(|side| {
        let created = side.create("a", json!({}), json!({}));
        let query = format!("?resourceVersion={}&timeoutSeconds=4", version(&created));
        let (mut plain, mut marked) = (side.watch(&query), side.watch(&format!("{query}&allowWatchBookmarks=true")));
        // Moves the collection's version on, out of the watches' sight.
        Side::new(&side.kind, &FIXTURE.cluster.namespace()).create("elsewhere", json!({}), json!({}));
        assert!(plain.next().is_none() && plain.error.is_none());
        let bookmarks: Vec<_> = marked.by_ref().collect();
        assert!(marked.error.is_none() && bookmarks.iter().all(|event| event.kind == "BOOKMARK"));
        // kube-apiserver's last bookmark is a best effort, which a busy machine can miss.
        if side.kind == FIXTURE.ours {
            let last = bookmarks.last().expect("a bookmark");
            let number = |object| version(object).parse::<u64>().expect("a number");
            assert!(number(&last.object) >= number(&created) && name(&last.object).is_empty());
        }
    });
}

#[test]
fn the_deprecated_watch_paths_work() {
    scenario(|side| {
        side.create("b", json!({}), json!({}));
        let collection = side.path("").replace("/namespaces/", "/watch/namespaces/");
        let mut watches = [collection.clone(), format!("{collection}/a")].map(|path| {
            let opened = side.client.request("GET", &path).try_watch();
            opened.expect("a reply").expect("a watch")
        });
        side.create("a", json!({}), json!({}));
        assert_eq!(side.changes(&mut watches[0], 2), ["ADDED b", "ADDED a"]);
        assert_eq!(side.changes(&mut watches[1], 1), ["ADDED a"]);
    });
}
