//! The little that a rollout needs to know of every release, and the record of an upgrade that it follows from.

use apps_health::Verdict;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::applied::{Baseline, applied_settings};
use crate::release::{Layout, Release};
use crate::versions::VersionId;

/// Flux's own, for a release that gives none.
const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);
const MAX_CAUSE: usize = 300;

/// A change to a release's spec that a rollout or a pin has made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WatchedUpgrade {
    pub generation: i64,
    pub at: Timestamp,
    /// The digest of the rollout's target, or empty for a pin to an older version. Absent if Helm does not upgrade for the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The version on which it last was not in the middle of an upgrade.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<VersionId>,
    /// Whether it was ready there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_ready: bool,
    /// Whether the leader has seen it ready since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub became_ready: bool,
}

impl WatchedUpgrade {
    /// For an upgrade of `stored`, whose last record is `earlier`.
    pub fn begin(stored: &Release, earlier: Option<Self>, target: &str, layout: &Layout, at: Timestamp) -> Self {
        let is_ready = layout.is_ready(stored);
        // One that an earlier upgrade broke is the first to get the next, and the judge of it.
        let (from, was_ready) = match earlier.filter(|it| it.target.is_some() && !it.became_ready && !is_ready) {
            Some(broken) => (broken.from, broken.was_ready),
            None => (Some(layout.version(stored)), is_ready),
        };
        let generation = stored.metadata.generation.unwrap_or_default() + 1;
        Self { generation, at, target: Some(target.to_owned()), from, was_ready, became_ready: false }
    }
}

/// Where one release stands.
#[derive(Clone, Debug, PartialEq)]
pub struct RolloutState {
    /// Which settings it has.
    pub settings: Has,
    /// The version that it runs.
    pub version: VersionId,
    /// How it is.
    pub health: Health,
    /// The last change that a rollout made, while that tells anything.
    pub watch: Option<Box<Watch>>,
    /// Names what its watchers were last told of why it is behind.
    pub notice: Option<Box<str>>,
    /// Whether it is being uninstalled.
    pub is_deleted: bool,
}

/// Which settings a release has.
#[derive(Clone, Debug, PartialEq)]
pub enum Has {
    /// Another Helm release manages it, so it is left alone.
    Others,
    /// We did not create it, at this time, and have not updated it.
    Adopted(Option<Timestamp>),
    /// Those with this digest.
    Digest(Box<str>),
}

/// A release's live health.
#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    /// Flux has never said anything of it, so an upgrade has nothing to break or to show.
    Untouched,
    /// It works.
    Ready,
    /// It is on its way.
    Starting,
    /// It does not work.
    Failing {
        /// Why.
        cause: Box<str>,
        /// Whether that began with another chart from the same source, which no rollout could pace.
        on_moved_source: bool,
    },
}

/// A change under watch.
#[derive(Clone, Debug, PartialEq)]
pub struct Watch {
    /// The digest of its target, if it is an upgrade.
    pub target: Option<Box<str>>,
    /// The version that it came from.
    pub from: Option<VersionId>,
    /// Whether its outcome says anything about the change.
    pub counts: bool,
    /// Whether it is on record that it became ready.
    pub became_ready: bool,
    /// How it is going.
    pub outcome: Outcome,
    /// When it has taken too long.
    pub deadline: Timestamp,
    /// What `Ready` says, unless it is.
    pub cause: Box<str>,
}

/// How a change is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Flux has not finished it.
    Queued,
    /// Flux has, and the workloads are not ready.
    Starting,
    /// They are, or were until the tenant changed the application.
    Ready,
    /// Flux reports a failure.
    Failed,
}

