//! Bringing a definition's release settings to the releases that exist.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::definition::Chart;
use crate::kind::Kind;
use crate::release::{Layout, Release};
use crate::settings::{Declared, ReleaseSettings};
use crate::values::Held;

/// Fields that are replaced whole, never merged.
const ATOMIC: [&str; 4] = ["chart", "chartRef", "kubeConfig", "strategy"];

/// The settings whose change makes helm-controller uninstall (its `ReleaseTargetChanged`, or the remediation of a failed
/// upgrade), replace the workloads with another chart's, leave them behind in another cluster, or act with other rights.
/// A `chart` whose sources the server keeps is the same target in every version.
fn guarded(spec: &Value, chart: Option<&Chart>) -> [(&'static str, Value); 6] {
    let upgrade = &spec["upgrade"];
    let uninstalls =
        upgrade["strategy"]["name"] != "RetryOnFailure" && upgrade["remediation"]["strategy"] == "uninstall";
    let target = |field: &'static str| (field, spec[field].clone());
    [
        ("chart", json!(chart.map(Chart::identity))),
        if chart.is_some() { ("chartRef", Value::Null) } else { target("chartRef") },
        target("targetNamespace"),
        target("kubeConfig"),
        target("serviceAccountName"),
        (REMEDIATION, if uninstalls { upgrade["remediation"].clone() } else { Value::Null }),
    ]
}

const REMEDIATION: &str = "upgrade.remediation";

/// The settings that a release got, kept in an annotation on it.
#[derive(Debug, Serialize, Deserialize)]
struct AppliedSettings {
    settings: Declared,
    /// Present when a rollout changed the spec of a release that was not failing already.
    #[serde(default, rename = "trial", skip_serializing_if = "Option::is_none")]
    upgrade: Option<WatchedUpgrade>,
}

#[derive(Debug, Serialize, Deserialize)]
struct WatchedUpgrade {
    generation: i64,
    at: Timestamp,
}

/// What releases without a record of their settings are taken to have, kept in an annotation on the definition.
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
}

impl Baseline {
    /// The annotation on a definition that holds its baseline.
    pub fn key(definitions_group: &str) -> String {
        format!("{definitions_group}/release-baseline")
    }

    /// The baseline that follows from the stored annotation, now that the definition has these settings.
    pub fn observe(stored: Option<&str>, settings: &ReleaseSettings, now: Timestamp) -> Self {
        let digest = settings.declared.digest.clone();
        match stored.and_then(|text| serde_json::from_str::<Self>(text).ok()) {
            Some(baseline) if baseline.digest == digest => baseline,
            Some(baseline) => Self { digest, changed_at: Some(now), ..baseline },
            None => Self { adopted: settings.declared.clone(), digest, changed_at: None },
        }
    }
}

/// The little that a rollout needs to know of every release.
#[derive(Clone, Debug, PartialEq)]
pub enum RolloutState {
    /// Another Helm release manages it.
    LeftAlone,
    /// We did not create it and have not updated it.
    Adopted {
        /// When it was created.
        created: Option<Timestamp>,
    },
    /// It has the settings with this digest.
    Applied {
        /// The settings' digest.
        digest: Box<str>,
        /// How it has fared with them.
        outcome: Outcome,
    },
}

/// How a release has fared since a rollout changed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// It is ready, or its state says nothing about the new settings.
    Settled,
    /// Flux, which has reconciled it before, has not got to the change made at this time.
    Queued(Timestamp),
    /// Flux is at work on it.
    Upgrading,
    /// Flux reports a failure.
    Failed,
}

impl RolloutState {
    /// Where `release` stands.
    pub fn of(release: &Release, layout: &Layout) -> Self {
        let meta = &release.metadata;
        let managed_by_helm = meta.annotations.contains_key("meta.helm.sh/release-name")
            || meta.labels.contains_key("helm.toolkit.fluxcd.io/name")
            || meta.labels.get("app.kubernetes.io/managed-by").is_some_and(|manager| manager == "Helm");
        if managed_by_helm {
            return Self::LeftAlone;
        }
        match applied_settings(release, layout) {
            Some(applied) => {
                Self::Applied { outcome: outcome(release, applied.upgrade), digest: applied.settings.digest.into() }
            }
            None => Self::Adopted { created: meta.creation_timestamp.as_ref().map(|time| time.0) },
        }
    }

