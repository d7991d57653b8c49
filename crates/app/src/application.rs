//! As much of an application as is shown.

use std::collections::BTreeMap;

use anstyle::Style;
use apps_plugin::terminal::{GREEN, RED, YELLOW};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Application {
    pub kind: String,
    pub metadata: Metadata,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub annotations: BTreeMap<String, String>,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    generation: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub conditions: Vec<Condition>,
    pub suspended: bool,
    pub version: String,
}

impl Application {
    pub fn ready(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == "Ready")
    }

    /// A pause raises the generation, and Flux does not look at it.
    pub fn is_ready(&self) -> bool {
        let is_current = |seen| Some(seen) == self.metadata.generation || self.status.suspended;
        self.metadata.deletion_timestamp.is_none()
            && self
                .ready()
                .is_some_and(|ready| ready.status == "True" && ready.observed_generation.is_none_or(is_current))
    }

    pub fn style(&self) -> Style {
        match self.ready() {
            _ if self.is_ready() => GREEN,
            Some(ready) if ready.status == "False" && ready.reason != apps_health::Verdict::PROGRESSING => RED,
            _ => YELLOW,
        }
    }
}

/// As kubectl shows an age.
pub fn age(since: Option<&Time>) -> String {
    since
        .map(|since| apps_machinery::table::age(jiff::Timestamp::now().as_second() - since.0.as_second()))
        .unwrap_or_default()
}
