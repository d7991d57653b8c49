//! etcd's JSON gateway, with neither the server nor kube-apiserver in between.

use std::io::{BufRead, BufReader};

use apps_tests::{Cluster, DEADLINE};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub struct Gateway {
    agent: ureq::Agent,
    url: String,
}

/// The gateway writes 64-bit numbers as strings.
pub fn number(value: &Value) -> u64 {
    value.as_str().unwrap_or_else(|| panic!("not a number: {value}")).parse().unwrap()
}

impl Gateway {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            agent: ureq::Agent::config_builder().proxy(None).timeout_global(Some(DEADLINE)).build().new_agent(),
            url: format!("http://127.0.0.1:{}/v3", cluster.etcd.port),
        }
    }

    pub fn call(&self, method: &str, request: &Value) -> impl Iterator<Item = Value> + use<> {
        // A kept connection would not survive etcd's restarts.
        let post = self.agent.post(format!("{}/{method}", self.url)).header("Connection", "close");
        let body = post.send(request.to_string()).unwrap().into_body().into_reader();
        BufReader::new(body).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }

    pub fn revision(&self) -> u64 {
        number(&self.call("kv/range", &json!({"key": "AA=="})).next().unwrap()["header"]["revision"])
    }

    /// Discards the history before a revision. The key tells kube-apiserver, which then drops its own snapshots.
    pub fn compact(&self, revision: u64) {
        let [key, value] = ["compact_rev_key", &revision.to_string()].map(|text| BASE64_STANDARD.encode(text));
        self.call("kv/put", &json!({"key": key, "value": value})).for_each(drop);
        self.call("kv/compaction", &json!({"revision": revision, "physical": true})).for_each(drop);
    }
}
