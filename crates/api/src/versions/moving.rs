//! Whether an object can move to another version, and what it is told while it has not.

use apps_machinery::field::FieldError;
use apps_machinery::status::MAX_CAUSES;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::{Value, json};

use super::VersionId;
use crate::kind::Kind;
use crate::release::Release;
use crate::rollout::Change;
use crate::settings::Declared;
use crate::values::Held;

/// Why a rollout leaves an object where it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Stays {
    /// Its tenant has pinned it.
    Pinned,
    /// It is paused, so an upgrade would prove nothing, and would start unwatched at the resume.
    Paused,
    /// The new version or values do not accept it.
    Incompatible(Held),
}

impl Stays {
    /// The reason of the `UpToDate` condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Pinned => "Pinned",
            Self::Paused => "Waiting",
            Self::Incompatible(_) => "Incompatible",
        }
    }
}

impl std::fmt::Display for Stays {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pinned => f.write_str("it is pinned"),
            Self::Paused => f.write_str("it is paused"),
            Self::Incompatible(held) => held.fmt(f),
        }
    }
}

impl Kind {
    /// Gives a stored release this kind's chart, values and settings, all or none.
    pub fn forward(&self, stored: &Release, adopted: &Declared, now: Timestamp) -> Result<Change, Stays> {
        let settings = self.release.as_ref().map_err(|problem| refused(vec![self.refusal(problem)]))?;
        let change = settings.change(stored, self.with_own_values(stored)?, adopted, &self.layout, now);
        let is_paused = stored.is_suspended() && stored.metadata.deletion_timestamp.is_none();
        if change.upgrades && is_paused { Err(Stays::Paused) } else { Ok(change) }
    }

    /// Gives the newest settings to a release that stays on an older version, if it lacks them.
    pub fn in_place(&self, stored: &Release, adopted: &Declared, now: Timestamp) -> Option<Change> {
        let running = self.running(stored).older?;
        let has_them =
            self.layout.settings_digest(stored).as_ref() == Some(&running.release.as_ref().ok()?.declared.digest);
        (!has_them).then(|| running.forward(stored, adopted, now).ok())?
    }

    /// The release with the values of this version, and its chart and settings as they were.
    fn with_own_values(&self, stored: &Release) -> Result<Release, Stays> {
        let (version, mut release) = (self.layout.version(stored), stored.clone());
        let settings = self.release.as_ref().ok();
        let has_chart = settings.is_some_and(|settings| settings.has_chart(stored, &self.layout));
        let has_values = settings.is_some_and(|settings| settings.has_values(stored, &self.layout));
        // One that is being uninstalled needs no values, and may need the settings to go.
        if stored.metadata.deletion_timestamp.is_some() || (has_chart && has_values) {
            return Ok(release);
        }
        if has_chart {
            return self.recompute(stored).map_err(Stays::Incompatible);
        }
        let running = self.running(stored);
        let metadata = self.layout.read_metadata(stored, self.object_name(&stored.metadata.name).unwrap_or_default());
        if self.pin(&metadata).is_some_and(|pin| Some(pin) == version.number()) && self.rollout.can_hold(&version) {
            return Err(Stays::Pinned);
        }
        if let Some(before) = self.layout.stored_spec(stored) {
            let mut object = json!({"metadata": {"name": metadata.name, "namespace": metadata.namespace, "labels": metadata.labels}});
            if let Some(spec) = &before {
                object["spec"] = spec.clone();
            }
            let mut faults = self.dropped_fields(&running, &mut object);
            object = self.defaulted(object);
            faults.extend(Vec::from_iter(
                self.new_faults(&running, &object)
                    .into_iter()
                    .filter(|new| faults.iter().all(|it| it.field != new.field)),
            ));
            faults.truncate(MAX_CAUSES);
            if !faults.is_empty() {
                return Err(refused(faults));
            }
            if let Some(spec) = object.get("spec").filter(|spec| Some(*spec) != before.as_ref()) {
                let too_large =
                    |error: apps_machinery::ApiError| refused(vec![FieldError::forbidden("spec", error.message())]);
                self.layout.replace_stored_spec(&mut release, spec).map_err(too_large)?;
            }
        }
        let release = self.recompute(&release).map_err(Stays::Incompatible)?;
        let dropped = self.dropped_values(&running, &release);
        if dropped.is_empty() { Ok(release) } else { Err(refused(dropped)) }
    }

