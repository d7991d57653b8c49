//! An application's `Ready`: Flux's condition, and over it what the leader has noted on the release of its workloads.

use apps_health::{Cause, Verdict};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde::{Deserialize, Serialize};

use super::metadata::set;
use super::{HELM_FAILURES, Layout, Release, redact};

/// How far Flux has got with a release, as far as that bears on its health.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Flux has said nothing of it.
    Untouched,
    /// Flux is at work on its present generation.
    Working,
    /// Helm has failed on its present generation.
    Failed,
    /// Helm is done, and the inventory is that revision's.
    Released,
    /// There is nothing of its workloads to add to what Flux says.
    Other,
}

/// The leader's verdict on a release's workloads, kept in an annotation on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HealthSummary {
    /// The [`Release::subject`] that it speaks of. For any other it is void.
    pub subject: String,
    /// Empty if they are healthy.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The cause.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// When they last turned healthy or unhealthy.
    pub since: Time,
}

impl HealthSummary {
    /// For a release with this cause of trouble, or with none.
    pub fn new(release: &Release, cause: Option<Cause>, now: Timestamp) -> Self {
        let (reason, message) =
            cause.map(|cause| (cause.reason, redact(&cause.message).into_owned())).unwrap_or_default();
        Self { subject: release.subject(), reason, message, since: Time(now) }
    }

    /// For a release that has been [`Phase::Untouched`] for a while.
    pub fn untouched(release: &Release, now: Timestamp) -> Self {
        let message = "Flux has not picked it up yet: its workers are busy, or it is not running".to_owned();
        Self { reason: PENDING.to_owned(), message, ..Self::new(release, None, now) }
    }

    /// Whether all is well.
    pub fn is_healthy(&self) -> bool {
        self.reason.is_empty()
    }
}

/// Why the server itself holds an application back.
#[derive(Serialize, Deserialize)]
struct Waiting {
    reason: String,
    message: String,
}

const PENDING: &str = "Pending";

impl Release {
    /// How far Flux has got.
    pub fn phase(&self) -> Phase {
        let Some(ready) = self.condition("Ready") else { return Phase::Untouched };
        let is_current = ready.observed_generation == self.metadata.generation && !self.is_suspended();
        match (ready.status.as_str(), ready.reason.as_str()) {
            _ if self.is_remote() || self.metadata.deletion_timestamp.is_some() => Phase::Other,
            ("True", _) if self.has_inventory() && self.has_recorded(ready) => Phase::Released,
            ("Unknown", _) if is_current => Phase::Working,
            ("False", reason) if is_current && HELM_FAILURES.contains(&reason) => Phase::Failed,
            _ => Phase::Other,
        }
    }

    /// Names what a verdict is about: one Helm revision once that is released, and until then one generation. A restored
    /// release has another UID.
    pub fn subject(&self) -> String {
        let (uid, generation) = (&self.metadata.uid, self.metadata.generation);
        let subject = match self.phase() {
            Phase::Released => serde_json::json!([uid, self.latest().map(|it| (it.version, &it.last_deployed))]),
            phase => serde_json::json!([uid, generation, phase == Phase::Untouched]),
        };
        crate::digest(subject.to_string().as_bytes())
    }

    /// Whether Flux has seen the workloads healthy by the time it says `Ready`.
    pub fn flux_waits(&self) -> bool {
        !self.has_option("install", "disableWait") && !self.has_option("upgrade", "disableWait")
    }

    /// Flux writes its conditions first, and the history and the inventory in a second request. In between, only the
    /// message tells that they are still those of the revision before.
    fn has_recorded(&self, ready: &Condition) -> bool {
        let named = || ready.message.split_once(" with chart ")?.0.rsplit_once(".v")?.1.parse::<i64>().ok();
        named().is_none_or(|named| self.latest().is_some_and(|latest| latest.version == Some(named)))
    }

    /// Whether Flux has announced a revision of its own making, and not yet recorded it.
    fn is_recording(&self, ready: &Condition) -> bool {
        let is_first = self.status.as_ref().is_some_and(|status| status.history.is_empty());
        !self.is_remote() && !self.has_recorded(ready) && (is_first || self.has_inventory())
    }
}

