//! What new settings do to one release.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::applied::{AppliedSettings, applied_settings};
use super::state::WatchedUpgrade;
use crate::definition::Chart;
use crate::release::{Layout, Release};
use crate::settings::{Declared, ReleaseSettings};

/// The fields that name the chart.
const SOURCE: [&str; 2] = ["chart", "chartRef"];
/// The fields beside the values whose change makes Helm upgrade or install.
pub(crate) const UPGRADING: [&str; 8] = [
    "chart",
    "chartRef",
    "commonMetadata",
    "kubeConfig",
    "postRenderStrategy",
    "postRenderers",
    "targetNamespace",
    "valuesFrom",
];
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

/// What new settings do to one release.
#[derive(Debug)]
pub struct Change {
    /// The release with the new settings and the record of them.
    pub release: Release,
    /// Whether the spec changes, so that Flux looks at the release again.
    pub changes_spec: bool,
    /// Whether Helm upgrades.
    pub upgrades: bool,
    /// Whether it refers to another source afterwards.
    pub changes_source: bool,
    /// The changed fields that need the operator's consent, such as `chartRef`.
    pub guarded: Vec<String>,
}

impl ReleaseSettings {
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

    /// `release` is `stored` with its new values. Of the settings only what differs from its applied ones, or else from
    /// `adopted`, is written: what others have set on the release stays.
    pub(crate) fn change(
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
        let changes_values = !stored.spec.has_same("values", &release.spec);
        let differs = |field: &&str| before[field] != after[field];
        let (changes_spec, upgrades) =
            (changes_values || before != after, changes_values || UPGRADING.iter().any(differs));

        let (earlier, generation) =
            (applied.and_then(|it| it.upgrade), stored.metadata.generation.unwrap_or_default() + 1);
        let upgrade = match earlier {
            _ if upgrades => Some(WatchedUpgrade::begin(stored, earlier, &self.target.digest, layout, now)),
            _ if !changes_spec => earlier,
            // The new settings may be what it lacked, such as more time.
            Some(open) if open.target.is_some() && !open.became_ready => {
                Some(WatchedUpgrade { generation, at: now, ..open })
            }
            _ if stored.condition("Ready").is_some_and(|ready| ready.status == "False") => None,
            _ => Some(WatchedUpgrade { generation, at: now, ..WatchedUpgrade::default() }),
        };
        AppliedSettings { settings: self.declared.clone(), upgrade }.store(&mut release, layout);
        Change { release, changes_spec, upgrades, changes_source: SOURCE.iter().any(differs), guarded }
    }

    /// Gives a release the chart alone, for a tenant's pin. The other settings may await the operator's consent.
    pub(crate) fn change_chart(&self, stored: &Release, release: &mut Release, layout: &Layout, now: Timestamp) {
        let Some(AppliedSettings { mut settings, upgrade }) = applied_settings(release, layout) else { return };
        for field in SOURCE {
            release.spec.set(field, &self.spec[field]);
            json_patch::merge(&mut settings.spec, &json!({field: null}));
            json_patch::merge(&mut settings.spec, &json!({field: self.declared.spec[field]}));
        }
        let settings =
            Declared { chart: self.declared.chart.clone(), ..settings }.with_values(self.declared.values.clone());
        // The spec that came with the pin is the tenant's, so the outcome says nothing about the version.
        let target = if self.version == self.target.version { &self.target.digest } else { "" };
        let upgrade =
            WatchedUpgrade { was_ready: false, ..WatchedUpgrade::begin(stored, upgrade, target, layout, now) };
        AppliedSettings { settings, upgrade: Some(upgrade) }.store(release, layout);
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
