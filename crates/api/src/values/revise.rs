//! Bringing a release's values up to date: at a tenant's write, and in a rollout.

use apps_machinery::ApiError;
use apps_machinery::field::FieldError;
use apps_machinery::text::aggregate;
use serde_json::Value;

use super::{Computed, Reference, Report};
use crate::application::Application;
use crate::kind::Kind;
use crate::release::Release;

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

    fn awaits_write(&self, reference: &Reference) -> FieldError {
        let (source, request) = (&reference.source, &self.layout.reconcile_request);
        let why =
            format!("would refer to {source}; someone with the right to that has to set the annotation {request}");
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
        let keeps_chart = self.release.as_ref().is_ok_and(|it| it.has_chart(stored, &self.layout));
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
        let version = self.after_write(release, &old.metadata, &new.metadata)?;
        let mut references = self.awaited_references(release, old, new);
        if version.values.have_references()
            && let Plan::Compute(computed) = version.plan(Some((release, old)), new)?
        {
            references.extend(computed.references);
        }
        let known = self.layout.references(release);
        references.retain(|reference| !known.contains(reference));
        Ok(references)
    }

    /// The references of this version that hold an object back on an older one, if the write asks to allow them.
    pub(crate) fn awaited_references(&self, release: &Release, old: &Application, new: &Application) -> Vec<Reference> {
        let is_awaited = self.is_awaited(release, old, new) && self.running(release).older.is_some();
        let computed = is_awaited.then(|| self.compute_stored(release).ok()).flatten();
        computed.map(|(_, computed)| computed.references).unwrap_or_default()
    }

    fn is_awaited(&self, release: &Release, old: &Application, new: &Application) -> bool {
        self.layout.requests_reconcile(&old.metadata, &new.metadata)
            && matches!(self.held(release), Some(Held::AwaitsWrite(_)))
    }

    /// Stores a valid object's `spec` and values. `old` is none for a create.
    pub(crate) fn write_values(
        &self,
        release: &mut Release,
        old: Option<&Application>,
        new: &Application,
    ) -> Result<(), ApiError> {
        let plan = self.plan(old.map(|old| (&*release, old)), new)?;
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
        Ok(())
    }

    fn plan(&self, stored: Option<(&Release, &Application)>, new: &Application) -> Result<Plan, ApiError> {
        if let Some((release, old)) = stored {
            // Any change to the values is a Helm upgrade, also one that only writes out defaults.
            let changes = old.spec != new.spec || self.relabels_values(new.spec.as_ref(), &old.metadata, &new.metadata);
            let moves = self.moving_pin(release, &old.metadata, &new.metadata).is_some();
            if !changes && !moves && !self.is_awaited(release, old, new) {
                return Ok(Plan::Keep);
            }
        }
        if !self.values.are_computed() {
            return Ok(Plan::Pass);
        }
        let name = new.metadata.name.as_deref().unwrap_or_default();
        let computed = self.compute(&self.variables(new.spec.as_ref(), &new.metadata));
        computed.map(Plan::Compute).map_err(|error| ApiError::invalid(&self.resource, name, vec![error]))
    }

    fn store(&self, release: &mut Release, spec: Option<&Value>, plan: Plan) -> Result<(), ApiError> {
        let layout = &self.layout;
        match plan {
            Plan::Keep => return Ok(()),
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
