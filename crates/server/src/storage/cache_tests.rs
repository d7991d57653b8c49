use futures::FutureExt;
use serde_json::{Value, json};

use super::*;
use crate::storage::fixtures::{kind, release};

/// A cache that was listed empty at revision 10, and a way to send it events.
fn listed() -> (Arc<Cache>, impl Fn(&str, u64, Option<Value>)) {
    let kind = kind(json!({}));
    let cache = Arc::new(Cache::new(kind.layout.clone()));
    cache.reset(HashMap::new(), 10);
    (cache.clone(), move |place, revision, edit| {
        let release = release(&kind, place, revision, edit.clone().unwrap_or(json!({})));
        cache.record(&release, edit.and(kind.layout.kind_of(&release)));
    })
}

fn revisions(objects: Option<Objects>) -> Option<Vec<u64>> {
    objects.map(|objects| objects.values().map(|entry| entry.revision).collect())
}

fn text(bytes: usize) -> Option<Value> {
    Some(json!({"spec": {"values": {"text": "x".repeat(bytes)}}}))
}

#[test]
fn it_gives_the_state_at_each_revision_that_it_has_been_at_and_at_no_other() {
    let (cache, event) = listed();
    event("n/a", 11, text(0));
    event("n/b", 13, text(0));
    event("n/a", 15, text(1));
    event("n/b", 17, None);
    let states = [9, 10, 12, 13, 16, 17, 18].map(|revision| revisions(cache.at("Db", revision)));
    assert_eq!(
        states,
        [None, Some(vec![]), Some(vec![11]), Some(vec![11, 13]), Some(vec![15, 13]), Some(vec![15]), None]
    );

    assert!(cache.reach(18).now_or_never().is_none());
    cache.bookmark(18);
    assert!(cache.reach(18).now_or_never().is_some());
    assert_eq!(revisions(cache.at("Db", 18)), Some(vec![15]));
}

#[test]
fn a_watcher_gets_every_change_once_and_a_new_list_expires_it() {
    let (cache, event) = listed();
    (11..=15).for_each(|revision| event("n/a", revision, text(0)));
    cache.bookmark(20);
    let since = |revision| cache.since("Db", revision, 3).map(|found| (found.changes.len(), found.through));
    assert_eq!([since(10), since(13), since(20), since(25)], [Ok((3, 13)), Ok((2, 20)), Ok((0, 20)), Ok((0, 25))]);
    cache.reset(HashMap::new(), 30);
    assert_eq!(since(20), Err(Expired(30)));
}

#[test]
fn a_release_that_changes_its_kind_leaves_the_old_one() {
    let (cache, event) = listed();
    event("n/a", 11, text(0));
    event("n/a", 12, Some(json!({"metadata": {"labels": {"apps.example.io/application.kind": "Other"}}})));
    assert_eq!([cache.latest("Db").1.len(), cache.latest("Other").1.len()], [0, 1]);
}

#[test]
fn a_namespaces_storage_follows_its_releases() {
    let (cache, event) = listed();
    event("n/a", 11, text(10_000));
    event("other/a", 12, text(0));
    let before = cache.storage("n");
    event("n/a", 13, text(15_000));
    assert_eq!(cache.storage("n") - before, 5_000);
    event("n/a", 14, None);
    assert_eq!((cache.storage("n"), cache.storage("other") > 0), (0, true));
    cache.reset(HashMap::new(), 20);
    assert_eq!(cache.storage("other"), 0);
}

#[test]
fn large_releases_give_up_their_bodies_and_do_not_shorten_the_history() {
    let (cache, event) = listed();
    event("n/small", 11, text(0));
    (12..42).for_each(|revision| event(&format!("n/large-{revision}"), revision, text(1 << 20)));
    let has_body = |name: &str| cache.get("Db", &format!("n/db-{name}")).unwrap().body().is_some();
    assert_eq!(["small", "large-12", "large-41"].map(has_body), [true, false, true]);

    (42..62).for_each(|revision| event("n/large-12", revision, text(1 << 20)));
    assert_eq!(revisions(cache.at("Db", 11)), Some(vec![11]));
}

#[test]
fn a_reply_under_way_keeps_no_old_version_alive() {
    let (cache, event) = listed();
    event("n/a", 11, text(0));
    let version = cache.get("Db", "n/db-a").unwrap().version(11);
    (12..300).for_each(|revision| event("n/a", revision, text(60_000)));
    assert!(version.entry.upgrade().is_none() && cache.at("Db", 11).is_none());
}
