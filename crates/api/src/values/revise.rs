//! Bringing a release's values up to date: at a tenant's write, and in a rollout.

use apps_machinery::ApiError;
use apps_machinery::field::FieldError;
use apps_machinery::text::aggregate;
use serde_json::Value;

use super::{Computed, Reference, Report};
use crate::application::Application;
use crate::kind::Kind;
use crate::release::Release;

/// In the place of a digest, for values that no longer follow from the stored `spec`.
const OUT_OF_DATE: &str = "out-of-date";

/// Why a stored object cannot get a kind's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Held {
    /// Its `spec` conflicts with them, an expression fails on it, or the result is refused.
    Incompatible(Vec<FieldError>),
    /// They refer to something that its tenant named, and only a caller can be checked for the right to that.
    AwaitsWrite(Vec<FieldError>),
}

impl Held {
    /// The fields at fault.
    pub fn faults(&self) -> &[FieldError] {
        let (Self::Incompatible(faults) | Self::AwaitsWrite(faults)) = self;
        faults
    }
}

impl std::fmt::Display for Held {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&aggregate(self.faults().iter().take(8).map(ToString::to_string)))
    }
}

/// What a write does to the values.
enum Plan {
    Keep,
    /// They are the object's `spec`.
    Pass,
    Compute(Computed),
    /// They stay, and the rollout of the chart computes them from the new `spec`.
    Defer(Vec<Reference>),
}

impl Kind {
    /// The release with the values that this kind gives to its object, whose `spec` stays as it is. The release's chart
    /// and other settings are not touched. A fault that the stored values have too holds it only if the chart changes.
    pub fn recompute(&self, stored: &Release) -> Result<Release, Held> {
        let (layout, mut release) = (&self.layout, stored.clone());
        if !self.values.are_computed() && !layout.has_computed_values(stored) {
            return Ok(release);
        }
        let (spec, computed) = self.compute_stored(stored)?;
        let allowed = layout.allowed_sources(stored);
        let references = computed.references.iter().zip(&computed.spelled_out);
        let chosen =
            references.filter(|(reference, spelled_out)| !**spelled_out && !allowed.contains(&reference.source));
        let faults = Vec::from_iter(chosen.map(|(reference, _)| self.awaits_write(reference)));
        if !faults.is_empty() {
            return Err(Held::AwaitsWrite(faults));
        }
        let plan = if self.values.are_computed() { Plan::Compute(computed) } else { Plan::Pass };
        let too_large = |error: ApiError| Held::Incompatible(vec![FieldError::forbidden("spec", error.message())]);
        self.store(&mut release, spec.as_ref(), plan).map_err(too_large)?;
        Ok(release)
    }

    /// Why the release does not get the definition's present values, if it lacks them.
    pub fn held(&self, release: &Release) -> Option<Held> {
        let may_be_stale = self.values.are_computed() || self.layout.has_computed_values(release);
        let settings = self.release.as_ref().ok().filter(|_| may_be_stale)?;
        (!settings.compare(release, &self.layout).is_current()).then(|| self.recompute(release).err())?
    }

    fn awaits_write(&self, reference: &Reference) -> FieldError {
        let (source, request) = (&reference.source, &self.layout.reconcile_request);
        let why = format!(
            "would refer to {source}; someone with the right to that has to change spec, or set the annotation {request}"
        );
        FieldError::forbidden(reference.field(), why)
    }

    /// The stored `spec` and its judged values.
    fn compute_stored(&self, stored: &Release) -> Result<(Option<Value>, Computed), Held> {
        let refused = |error| Held::Incompatible(vec![error]);
        let damaged = || refused(FieldError::required("spec", "the release's annotation with it is damaged"));
        let spec = self.layout.stored_spec(stored).ok_or_else(damaged)?;
        let mut defaulted = spec.clone();
        defaulted.iter_mut().for_each(|spec| self.apply_defaults(spec));
        let name = self.object_name(&stored.metadata.name).unwrap_or_default();
        let variables = self.variables(defaulted.as_ref(), &self.layout.read_identity(stored, name));
        let computed = self.compute(&variables).map_err(refused)?;
        let keeps_chart = self.release.as_ref().is_ok_and(|it| it.compare(stored, &self.layout).has_chart);
        let before = || keeps_chart.then(|| self.values_with_stand_ins(stored));
        match self.judge(&variables, &computed, before).errors {
            errors if errors.is_empty() => Ok((spec, computed)),
            errors => Err(Held::Incompatible(errors)),
        }
    }

