//! What clients saw, and what etcd stored.

use std::collections::BTreeMap;

use serde_json::Value;

/// One version of one object. Every write appends its own number to the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub revision: u64,
    pub log: Vec<u64>,
}

/// Objects by name.
pub type State = BTreeMap<String, Version>;

/// What happened to an object at one revision.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub revision: u64,
    pub name: String,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Added(Vec<u64>),
    Modified(Vec<u64>),
    Deleted,
}

/// One request, or all the pages of one list. `start` and `end` are ticks of a clock that all clients share.
#[derive(Clone, Debug)]
pub struct Operation {
    #[expect(dead_code, reason = "it is for the report of a violation")]
    pub route: &'static str,
    pub start: u64,
    pub end: u64,
    pub seen: Seen,
}

#[derive(Clone, Debug)]
pub enum Seen {
    /// The write with this number was acknowledged.
    Wrote { name: String, number: u64, version: Version },
    /// The write with this number got a 4xx.
    Refused { number: u64 },
    /// A delete of the version at this revision was acknowledged, or has no known outcome.
    Deleted { name: String, revision: u64, acknowledged: bool },
    /// A consistent get.
    Got { name: String, version: Version },
    /// A 404, for any verb. The name is empty for the collection.
    NotFound { name: String },
    /// A consistent list: whole, in pages or streamed.
    Listed { revision: u64, items: Vec<(String, Version)> },
    /// One watch, until it ended in any way.
    Watched { from: u64, events: Vec<Event> },
}

#[derive(Clone, Debug)]
pub enum Event {
    Change(Change),
    Bookmark(u64),
}

/// A whole run.
#[derive(Clone, Default)]
pub struct History {
    /// Every change, oldest first, read from etcd itself.
    pub stored: Vec<Change>,
    pub operations: Vec<Operation>,
}

impl Change {
    /// The version that it left, unless it is a deletion.
    pub fn version(&self) -> Option<Version> {
        match &self.effect {
            Effect::Added(log) | Effect::Modified(log) => Some(Version { revision: self.revision, log: log.clone() }),
            Effect::Deleted => None,
        }
    }
}

impl Version {
    /// The version that an object shows.
    pub fn of(object: &Value) -> Self {
        Self { revision: revision(object), log: log(&object["spec"]) }
    }
}

pub fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

pub fn revision(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

/// The log in an object's `spec`, or in a release's values.
pub fn log(values: &Value) -> Vec<u64> {
    values["log"].as_array().unwrap().iter().map(|number| number.as_u64().unwrap()).collect()
}
