//! The record, on a release and on its definition, of which settings each has.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::progress::Progress;
use super::state::WatchedUpgrade;
use crate::definition::{Chart, ChartRef};
use crate::release::{Layout, Release};
use crate::settings::{Declared, ReleaseSettings};
use crate::versions::VersionId;

/// The settings that a release got, kept in an annotation on it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AppliedSettings {
    pub settings: Declared,
    #[serde(default, rename = "trial", skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<WatchedUpgrade>,
}

impl AppliedSettings {
    pub fn store(&self, release: &mut Release, layout: &Layout) {
        let text = serde_json::to_string(self).expect("settings serialize");
        release.metadata.annotations.insert(layout.applied_settings.clone(), text);
    }
}

pub(super) fn applied_settings(release: &Release, layout: &Layout) -> Option<AppliedSettings> {
    serde_json::from_str(release.metadata.annotations.get(&layout.applied_settings)?).ok()
}

/// The version that a release with this record runs. Of one that we did not create it is not known.
pub(super) fn version(applied: Option<&AppliedSettings>) -> VersionId {
    let of = |declared: &Declared| {
        VersionId::new(declared.chart.as_ref(), ChartRef::deserialize(&declared.spec["chartRef"]).ok().as_ref())
    };
    applied.map(|applied| of(&applied.settings)).unwrap_or_default()
}

/// What releases without a record of their settings are taken to have, and the rollout's progress. It is kept in an
/// annotation on the definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    /// The settings when a server first saw the definition.
    pub adopted: Declared,
    /// The digest of the latest settings.
    pub digest: String,
    /// When the settings last changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Timestamp>,
    /// How far they have got.
    #[serde(default)]
    pub progress: Progress,
}

impl Baseline {
    /// The annotation on a definition that holds its baseline.
    pub fn key(definitions_group: &str) -> String {
        format!("{definitions_group}/release-baseline")
    }

    /// The baseline that follows from the stored annotation, now that the definition has these settings and waves.
    pub fn observe(stored: Option<&str>, settings: &ReleaseSettings, policy: &Policy, now: Timestamp) -> Self {
        let digest = settings.declared.digest.clone();
        let baseline = match stored.and_then(|text| serde_json::from_str::<Self>(text).ok()) {
            Some(baseline) if baseline.digest == digest => baseline,
            Some(baseline) => Self { digest, changed_at: Some(now), ..baseline },
            None => {
                Self { adopted: settings.declared.clone(), digest, changed_at: None, progress: Progress::default() }
            }
        };
        Self { progress: baseline.progress.observe(&settings.target, policy), ..baseline }
    }
}

impl Layout {
    /// The version that a release runs.
    pub fn version(&self, release: &Release) -> VersionId {
        version(applied_settings(release, self).as_ref())
    }

    /// The chart that a release has, if the server keeps its sources.
    pub fn chart(&self, release: &Release) -> Option<Chart> {
        applied_settings(release, self)?.settings.chart
    }

    /// The version before an upgrade that never became ready.
    pub(crate) fn way_back(&self, release: &Release) -> Option<VersionId> {
        applied_settings(release, self)?.upgrade.filter(|it| !it.became_ready && !self.is_ready(release))?.from
    }

    pub(crate) fn settings_digest(&self, release: &Release) -> Option<String> {
        Some(applied_settings(release, self)?.settings.digest)
    }

    pub(crate) fn upgraded_at(&self, release: &Release) -> Option<Timestamp> {
        Some(applied_settings(release, self)?.upgrade.filter(|upgrade| upgrade.target.is_some())?.at)
    }

    /// Records that the release became ready after its upgrade. Returns whether that is news.
    pub(super) fn mark_ready(&self, release: &mut Release) -> bool {
        let Some(mut applied) = applied_settings(release, self) else { return false };
        let is_news = applied.upgrade.as_mut().is_some_and(|it| !std::mem::replace(&mut it.became_ready, true));
        applied.store(release, self);
        is_news
    }

    /// Notes in the release's applied settings that its values are now those with this digest.
    pub(crate) fn record_values(&self, release: &mut Release, values: Option<String>) {
        if let Some(applied) = applied_settings(release, self).filter(|applied| applied.settings.values != values) {
            AppliedSettings { settings: applied.settings.with_values(values), ..applied }.store(release, self);
        }
    }
}

impl ReleaseSettings {
    /// Whether the release's values were computed as these settings say.
    pub(crate) fn has_values(&self, release: &Release, layout: &Layout) -> bool {
        applied_settings(release, layout).and_then(|applied| applied.settings.values) == self.declared.values
    }

    /// Whether the release has the chart of these settings.
    pub(crate) fn has_chart(&self, release: &Release, layout: &Layout) -> bool {
        match applied_settings(release, layout) {
            Some(applied) => version(Some(&applied)) == self.version,
            None => release.spec.get("chartRef") == self.chart_source(),
        }
    }

    /// Gives these settings to a release that is not stored yet.
    pub(crate) fn initialize(&self, release: &mut Release, layout: &Layout) {
        release.metadata.labels.extend(self.declared.labels.clone());
        self.spec.as_object().into_iter().flatten().for_each(|(field, value)| release.spec.set(field, value));
        AppliedSettings { settings: self.declared.clone(), upgrade: None }.store(release, layout);
    }
}