    /// The references that writing `new` would add, each of which takes a right of the caller's.
    pub fn new_references(
        &self,
        release: &Release,
        old: &Application,
        new: &Application,
    ) -> Result<Vec<Reference>, ApiError> {
        if !self.values.have_references() {
            return Ok(Vec::new());
        }
        let (Plan::Compute(Computed { mut references, .. }) | Plan::Defer(mut references)) =
            self.plan(Some((release, old)), new)?
        else {
            return Ok(Vec::new());
        };
        let known = self.layout.references(release);
        references.retain(|reference| !known.contains(reference));
        Ok(references)
    }

    /// Stores a valid object's `spec` and values. `old` is none for a create. Returns a warning if there is one.
    pub(crate) fn write_values(
        &self,
        release: &mut Release,
        old: Option<&Application>,
        new: &Application,
    ) -> Result<Option<String>, ApiError> {
        let plan = self.plan(old.map(|old| (&*release, old)), new)?;
        let warning = matches!(plan, Plan::Defer(_))
            .then(|| "the change takes effect when the application gets the definition's new chart".to_owned());
        let has_own_spec = self.values.are_computed() || self.layout.has_computed_values(release);
        let before = old.filter(|old| has_own_spec && old.spec != new.spec).map(|_| release.spec.clone());
        self.store(release, new.spec.as_ref(), plan)?;
        if old.is_none() && !self.outputs.is_empty() {
            self.layout.set_report(release, &Report { awaited: true, ..Report::default() });
        }
        if before
            .is_some_and(|before| ["values", "valuesFrom"].iter().all(|field| before.has_same(field, &release.spec)))
        {
            self.layout.raise_generation(release);
        }
        Ok(warning)
    }

    fn plan(&self, stored: Option<(&Release, &Application)>, new: &Application) -> Result<Plan, ApiError> {
        let name = new.metadata.name.as_deref().unwrap_or_default();
        if let Some((release, old)) = stored {
            // Any change to the values is a Helm upgrade, also one that only writes out defaults.
            let changes = old.spec != new.spec || self.relabels_values(new.spec.as_ref(), &old.metadata, &new.metadata);
            let is_awaited = || {
                self.layout.requests_reconcile(&old.metadata, &new.metadata)
                    && matches!(self.held(release), Some(Held::AwaitsWrite(_)))
            };
            if !changes && !is_awaited() {
                return Ok(Plan::Keep);
            }
            if self.would_mix(release) {
                // Were this refused too, nobody could repair an object that holds up its own upgrade.
                if self.recompute(release).is_err() {
                    return Ok(Plan::Defer(match self.planned(new)? {
                        Plan::Compute(computed) => computed.references,
                        _ => Vec::new(),
                    }));
                }
                let why = "its values cannot change until it has the definition's new chart, for which alone they are \
                           computed now; try again when the operator's rollout has reached it";
                return Err(ApiError::conflict(&self.resource, name, why));
            }
        }
        self.planned(new)
    }

    fn planned(&self, new: &Application) -> Result<Plan, ApiError> {
        if !self.values.are_computed() {
            return Ok(Plan::Pass);
        }
        let name = new.metadata.name.as_deref().unwrap_or_default();
        let computed = self.compute(&self.variables(new.spec.as_ref(), &new.metadata));
        computed.map(Plan::Compute).map_err(|error| ApiError::invalid(&self.resource, name, vec![error]))
    }

    /// Whether the release runs another chart than the one that this kind's values are written for.
    fn would_mix(&self, release: &Release) -> bool {
        let has_own_spec = self.values.are_computed() || self.layout.has_computed_values(release);
        let applied = self.release.as_ref().ok().filter(|_| has_own_spec).map(|it| it.compare(release, &self.layout));
        applied.is_some_and(|applied| !applied.has_chart && !applied.has_values)
    }

    fn store(&self, release: &mut Release, spec: Option<&Value>, plan: Plan) -> Result<(), ApiError> {
        let layout = &self.layout;
        match plan {
            Plan::Keep => return Ok(()),
            Plan::Defer(references) => {
                layout.allow_sources(release, &references);
                // So that a rollout comes also if the operator goes back to the old chart.
                layout.record_values(release, Some(OUT_OF_DATE.to_owned()));
                return layout.store_spec(release, spec);
            }
            Plan::Pass => {
                release.set_tenant_values(spec.cloned());
                if release.metadata.annotations.remove(&layout.spec).is_none() {
                    return Ok(());
                }
                layout.store_references(release, &[]);
            }
            Plan::Compute(computed) => {
                layout.store_spec(release, spec)?;
                let values = computed.without_references().into_owned();
                // A release without values keeps having none, and so its generation.
                let is_empty = values.as_object().is_some_and(|values| values.is_empty());
                if !(is_empty && release.spec.get::<serde::de::IgnoredAny>("values").is_none()) {
                    release.set_tenant_values(Some(values));
                }
                layout.store_references(release, &computed.references);
            }
        }
        self.release.iter().for_each(|settings| layout.record_values(release, settings.declared.values.clone()));
        Ok(())
    }
}