    /// Whether the release has yet to get the definition's latest settings.
    pub fn is_stale(&self, baseline: &Baseline) -> bool {
        match self {
            Self::LeftAlone => false,
            Self::Adopted { created } => baseline.changed_at.is_some() && *created <= baseline.changed_at,
            Self::Applied { digest, .. } => **digest != baseline.digest,
        }
    }
}

fn outcome(release: &Release, upgrade: Option<WatchedUpgrade>) -> Outcome {
    // After a later edit, a failure may as well be the tenant's.
    let is_running = !release.is_suspended() && release.metadata.deletion_timestamp.is_none();
    let upgrade = upgrade.filter(|upgrade| Some(upgrade.generation) == release.metadata.generation && is_running);
    let (Some(upgrade), Some(ready)) = (upgrade, release.condition("Ready")) else { return Outcome::Settled };
    match ready.status.as_str() {
        "False" => Outcome::Failed,
        _ if ready.observed_generation.is_some_and(|seen| seen < upgrade.generation) => Outcome::Queued(upgrade.at),
        "Unknown" => Outcome::Upgrading,
        _ => Outcome::Settled,
    }
}

fn applied_settings(release: &Release, layout: &Layout) -> Option<AppliedSettings> {
    serde_json::from_str(release.metadata.annotations.get(&layout.applied_settings)?).ok()
}

/// What new settings do to one release.
#[derive(Debug)]
pub struct Change {
    /// The release with the new settings and the record of them.
    pub release: Release,
    /// Whether the spec changes, so that Flux looks at the release again.
    pub changes_spec: bool,
    /// The changed fields that need the operator's consent, such as `chartRef`.
    pub guarded: Vec<String>,
}

/// Which of a definition's settings a release has.
pub(crate) struct Comparison {
    pub has_chart: bool,
    /// Whether its values were computed as the definition now says.
    pub has_values: bool,
}

impl Comparison {
    pub fn is_current(&self) -> bool {
        self.has_chart && self.has_values
    }
}

impl Layout {
    /// Notes in the release's applied settings that its values are now those with this digest.
    pub(crate) fn record_values(&self, release: &mut Release, values: Option<String>) {
        if let Some(applied) = applied_settings(release, self).filter(|applied| applied.settings.values != values) {
            let applied = AppliedSettings { settings: applied.settings.with_values(values), ..applied };
            release.metadata.annotations.insert(self.applied_settings.clone(), json!(applied).to_string());
        }
    }
}

impl Kind {
    /// Gives the definition's settings and values to a stored release, both or neither. Of the settings only what
    /// differs from its applied ones, or else from `adopted`, is written: what others have set on the release stays.
    pub fn change(&self, stored: &Release, adopted: &Declared, now: Timestamp) -> Result<Change, Held> {
        let settings = self.release.as_ref().map_err(|problem| Held::Incompatible(vec![self.refusal(problem)]))?;
        // One that is being uninstalled needs no values, and may need the settings to go.
        let keeps_values =
            stored.metadata.deletion_timestamp.is_some() || settings.compare(stored, &self.layout).is_current();
        let release = if keeps_values { stored.clone() } else { self.recompute(stored)? };
        Ok(settings.change(stored, release, adopted, &self.layout, now))
    }
}

impl ReleaseSettings {
    pub(crate) fn compare(&self, release: &Release, layout: &Layout) -> Comparison {
        let (applied, declared) = (applied_settings(release, layout).map(|applied| applied.settings), &self.declared);
        let has_chart = match &applied {
            Some(applied) if applied.chart.is_some() || declared.chart.is_some() => applied.chart == declared.chart,
            Some(applied) => applied.spec["chartRef"] == declared.spec["chartRef"],
            None => release.spec.get("chartRef") == self.chart_source(),
        };
        Comparison { has_chart, has_values: applied.and_then(|applied| applied.values) == declared.values }
    }

    /// The annotation on a definition by which an operator consents to a guarded change.
    pub fn consent_key(definitions_group: &str) -> String {
        format!("{definitions_group}/consent")
    }

