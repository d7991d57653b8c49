//! The true history, read from etcd's JSON gateway with neither the server nor kube-apiserver in between.

use std::io::{BufRead, BufReader};

use apps_tests::{Cluster, DEADLINE};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::history::{self, Change, Effect};

pub struct Etcd {
    agent: ureq::Agent,
    url: String,
    /// What comes before an object's name in the key of its release.
    prefix: String,
    /// `changes` is complete up to this revision.
    revision: u64,
    pub changes: Vec<Change>,
}

/// The gateway writes 64-bit numbers as strings.
fn number(value: &Value) -> u64 {
    value.as_str().unwrap_or_else(|| panic!("not a number: {value}")).parse().unwrap()
}

fn bytes(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

impl Etcd {
    /// Records from now on.
    pub fn new(cluster: &Cluster, namespace: &str, release_prefix: &str) -> Self {
        let mut etcd = Self {
            agent: ureq::Agent::config_builder().proxy(None).timeout_global(Some(DEADLINE)).build().new_agent(),
            url: format!("http://127.0.0.1:{}/v3", cluster.etcd.port),
            prefix: format!("/registry/helm.toolkit.fluxcd.io/helmreleases/{namespace}/{release_prefix}"),
            revision: 0,
            changes: Vec::new(),
        };
        etcd.revision = etcd.current_revision();
        etcd
    }

    fn call(&self, method: &str, request: &Value) -> impl Iterator<Item = Value> + use<> {
        // A kept connection would not survive etcd's restarts.
        let post = self.agent.post(format!("{}/{method}", self.url)).header("Connection", "close");
        let body = post.send(request.to_string()).unwrap().into_body().into_reader();
        BufReader::new(body).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }

    fn current_revision(&self) -> u64 {
        number(&self.call("kv/range", &json!({"key": "AA=="})).next().unwrap()["header"]["revision"])
    }

    /// Reads what has changed since the last call. It watches every key, so that every revision has an event.
    pub fn catch_up(&mut self) {
        let target = self.current_revision();
        let everything = json!({"key": "AA==", "range_end": "AA==", "start_revision": self.revision + 1});
        let mut replies = self.call("watch", &json!({"create_request": everything}));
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

    /// Discards all history, once it is recorded. The key tells kube-apiserver, which then drops its own snapshots.
    pub fn compact(&mut self) {
        self.catch_up();
        let [key, value] = ["compact_rev_key", &self.revision.to_string()].map(|text| BASE64_STANDARD.encode(text));
        self.call("kv/put", &json!({"key": key, "value": value})).for_each(drop);
        self.call("kv/compaction", &json!({"revision": self.revision, "physical": true})).for_each(drop);
    }
}