impl Layout {
    /// The `Ready` condition that a release's object shows.
    pub fn ready(&self, release: &Release) -> Option<Condition> {
        let (flux, summary) = (release.condition("Ready"), self.health(release));
        let since = flux.map(|flux| &flux.last_transition_time).or(release.metadata.creation_timestamp.as_ref());
        let ours = |status: &str, reason: &str, message: &str| Condition {
            type_: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: release.metadata.generation,
            last_transition_time: since.cloned().unwrap_or(Time(Timestamp::UNIX_EPOCH)),
        };
        let noted = |status, summary: &HealthSummary| Condition {
            last_transition_time: summary.since.clone(),
            ..ours(status, &summary.reason, &summary.message)
        };
        let waiting = release.metadata.annotations.get(&self.waiting).and_then(|text| serde_json::from_str(text).ok());
        if let Some(Waiting { reason, message }) = waiting {
            return Some(ours("False", &reason, &redact(&message)));
        }
        let Some(flux) = flux else { return summary.map(|summary| noted("Unknown", &summary)) };
        // Flux can look for the values Secret before the leader has written it, or has said why it cannot.
        if flux.reason == "ValuesError" && flux.message.contains(&self.values_secret_prefix) {
            return Some(ours("Unknown", PENDING, "Flux has yet to get what its references give"));
        }
        let flux = Condition { message: redact(&flux.message).into_owned(), ..flux.clone() };

        // A pause is itself a generation, which Flux never looks at.
        let behind = release.metadata.generation.zip(flux.observed_generation).map_or(0, |(now, seen)| now - seen);
        let is_tracked = release.has_inventory() && !release.is_remote();
        let is_queued = behind > 0 && !release.is_suspended() && release.metadata.deletion_timestamp.is_none();
        // A first install has no inventory until it ends.
        let is_followed = is_tracked || release.metadata.annotations.contains_key(&self.health_summary);
        Some(match (release.phase(), summary) {
            _ if is_tracked && release.metadata.deletion_timestamp.is_some() && flux.status == "True" => {
                ours("False", "Terminating", "it is being uninstalled")
            }
            _ if is_tracked && behind > 1 && release.is_suspended() => {
                ours("Unknown", "Suspended", "its latest change waits until the pause ends")
            }
            _ if is_queued && flux.status == "Unknown" && is_followed => ours(
                "Unknown",
                PENDING,
                "Flux has not picked up its latest change yet: it is still at work on the one before",
            ),
            _ if is_queued && is_followed => ours("Unknown", PENDING, "Flux has not picked up its latest change yet"),
            (Phase::Released, Some(summary)) if summary.is_healthy() => {
                Condition { last_transition_time: summary.since.max(flux.last_transition_time.clone()), ..flux }
            }
            (Phase::Released, Some(summary)) => noted("False", &summary),
            (Phase::Working, Some(summary)) => {
                noted(if summary.reason == Verdict::PROGRESSING { "Unknown" } else { "False" }, &summary)
            }
            (Phase::Failed, Some(summary)) => {
                Condition { message: format!("{}; {}", summary.message, flux.message), ..flux }
            }
            (phase, _) if flux.status == "True" && (phase == Phase::Released || release.is_recording(&flux)) => {
                if release.flux_waits() {
                    flux
                } else {
                    ours("Unknown", "Checking", "Helm is done; its objects are being checked")
                }
            }
            _ => flux,
        })
    }

    /// Whether a release's object is `Ready`.
    pub fn is_ready(&self, release: &Release) -> bool {
        self.ready(release).is_some_and(|ready| ready.status == "True")
    }

    /// The summary on a release, whatever it speaks of.
    pub fn stored_health(&self, release: &Release) -> Option<HealthSummary> {
        serde_json::from_str(release.metadata.annotations.get(&self.health_summary)?).ok()
    }

    /// The summary on a release, if it speaks of the release as it is.
    pub fn health(&self, release: &Release) -> Option<HealthSummary> {
        self.stored_health(release).filter(|summary| summary.subject == release.subject())
    }

    /// Gives the reason and the message for which the server holds an application back, or takes them away.
    pub fn set_waiting(&self, release: &mut Release, why: Option<(&str, &str)>) {
        let waiting = why.map(|(reason, message)| Waiting { reason: reason.into(), message: message.into() });
        set(&mut release.metadata.annotations, &self.waiting, waiting.map(|it| serde_json::json!(it).to_string()));
    }
}

