//! The true history, read from etcd itself.

use apps_tests::Cluster;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::gateway::{Gateway, number};
use crate::history::{self, Change, Effect};

pub struct Etcd {
    gateway: Gateway,
    /// What comes before an object's name in the key of its release.
    prefix: String,
    /// `changes` is complete up to this revision.
    revision: u64,
    pub changes: Vec<Change>,
}

fn bytes(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

impl Etcd {
    /// Records from now on.
    pub fn new(cluster: &Cluster, namespace: &str, release_prefix: &str) -> Self {
        let gateway = Gateway::new(cluster);
        let prefix = format!("/registry/helm.toolkit.fluxcd.io/helmreleases/{namespace}/{release_prefix}");
        Self { revision: gateway.revision(), gateway, prefix, changes: Vec::new() }
    }

    /// Reads what has changed since the last call. It watches every key, so that every revision has an event.
    pub fn catch_up(&mut self) {
        let target = self.gateway.revision();
        let everything = json!({"key": "AA==", "range_end": "AA==", "start_revision": self.revision + 1});
        let mut replies = self.gateway.call("watch", &json!({"create_request": everything}));
        while self.revision < target {
            let reply = replies.next().expect("etcd's watch goes on");
            assert!(reply["result"]["canceled"] != true, "etcd cancelled the watch: {reply}");
            for event in reply["result"]["events"].as_array().into_iter().flatten() {
                self.record(event);
            }
        }
    }

    fn record(&mut self, event: &Value) {
        let pair = &event["kv"];
        self.revision = number(&pair["mod_revision"]);
        let key = String::from_utf8(bytes(&pair["key"])).unwrap();
        let Some(name) = key.strip_prefix(&self.prefix) else { return };
        let log = || history::log(&serde_json::from_slice::<Value>(&bytes(&pair["value"])).unwrap()["spec"]["values"]);
        let effect = match event["type"].as_str() {
            Some("DELETE") => Effect::Deleted,
            _ if pair["create_revision"] == pair["mod_revision"] => Effect::Added(log()),
            _ => Effect::Modified(log()),
        };
        self.changes.push(Change { revision: self.revision, name: name.to_owned(), effect });
    }

    /// Discards all history, once it is recorded.
    pub fn compact(&mut self) {
        self.catch_up();
        self.gateway.compact(self.revision);
    }
}
