//! Clients that get, list and watch. Each page and each resumed watch may go to another replica.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use apps_tests::Watch;
use fastrand::Rng;
use serde_json::Value;

use crate::history::{self, Change, Effect, Event, Seen, Version};
use crate::workload::{OBJECTS, Route, Workload};

fn item(object: &Value) -> (String, Version) {
    (history::name(object), Version::of(object))
}

impl Workload {
    /// One read of any kind.
    pub fn read(&self, route: &Route, rng: &mut Rng) {
        let name = Self::any_name(rng);
        match rng.u8(..6) {
            0 | 1 => drop(self.get(route, &name)),
            // It may be stale, but a 404 has to be true.
            2 => drop(self.send(
                route.name,
                &name,
                route.client.request("GET", &format!("{}?resourceVersion=0", self.path(&name))),
            )),
            3 => drop(self.list(route, 0, rng)),
            _ => drop(self.list(route, 3, rng)),
        }
    }

    pub fn get(&self, route: &Route, name: &str) -> Option<Value> {
        let start = self.tick();
        let reply = self.send(route.name, name, route.client.request("GET", &self.path(name)));
        let object = reply.filter(|reply| reply.code == 200)?.json();
        self.record(route.name, start, Seen::Got { name: name.into(), version: Version::of(&object) });
        self.count("gets", 1);
        Some(object)
    }

    /// Returns the list's revision. A page that fails is asked for again, so that lists span faults.
    pub fn list(&self, first: &Route, limit: usize, rng: &mut Rng) -> Option<u64> {
        let (start, mut route) = (self.tick(), first);
        let (mut items, mut token, mut revision) = (Vec::new(), String::new(), None);
        for _ in 0..20 {
            let size = if items.len() < OBJECTS { limit } else { limit * 40 };
            let path = format!("{}?limit={size}&continue={token}", self.collection());
            match self.send(route.name, "", route.client.request("GET", &path)) {
                Some(reply) if reply.code == 200 => {
                    let page = reply.json();
                    let revision = *revision.get_or_insert(history::revision(&page));
                    items.extend(page["items"].as_array().unwrap().iter().map(item));
                    token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
                    if token.is_empty() {
                        self.record(first.name, start, Seen::Listed { revision, items });
                        self.count(if limit == 0 { "lists, whole" } else { "lists, in pages" }, 1);
                        return Some(revision);
                    }
                }
                reply if revision.is_none() || reply.as_ref().is_some_and(|reply| reply.code == 410) => break,
                _ => {}
            }
            route = &self.routes[rng.usize(..self.routes.len())];
        }
        None
    }

    /// One watch, as an informer makes it: from `cursor`, or after a new list when that is zero.
    pub fn watch(&self, route: &Route, cursor: &AtomicU64, rng: &mut Rng) -> Option<()> {
        let seconds = rng.u8(1..4);
        let (from, watch) = match cursor.load(SeqCst) {
            0 if rng.bool() => self.stream_list(route, seconds)?,
            0 => {
                cursor.store(self.list(route, 0, rng)?, SeqCst);
                return Some(());
            }
            from => (from, self.open(route, seconds, &format!("resourceVersion={from}"))?),
        };
        cursor.store(from, SeqCst);
        let (start, mut events) = (self.tick(), Vec::new());
        for event in watch {
            let object = &event.object;
            if event.kind == "ERROR" {
                self.count(format!("watches ended by a {}", object["code"]), 1);
                cursor.store(0, SeqCst);
                break;
            }
            let revision = history::revision(object);
            let change = |effect| Event::Change(Change { revision, name: history::name(object), effect });
            events.push(match event.kind.as_str() {
                "ADDED" => change(Effect::Added(Version::of(object).log)),
                "MODIFIED" => change(Effect::Modified(Version::of(object).log)),
                "DELETED" => change(Effect::Deleted),
                _ => Event::Bookmark(revision),
            });
            cursor.store(revision, SeqCst);
        }
        self.count("watches", 1);
        self.count("watch events", events.len());
        self.record(route.name, start, Seen::Watched { from, events });
        Some(())
    }

    /// Reads the initial events of a watch, and returns their revision with the rest of it.
    fn stream_list(&self, route: &Route, seconds: u8) -> Option<(u64, Watch)> {
        let (start, mut items) = (self.tick(), Vec::new());
        let mut watch = self.open(route, seconds, "sendInitialEvents=true&resourceVersionMatch=NotOlderThan")?;
        let end = loop {
            match watch.next()? {
                event if event.kind == "ADDED" => items.push(item(&event.object)),
                event => break event.object,
            }
        };
        assert_eq!(end["metadata"]["annotations"]["k8s.io/initial-events-end"], "true", "{end}");
        let revision = history::revision(&end);
        self.record(route.name, start, Seen::Listed { revision, items });
        self.count("lists, streamed", 1);
        Some((revision, watch))
    }

    fn open(&self, route: &Route, seconds: u8, query: &str) -> Option<Watch> {
        let path =
            format!("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&{query}", self.collection());
        let start = self.tick();
        match route.client.request("GET", &path).try_watch() {
            Ok(Ok(watch)) => return Some(watch),
            Ok(Err(reply)) => self.note(route.name, start, "", Some(&reply)),
            Err(_) => self.note(route.name, start, "", None),
        }
        None
    }
}