    /// The value of that annotation that consents to moving releases to these settings' target, and to no other.
    pub fn consent_token(&self) -> String {
        // The default account is the server's flag, which kubectl-appdef need not know to name the token.
        let mut spec = self.spec.clone();
        spec["serviceAccountName"] = self.declared.spec["serviceAccountName"].clone();
        crate::digest(json!(guarded(&spec, self.declared.chart.as_ref())).to_string().as_bytes())
    }

    /// Gives these settings to a release that is not stored yet.
    pub(crate) fn initialize(&self, release: &mut Release, layout: &Layout) {
        release.metadata.labels.extend(self.declared.labels.clone());
        self.spec.as_object().into_iter().flatten().for_each(|(field, value)| release.spec.set(field, value));
        self.record(release, layout, None);
    }

    /// `release` is `stored` with its new values.
    fn change(
        &self,
        stored: &Release,
        mut release: Release,
        adopted: &Declared,
        layout: &Layout,
        now: Timestamp,
    ) -> Change {
        let applied = applied_settings(stored, layout);
        let previous = applied.as_ref().map_or(adopted, |applied| &applied.settings);
        self.apply(previous, &mut release);
        layout.name_values_secret(&mut release);

        let [before, after] = [stored, &release].map(|release| {
            let mut spec = release.spec.clone();
            spec.set("values", &Value::Null);
            json!(spec)
        });
        let risky = |((field, old), (_, new)): ((&str, Value), (&str, Value))| {
            (old != new && !(field == REMEDIATION && new.is_null())).then(|| field.to_owned())
        };
        let (from, to) = (guarded(&before, previous.chart.as_ref()), guarded(&after, self.declared.chart.as_ref()));
        let guarded = from.into_iter().zip(to).filter_map(risky).collect();
        let changes_spec = before != after || !stored.spec.has_same("values", &release.spec);

        let failing = stored.condition("Ready").is_some_and(|ready| ready.status == "False");
        let generation = stored.metadata.generation.unwrap_or_default() + 1;
        self.record(&mut release, layout, (changes_spec && !failing).then_some(WatchedUpgrade { generation, at: now }));
        Change { release, changes_spec, guarded }
    }

    fn apply(&self, previous: &Declared, release: &mut Release) {
        let (declared, labels) = (&self.declared, &mut release.metadata.labels);
        labels.retain(|key, _| declared.labels.contains_key(key) || !previous.labels.contains_key(key));
        let changed = declared.labels.iter().filter(|(key, value)| previous.labels.get(*key) != Some(value));
        labels.extend(changed.map(|(key, value)| (key.clone(), value.clone())));

        for field in changed_fields(&previous.spec, &declared.spec) {
            let stored = release.spec.get(field).unwrap_or_default();
            release.spec.set(field, &revise(field, stored, [&previous.spec, &declared.spec, &self.spec]));
            // Flux takes either a reference or a chart template.
            if field == "chartRef" && !self.spec[field].is_null() {
                release.spec.set("chart", &Value::Null);
            }
        }
        crate::waiting::follow_edit(release, [&previous.spec, &declared.spec, &self.spec]);
    }

    fn record(&self, release: &mut Release, layout: &Layout, upgrade: Option<WatchedUpgrade>) {
        let applied = serde_json::to_string(&AppliedSettings { settings: self.declared.clone(), upgrade })
            .expect("settings serialize");
        release.metadata.annotations.insert(layout.applied_settings.clone(), applied);
    }
}

fn changed_fields<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    let fields = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    fields.filter(|field| old.get(field) != new.get(field)).map(String::as_str).collect()
}

/// The stored value of `field`, with the `wanted` value at each leaf where the declared one changed. So a leaf that is no
/// longer declared goes back to the server's default, or goes.
fn revise(field: &str, stored: Value, parents: [&Value; 3]) -> Value {
    let nested = |parent: &&Value| parent.get(field).is_none_or(Value::is_object);
    let [old, new, wanted] = parents.map(|parent| &parent[field]);
    if ATOMIC.contains(&field) || !parents.iter().all(nested) {
        return wanted.clone();
    }
    let mut fields = if let Value::Object(fields) = stored { fields } else { Map::new() };
    for child in changed_fields(old, new) {
        let value = revise(child, fields.remove(child).unwrap_or_default(), [old, new, wanted]);
        fields.extend((!value.is_null()).then(|| (child.to_owned(), value)));
    }
    if fields.is_empty() && wanted.is_null() { Value::Null } else { fields.into() }
}
