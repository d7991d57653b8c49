//! What a tenant sees: the `resources` subresource, and the line in `kubectl get`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{cut, number, text};
use crate::verdict::Health;

/// The objects of an application, with their health and recent events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Resources {
    /// The application's group and version.
    pub api_version: String,
    /// ApplicationResources.
    pub kind: String,
    /// Each object comes right before those that it owns.
    pub items: Vec<Item>,
    /// The latest events of the application and its objects, oldest first.
    pub events: Vec<Event>,
    /// True when the application has more objects than are listed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

/// One object of an application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Item {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if it has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// 0 for what the chart installed, 1 for what that owns, and so on.
    pub depth: usize,
    /// The owner, as kind/name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub owner: String,
    /// True for a Helm hook.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hook: bool,
    /// Current, InProgress, Failed, Terminating, Missing or Unknown.
    pub health: Health,
    /// One word for why it is not current.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// Its state in words.
    pub message: String,
    /// When it was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    /// Its IP addresses, and the names of its load balancers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
    /// Its ports, such as 80/TCP.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<String>,
    /// The DNS names that it answers to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// A pod's containers, init containers first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<String>,
    /// How often a pod's containers have restarted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restarts: Option<i64>,
}

impl Item {
    /// Its hosts, addresses and ports in one line.
    pub fn endpoints(&self) -> String {
        let lists = [&self.hosts, &self.addresses, &self.ports].into_iter().filter(|list| !list.is_empty());
        Vec::from_iter(lists.map(|list| list.join(","))).join(" ")
    }
}

/// Something that happened to the application or one of its objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Event {
    /// To which, as kind/name.
    pub object: String,
    /// Normal or Warning.
    #[serde(rename = "type")]
    pub type_: String,
    /// One word for it.
    pub reason: String,
    /// It in words.
    pub message: String,
    /// How often.
    pub count: i64,
    /// When last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Time>,
    /// Its resourceVersion, which orders the events of one second.
    #[serde(skip)]
    pub revision: u64,
}

impl Event {
    /// From a core Event, whichever API wrote it.
    pub fn of(event: &Value) -> Self {
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        let field = |at, most| cut(text(event, at), most);
        Self {
            object: format!("{}/{}", field("/involvedObject/kind", 64), field("/involvedObject/name", 253)),
            type_: field("/type", 16),
            reason: field("/reason", 64),
            message: field("/message", 1024),
            count: number(event, "/series/count").or(number(event, "/count")).unwrap_or(1),
            last_seen: times.iter().find_map(|at| text(event, at).parse().ok()).map(Time),
            revision: text(event, "/metadata/resourceVersion").parse().unwrap_or_default(),
        }
    }
}

/// One short line on why an application is not ready, or that it is paused. Empty when there is nothing to say.
pub fn headline(conditions: &[Condition], is_paused: bool, is_deleted: bool) -> String {
    let why = match conditions.iter().find(|condition| condition.type_ == "Ready") {
        Some(ready) if ready.status == "True" => String::new(),
        Some(ready) => format!("{}: {}", ready.reason, ready.message.lines().next().unwrap_or_default()),
        None => "Pending: Flux has not picked it up yet".to_owned(),
    };
    let state = [(is_deleted, "Terminating"), (is_paused, "Paused")].into_iter().filter(|(is, _)| *is);
    let parts = state.map(|(_, word)| word).chain(Some(why.trim_end_matches([':', ' '])).filter(|why| !why.is_empty()));
    cut(&Vec::from_iter(parts).join("; "), 120)
}