impl RolloutState {
    /// Where `release` stands.
    pub fn of(release: &Release, layout: &Layout) -> Self {
        let (meta, applied, ready) = (&release.metadata, applied_settings(release, layout), layout.ready(release));
        let managed_by_helm = meta.annotations.contains_key("meta.helm.sh/release-name")
            || meta.labels.contains_key("helm.toolkit.fluxcd.io/name")
            || meta.labels.get("app.kubernetes.io/managed-by").is_some_and(|manager| manager == "Helm");
        let (is_deleted, version) = (meta.deletion_timestamp.is_some(), super::applied::version(applied.as_ref()));
        let cause = || ready.iter().flat_map(|ready| ready.message.chars().take(MAX_CAUSE)).collect::<String>().into();
        let health = match ready.as_ref().map(|ready| (ready.status.as_str(), ready.reason.as_str())) {
            _ if release.condition("Ready").is_none() => Health::Untouched,
            Some(("True", _)) => Health::Ready,
            _ if is_deleted => Health::Starting,
            Some((status, reason))
                if (status == "False" && reason != Verdict::PROGRESSING) || has_failed(release, 0) =>
            {
                Health::Failing {
                    cause: cause(),
                    on_moved_source: version.number().is_none() && has_new_chart(release),
                }
            }
            _ => Health::Starting,
        };
        let upgrade = applied.as_ref().and_then(|applied| applied.upgrade.clone());
        let watch = upgrade.filter(|_| !is_deleted && health != Health::Untouched).and_then(|upgrade| {
            // After a later edit a failure may as well be the tenant's, unless the upgrade has yet to succeed.
            let is_edited = Some(upgrade.generation) != meta.generation;
            // A restored release counts its generations anew.
            let generation = upgrade.generation.min(meta.generation.unwrap_or_default());
            let is_seen = |it: &Condition| it.observed_generation >= Some(generation);
            let outcome = match release.condition("Ready") {
                _ if upgrade.target.is_none() && (is_edited || release.is_suspended()) => return None,
                _ if upgrade.became_ready && is_edited => Outcome::Ready,
                Some(flux) if is_seen(flux) && health == Health::Ready => Outcome::Ready,
                _ if has_failed(release, generation) => Outcome::Failed,
                Some(flux) if is_seen(flux) && flux.status == "True" && upgrade.target.is_none() => Outcome::Ready,
                Some(flux) if is_seen(flux) && flux.status == "True" => Outcome::Starting,
                _ => Outcome::Queued,
            };
            let relapsed_at = ready.as_ref().filter(|_| upgrade.became_ready).map(|ready| ready.last_transition_time.0);
            Some(Box::new(Watch {
                counts: upgrade.was_ready || upgrade.target.is_none(),
                deadline: relapsed_at.unwrap_or(upgrade.at).saturating_add(timeout(release)).unwrap_or(Timestamp::MAX),
                cause: if outcome == Outcome::Ready { Box::default() } else { cause() },
                target: upgrade.target.map(Into::into),
                from: upgrade.from,
                became_ready: upgrade.became_ready,
                outcome,
            }))
        });
        let settings = match applied {
            _ if managed_by_helm => Has::Others,
            Some(applied) => Has::Digest(applied.settings.digest.into()),
            None => Has::Adopted(meta.creation_timestamp.as_ref().map(|time| time.0)),
        };
        let notice = meta.annotations.get(&layout.notice).map(|notice| notice.as_str().into());
        Self { settings, version, health, watch, notice, is_deleted }
    }

    /// Whether the release has yet to get the definition's latest settings.
    pub fn is_stale(&self, baseline: &Baseline) -> bool {
        match &self.settings {
            Has::Others => false,
            Has::Adopted(created) => baseline.changed_at.is_some() && *created <= baseline.changed_at,
            Has::Digest(digest) => **digest != baseline.digest,
        }
    }
}

/// Whether Flux has failed on this generation or a later one. Each retry sets `Ready` to Unknown, and leaves `Released`.
/// A source or a dependency that is not ready yet is no failure until the upgrade's time is up.
fn has_failed(release: &Release, generation: i64) -> bool {
    let is_wait = |reason: &str| {
        matches!(
            reason,
            "SourceNotReady" | "ArtifactFailed" | "DependencyNotReady" | "HealthCheckCanceled" | "ValuesError"
        )
    };
    let conditions = ["Ready", "Released"].into_iter().filter_map(|type_| release.condition(type_));
    let mut failures = conditions.filter(|it| it.status == "False" && !is_wait(&it.reason));
    release.condition("Ready").is_some_and(|ready| ready.status != "True")
        && failures.any(|it| it.observed_generation >= Some(generation))
}

/// Whether Flux's latest attempt, or Helm's latest revision, is of another chart version than the one before.
fn has_new_chart(release: &Release) -> bool {
    let Some(status) = &release.status else { return false };
    let history = status.history.iter().filter(|revision| revision.status.as_deref() != Some("failed"));
    let mut worked = history.take(2).map(|revision| &revision.chart_version);
    worked.any(|version| *version != status.last_attempted_revision)
}

fn timeout(release: &Release) -> SignedDuration {
    let upgrade =
        release.spec.get::<Value>("upgrade").and_then(|upgrade| upgrade["timeout"].as_str().map(str::to_owned));
    upgrade.or_else(|| release.spec.get("timeout")).and_then(|text| text.parse().ok()).unwrap_or(DEFAULT_TIMEOUT)
}