#[cfg(test)]
mod tests {
    use apps_health::Clue;
    use serde_json::{Value, json};

    use super::*;

    /// At generation 2, of which Flux has made revision 2 without waiting, after `patch`.
    fn release(patch: Value) -> Release {
        let mut release = json!({
            "apiVersion": "", "kind": "", "metadata": {"name": "a", "uid": "1", "generation": 2},
            "spec": {"upgrade": {"disableWait": true}},
            "status": {"conditions": [flux("True", "UpgradeSucceeded", 2)], "history": [{"version": 2}], "inventory": {}},
        });
        json_patch::merge(&mut release, &patch);
        Release::parse(release.to_string().as_bytes()).unwrap()
    }

    fn flux(status: &str, reason: &str, revision: i64) -> Value {
        let (message, time) = (format!("done for release n/a.v{revision} with chart c@1"), "2020-01-01T00:00:00Z");
        json!({"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": 2, "lastTransitionTime": time})
    }

    /// What shows after `patch`, when the summary was made before it.
    fn shown(summary: Option<&str>, patch: Value) -> String {
        let (layout, mut patched) = (Layout::new("g"), release(patch));
        if let Some(reason) = summary {
            let cause =
                (!reason.is_empty()).then(|| Cause { reason: reason.into(), message: "m".into(), clue: Clue::Fault });
            let summary = HealthSummary::new(&release(json!({})), cause, Timestamp::UNIX_EPOCH);
            patched.metadata.annotations.insert(layout.health_summary.clone(), json!(summary).to_string());
        }
        layout.ready(&patched).map(|ready| format!("{} {}", ready.status, ready.reason)).unwrap_or_default()
    }

    #[test]
    fn ready_is_true_only_by_a_verdict_on_the_present_revision() {
        let announced = json!({"status": {"conditions": [flux("True", "UpgradeSucceeded", 3)]}});
        let first = json!({"status": {"history": null, "inventory": null}});
        let mut unwritten = flux("False", "ValuesError", 2);
        unwritten["message"] = "secrets \"g.values.a.0\" not found".into();
        let paused = |generation| json!({"metadata": {"generation": generation}, "spec": {"suspend": true}});
        for (summary, patch, expected) in [
            (Some(""), json!({}), "True UpgradeSucceeded"),
            (Some("CrashLoopBackOff"), json!({}), "False CrashLoopBackOff"),
            (None, json!({}), "Unknown Checking"),
            (Some(""), announced, "Unknown Checking"),
            (None, first, "Unknown Checking"),
            (Some(""), json!({"metadata": {"uid": "restored"}}), "Unknown Checking"),
            (Some(""), json!({"metadata": {"generation": 3}}), "Unknown Pending"),
            (Some(""), json!({"status": {"lastAttemptedGeneration": 1}}), "Unknown Pending"),
            (Some(""), json!({"status": {"lastAttemptedGeneration": 2}}), "True UpgradeSucceeded"),
            (Some(""), paused(3), "True UpgradeSucceeded"),
            (Some("ObjectMissing"), paused(3), "False ObjectMissing"),
            (Some(""), paused(4), "Unknown Suspended"),
            (Some(""), json!({"status": {"conditions": [flux("False", "UpgradeFailed", 2)]}}), "False UpgradeFailed"),
            (None, json!({"spec": {"upgrade": null}}), "True UpgradeSucceeded"),
            (None, json!({"spec": {"kubeConfig": {}}}), "True UpgradeSucceeded"),
            (None, json!({"status": {"inventory": null}}), "True UpgradeSucceeded"),
            (Some(""), json!({"status": null}), ""),
            (None, json!({"status": {"conditions": [unwritten]}}), "Unknown Pending"),
        ] {
            assert_eq!(shown(summary, patch.clone()), expected, "{summary:?} {patch}");
        }
    }

    #[test]
    fn the_server_can_hold_an_application_back() {
        let (layout, mut release) = (Layout::new("g"), release(json!({"spec": {"upgrade": null}})));
        layout.set_waiting(&mut release, Some(("WaitingForSource", "waits for db")));
        assert_eq!(layout.ready(&release).unwrap().message, "waits for db");
        layout.set_waiting(&mut release, None);
        assert!(layout.is_ready(&release));
    }
}
