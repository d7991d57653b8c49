//! The events on an application itself. Flux's are on its release, which a tenant cannot name.

use apps_health::Verdict;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde_json::{Value, json};

use crate::kind::Kind;
use crate::release::{FIELD_MANAGER, HealthSummary, Release, redact};

/// kube-apiserver's limit for the newer API of events.
const MAX_MESSAGE: usize = 1024;

/// Something that happened to an application.
#[derive(Clone, Debug, PartialEq)]
pub struct Occurrence {
    /// The same whenever it is derived, so that a new leader does not report it again.
    pub id: String,
    /// Whether it is bad news.
    pub is_warning: bool,
    reason: String,
    message: String,
}

impl Occurrence {
    fn new(release: &Release, when: Value, is_warning: bool, reason: &str, message: &str) -> Self {
        let id = crate::digest(json!([release.metadata.uid, when, reason, message]).to_string().as_bytes());
        let message = redact(message);
        Self {
            id,
            is_warning,
            reason: reason.into(),
            message: message[..message.floor_char_boundary(MAX_MESSAGE)].into(),
        }
    }

    /// The latest install or upgrade, and the present failure, unless they are older than `since`.
    pub fn of_flux(release: &Release, since: Timestamp) -> Vec<Self> {
        let Some(ready) = release.condition("Ready").filter(|ready| ready.last_transition_time.0 >= since) else {
            return Vec::new();
        };
        let is_news = |at: &Time| at.0 >= since || release.flux_waits() && ready.status == "True";
        let deployed = release.latest().filter(|latest| {
            release.has_inventory()
                && latest.status.as_deref() == Some("deployed")
                && latest.last_deployed.as_ref().is_some_and(is_news)
        });
        let success = deployed.map(|latest| {
            let (reason, done) = match (latest.action.as_deref(), latest.version) {
                (Some("rollback"), _) => ("RollbackSucceeded", "Rolled back to"),
                (Some("install"), _) | (None, Some(1)) => ("InstallSucceeded", "Installed"),
                _ => ("UpgradeSucceeded", "Upgraded to"),
            };
            let [name, version] =
                [&latest.chart_name, &latest.chart_version].map(|it| it.as_deref().unwrap_or_default());
            let message = format!("{done} revision {}, of chart {name} {version}", latest.version.unwrap_or_default());
            Self::new(release, json!(latest.last_deployed), false, reason, &message)
        });
        // A retry that fails alike is the same failure.
        let failure = (ready.status == "False")
            .then(|| Self::new(release, json!(ready.observed_generation), true, &ready.reason, &ready.message));
        success.into_iter().chain(failure).collect()
    }

    /// The change of health from the summary on `release` to `new`, if it is one.
    pub fn of_health(release: &Release, old: Option<&HealthSummary>, new: &HealthSummary) -> Option<Self> {
        let (reason, message) = match new.is_healthy() {
            true => ("Healthy", "All its objects are healthy"),
            false => (new.reason.as_str(), new.message.as_str()),
        };
        let is_waiting = matches!(reason, Verdict::PROGRESSING | "Pending");
        let is_warning = !new.is_healthy() && (!is_waiting || old.is_some_and(HealthSummary::is_healthy));
        let when = json!(release.metadata.resource_version);
        old.is_none_or(|old| old.reason != new.reason).then(|| Self::new(release, when, is_warning, reason, message))
    }
}

impl Kind {
    /// The event that reports an occurrence on the object that `release` stores.
    pub fn event(&self, release: &Release, occurrence: Occurrence, now: Timestamp) -> Event {
        let name = self.object_name(&release.metadata.name).unwrap_or_default();
        let (uid, namespace) = (self.layout.uid(release), Some(release.metadata.namespace.clone()));
        Event {
            metadata: ObjectMeta {
                name: Some(format!("{name}.{}", occurrence.id)),
                namespace: namespace.clone(),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some(self.resource.api_version()),
                kind: Some(self.resource.kind.clone()),
                name: Some(name.to_owned()),
                namespace,
                uid,
                ..ObjectReference::default()
            },
            type_: Some(if occurrence.is_warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(occurrence.reason),
            message: Some(occurrence.message),
            count: Some(1),
            first_timestamp: Some(Time(now)),
            last_timestamp: Some(Time(now)),
            source: Some(EventSource { component: Some(FIELD_MANAGER.to_owned()), host: None }),
            reporting_component: Some(FIELD_MANAGER.to_owned()),
            ..Event::default()
        }
    }
}