    /// The fields that an object of an `earlier` version sets and this one has dropped. Those that only hold the earlier
    /// default are removed.
    pub(crate) fn dropped_fields(&self, earlier: &Kind, object: &mut Value) -> Vec<FieldError> {
        let earlier = earlier.problem().is_none().then_some(&earlier.schema);
        let paths = object.get_mut("spec").map(|spec| self.schema.dropped_since(earlier, spec));
        paths.iter().flatten().take(MAX_CAUSES).map(|path| self.dropped(path)).collect()
    }

    /// The same of a release's values, where the chart's schema is not the tenant's API.
    pub(crate) fn dropped_values(&self, earlier: &Kind, release: &Release) -> Vec<FieldError> {
        let (Some(schema), Some(mut values)) = (self.values.chart_schema(), release.tenant_values()) else {
            return Vec::new();
        };
        let paths = schema.dropped_since(earlier.values.chart_schema(), &mut values);
        paths.iter().take(MAX_CAUSES).map(|path| self.dropped(&path.replacen("spec", "values", 1))).collect()
    }

    /// The faults that an object has under this version and not under the `earlier`. Nothing is ratcheted, since the
    /// chart changes.
    pub(crate) fn new_faults(&self, earlier: &Kind, object: &Value) -> Vec<FieldError> {
        let mut faults = self.spec_faults(object, None).errors;
        if !faults.is_empty() && earlier.problem().is_none() {
            let known = earlier.spec_faults(&earlier.defaulted(object.clone()), None).errors;
            faults.retain(|fault| !known.contains(fault));
        }
        faults
    }

    fn defaulted(&self, mut object: Value) -> Value {
        object.get_mut("spec").into_iter().for_each(|spec| self.apply_defaults(spec));
        object
    }

    fn dropped(&self, path: &str) -> FieldError {
        FieldError::forbidden(
            path,
            format!("{} no longer has this field, and would ignore it", self.versions.id.label()),
        )
    }

    /// What the release lacks of this kind's chart and values, if anything.
    pub(crate) fn lack(&self, release: &Release) -> Option<String> {
        let (settings, version) = (self.release.as_ref().ok()?, self.layout.version(release));
        match version == self.versions.id {
            _ if version == VersionId::default() || release.metadata.deletion_timestamp.is_some() => None,
            true if settings.has_values(release, &self.layout) => None,
            true => Some("it does not have the definition's new values".to_owned()),
            false => Some(format!("it runs {}, and the newest is {}", version.label(), self.versions.id.label())),
        }
    }

    /// The reason and message of an `UpToDate` that is false.
    fn behind(&self, release: &Release) -> Option<(&'static str, String)> {
        let what = self.lack(release)?;
        let stays = self.with_own_values(release).err().or(release.is_suspended().then_some(Stays::Paused));
        Some(match stays {
            Some(stays) => (stays.reason(), format!("{what}: {stays}")),
            None => ("Waiting", format!("{what}: the operator's rollout has not reached it")),
        })
    }

    /// Why the release cannot get this kind's values, if it lacks them and cannot.
    pub(crate) fn held(&self, release: &Release) -> Option<Held> {
        match self.with_own_values(release) {
            Err(Stays::Incompatible(held)) => Some(held),
            _ => None,
        }
    }

    /// The `UpToDate` condition. It is true only of something that Flux has installed.
    pub(crate) fn up_to_date(&self, release: &Release) -> Option<Condition> {
        let current = || {
            let is_ours = self.problem().is_none() && self.layout.settings_digest(release).is_some();
            (is_ours && release.has_inventory())
                .then(|| ("Current", "it has the definition's newest chart and values".to_owned()))
        };
        let (reason, message) = self.behind(release).or_else(current)?;
        let since = self.layout.upgraded_at(release).map(Time).or(release.metadata.creation_timestamp.clone());
        Some(Condition {
            type_: "UpToDate".into(),
            status: if reason == "Current" { "True" } else { "False" }.into(),
            reason: reason.into(),
            message,
            observed_generation: release.metadata.generation,
            last_transition_time: since.unwrap_or(Time(Timestamp::UNIX_EPOCH)),
        })
    }
}

fn refused(faults: Vec<FieldError>) -> Stays {
    Stays::Incompatible(Held::Incompatible(faults))
}
