//! The events of an application and its objects.

use std::collections::{BTreeSet, HashMap};

use apps_client::{HostError, Request, path};
use apps_health::{Event, ObjectId, Tree};
use serde::Deserialize;
use serde_json::Value;

use super::{Inspector, is_unreadable};

const MAX_EVENTS: usize = 100;
/// Of one object. Kubernetes folds repeats into one event, so few have more.
const MAX_READ: &str = "100";

impl Inspector {
    /// Adds to the verdicts what the latest events say, for the few objects whose events could name a deeper cause.
    pub async fn explain(&self, tree: &mut Tree) -> Result<(), HostError> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Value>,
        }
        let suspects = tree.suspects().into_iter().filter(|node| !node.id.namespace.is_empty());
        for (namespace, uid) in Vec::from_iter(suspects.map(|node| (node.id.namespace.clone(), node.uid.clone()))) {
            let request = Request::get(path("v1", &namespace, "events", &[])).query("limit", MAX_READ);
            let request = request.query("fieldSelector", &format!("involvedObject.uid={uid}"));
            let events = match request.json::<List>(&self.client).await {
                Err(error) if is_unreadable(&error) => break,
                listed => listed?.items,
            };
            if let Some(latest) = events.iter().map(Event::of).max_by_key(|event| event.revision) {
                tree.explain(&uid, &latest);
            }
        }
        Ok(())
    }

    /// The latest events of a tree and of the application with this UID, oldest first. They explain the verdicts too.
    pub async fn events(&self, tree: &mut Tree, namespace: &str, uid: &str) -> Result<Vec<Event>, HostError> {
        let places = tree.nodes().iter().filter(|node| !node.uid.is_empty()).map(|node| node.id.namespace.as_str());
        let places = BTreeSet::from_iter(places.chain([namespace]).filter(|it| !it.is_empty()).map(str::to_owned));
        let unhealthy = tree.nodes().iter().filter(|node| node.verdict.is_unhealthy());
        let mut latest = HashMap::<_, Event>::from_iter(unhealthy.map(|node| (node.uid.clone(), Event::default())));
        let mut events = Vec::new();
        let keep_latest = |events: &mut Vec<Event>| {
            events.sort_by_key(|event| event.revision);
            events.drain(..events.len().saturating_sub(MAX_EVENTS));
        };
        for namespace in places {
            let like = ObjectId { api_version: "v1".into(), kind: "Event".into(), namespace, name: String::new() };
            let visit = |event: Value| {
                let about = event["involvedObject"]["uid"].as_str().filter(|it| *it == uid || tree.contains(it));
                let Some((about, event)) = about.map(|about| (about, Event::of(&event))) else { return };
                if let Some(latest) = latest.get_mut(about).filter(|latest| latest.revision < event.revision) {
                    latest.clone_from(&event);
                }
                events.push(event);
                if events.len() > 2 * MAX_EVENTS {
                    keep_latest(&mut events);
                }
            };
            self.list(&like, String::new(), visit).await?;
        }
        latest.iter().for_each(|(uid, event)| tree.explain(uid, event));
        keep_latest(&mut events);
        Ok(events)
    }
}
