//! One watch for each kind in any inventory, on the objects that have Flux's label.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use apps_client::{Collection, Event, inform};
use apps_health::{ObjectId, Origin};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Controller;
use super::tracker::kind_hash;
use crate::inspect::parse;

/// How often the objects of a kind that cannot be watched are read instead, and unused watches are ended.
const EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Watches {
    /// Kinds, as ids with neither a namespace nor a name.
    wanted: Mutex<BTreeSet<ObjectId>>,
    changed: Notify,
}

impl Watches {
    pub fn want(&self, inventory: &[ObjectId]) {
        let kind = |id: &ObjectId| ObjectId {
            api_version: id.api_version.clone(),
            kind: id.kind.clone(),
            ..ObjectId::default()
        };
        self.wanted.lock().extend(inventory.iter().map(kind));
        self.changed.notify_one();
    }
}

/// Enough to tell whether an object is in an inventory.
#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Labels {
    #[serde(rename = "helm.toolkit.fluxcd.io/namespace")]
    namespace: String,
    #[serde(rename = "helm.toolkit.fluxcd.io/name")]
    name: String,
}

impl Controller {
    pub(super) async fn follow_workloads(self: Arc<Self>) {
        let (mut running, mut sweeps) = (BTreeMap::new(), tokio::time::interval(EVERY));
        loop {
            for kind in std::mem::take(&mut *self.watches.wanted.lock()) {
                running
                    .entry(kind.clone())
                    .or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(self.clone().watch(kind))));
            }
            tokio::select! {
                () = self.watches.changed.notified() => {}
                _ = sweeps.tick() => {
                    let used = self.tracker.lock().kinds();
                    running.retain(|kind, _| used.contains(&kind_hash(kind)));
                }
            }
        }
    }

    async fn watch(self: Arc<Self>, kind: ObjectId) {
        let hash = kind_hash(&kind);
        let end_list = || self.tracker.lock().end_list(hash).into_iter().for_each(|it| self.queue.add(it));
        loop {
            let Ok(served) = self.server.inspector.served(&kind.api_version, &kind.kind).await else {
                tokio::time::sleep(super::AFTER_ERROR).await;
                continue;
            };
            if let Some(served) = served {
                let (path, labels) = (served.path("", &[]), Origin::NAME_LABEL.to_owned());
                let collection = Collection { path, labels, metadata_only: kind.holds_data(), ..Collection::default() };
                let mut events = inform(self.server.client.clone(), collection);
                while let Some(event) = events.next().await {
                    match event {
                        Event::ListBegins => self.tracker.lock().begin_list(hash),
                        Event::ListItem(json) | Event::Applied(json) => self.observe(&kind, &json, true),
                        Event::Deleted(json) => self.observe(&kind, &json, false),
                        Event::ListDone(_) => end_list(),
                        Event::Failed(error) if matches!(error.code(), Some(403..=405)) => break,
                        Event::Failed(_) | Event::Bookmark(_) => {}
                    }
                }
            }
            self.tracker.lock().begin_list(hash);
            end_list();
            tokio::time::sleep(EVERY).await;
        }
    }

    fn observe(&self, kind: &ObjectId, json: &[u8], exists: bool) {
        let Ok(Head { metadata: Metadata { namespace, name, labels } }) = serde_json::from_slice(json) else { return };
        let (key, id) = (format!("{}/{}", labels.namespace, labels.name), ObjectId { namespace, name, ..kind.clone() });
        let Some(rules) = self.tracker.lock().rules_for(&key, &id) else { return };
        let is_healthy = exists && parse(json, &id).is_some_and(|object| !rules.judge(&object).is_unhealthy());
        if let Some((application, delay)) = self.tracker.lock().observe(&key, &id, is_healthy) {
            self.queue.add_after(application, delay);
        }
    }
}
