//! Judging computed values: by the chart's schema, by the template policy, and by what Flux can read.

use apps_machinery::field::{FieldError, FieldErrorKind};
use apps_schema::Schema;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use super::environment::Variables;
use super::template::{Origin, rooted};
use super::text::one_line;
use super::{Computed, braces};
use crate::kind::Kind;
use crate::policy::Findings;
use crate::release::unreadable;

impl Kind {
    /// The chart's schema, whether or not it is the tenant's API too.
    pub(super) fn values_schema(&self) -> Option<&Schema> {
        self.values.chart_schema().or(self.schema.is_charts().then_some(&self.schema))
    }

    /// The faults of a whole object under the tenant's API. What the chart requires may be the operator's to give.
    pub(crate) fn validate_spec(&self, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        match self.values.are_computed() && self.schema.is_charts() {
            true => self.schema.validate_part(object, old),
            false => self.schema.validate(object, old),
        }
    }

    /// Judges the values of an object whose `spec` is valid, if the write changes them.
    pub(crate) fn validate_values(
        &self,
        (spec, metadata): (Option<&Value>, &ObjectMeta),
        old: Option<(Option<&Value>, &ObjectMeta)>,
    ) -> Findings {
        let changes = |(old_spec, old_meta)| old_spec != spec || self.relabels_values(spec, old_meta, metadata);
        if !(self.values.are_computed() || self.values.chart_schema().is_some()) || !old.is_none_or(changes) {
            return Findings::default();
        }
        let variables = self.variables(spec, metadata);
        let before = || old.and_then(|(spec, metadata)| self.compute(&self.variables(spec, metadata)).ok());
        match self.compute(&variables) {
            Ok(computed) => self.judge(&variables, &computed, || before().map(|computed| computed.values)),
            Err(error) => Findings { errors: vec![error], warnings: Vec::new() },
        }
    }

    /// The chart's schema passes over what is as in the values `before`.
    pub(super) fn judge(
        &self,
        variables: &Variables,
        computed: &Computed,
        before: impl FnOnce() -> Option<Value>,
    ) -> Findings {
        let mut errors = unreadable(&computed.without_references());
        if let Some(schema) = self.values_schema() {
            let faults = schema.validate_values(&computed.values, None);
            let before = if faults.is_empty() { None } else { before() };
            errors.extend(before.map_or(faults, |before| schema.validate_values(&computed.values, Some(&before))));
        }
        let template = self.values.template.as_ref();
        if let Some(origins) = template.filter(|_| !errors.is_empty()).and_then(|it| it.origins(variables)) {
            errors.iter_mut().for_each(|error| self.attribute(error, &origins));
        }
        let mut findings = Findings { errors: [computed.conflicts.clone(), errors].concat(), warnings: Vec::new() };
        if let Some(template) = template.filter(|_| braces::count(&computed.values) > 0) {
            findings.add_templates(&self.policies, braces::check(template, variables));
        }
        findings
    }

    /// Says where a value comes from that the tenant did not write.
    fn attribute(&self, error: &mut FieldError, origins: &[Origin]) {
        let origin = origins.iter().find(|origin| is_within(&error.field, &origin.path));
        if origin.is_some() || self.values.drops_spec {
            error.field = rooted("values", &error.field);
        }
        let note = match origin.map(|origin| origin.text) {
            Some(Some(text)) => format!("release.values gives it by {}", one_line(&text.source)),
            Some(None) => "it is a constant of release.values".to_owned(),
            None if self.values.drops_spec => "the chart's schema says so of what release.values gives".to_owned(),
            None => return,
        };
        error.detail = if error.detail.is_empty() { note } else { format!("{} ({note})", error.detail) };
    }

    /// What the chart's schema has against `release.values`, whatever the object.
    pub(crate) fn values_warnings(&self) -> Vec<String> {
        let (Some(schema), Some(template)) = (self.values_schema(), &self.values.template) else { return Vec::new() };
        let (mut sample, constants) = template.sample();
        let is_certain = |error: &FieldError| {
            let is_set = || error.field.split('.').skip(1).try_fold(&sample, |value, key| value.get(key)).is_some();
            constants.iter().any(|path| is_within(&error.field, path))
                || (matches!(error.kind, FieldErrorKind::TypeInvalid | FieldErrorKind::Forbidden) && is_set())
        };
        let refused = schema.validate_values(&sample, None).into_iter().filter(is_certain).map(|error| {
            let field = rooted("spec.release.values", &error.field);
            format!("{field}: the chart's schema will refuse this: {}", FieldError { value: None, ..error }.body())
        });
        let mut warnings = Vec::from_iter(refused);
        let typos = schema.prune(&mut sample, None).warnings;
        warnings.extend(typos.iter().map(|typo| rooted("spec.release.values", &typo.replacen('"', "", 2))));
        warnings
    }
}

pub(super) fn is_within(field: &str, path: &str) -> bool {
    field.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
