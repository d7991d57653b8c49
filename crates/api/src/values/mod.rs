//! The chart's values where they are not simply the object's `spec`, and what an application gives to others.
//!
//! All of it is a pure function of an object and its [`Kind`]. `docs/values.md` has the rules.

mod braces;
mod copy;
mod environment;
mod judge;
mod merge;
mod outputs;
mod reference;
mod revise;
mod status;
mod stored;
mod template;
mod text;

use std::borrow::Cow;

use apps_cel::Type;
use apps_machinery::field::FieldError;
use apps_schema::Schema;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
pub use outputs::{Lookup, Output, Outputs, Report, Resolved, Step};
pub use reference::{Reference, Source};
pub use revise::Held;
use serde_json::{Map, Value, json};

use self::environment::Variables;
use self::template::{Overlay, Template};
use crate::definition::{ApplicationDefinition, ReleaseSpec};
use crate::kind::Kind;
use crate::release::{Release, ReleaseMeta, annotation};

/// How a kind's values follow from an object. By default they are its `spec`.
#[derive(Default)]
pub struct Values {
    /// None when the values are `spec` itself.
    template: Option<Template>,
    drops_spec: bool,
    /// The chart's schema, when the tenant's API is another.
    chart_schema: Option<Schema>,
}

/// The values of one object.
struct Computed {
    /// With a stand-in for each reference.
    values: Value,
    references: Vec<Reference>,
    /// For each of those, whether the definition spells it out.
    spelled_out: Vec<bool>,
    /// The tenant's values that the template overrides.
    conflicts: Vec<FieldError>,
}

impl ReleaseSpec {
    /// Whether the values are anything but the object's `spec`.
    pub fn computes_values(&self) -> bool {
        !self.values.is_empty() || self.merge_spec == Some(false)
    }

    /// Names all that the values depend on beside the object. None when they are its `spec`.
    pub(crate) fn values_digest(&self) -> Option<String> {
        // `release.name` follows from the target.
        let inputs = || json!([self.values, self.merge_spec != Some(false), self.template.get("targetNamespace")]);
        self.computes_values().then(|| crate::digest(inputs().to_string().as_bytes()))
    }
}

impl Values {
    pub(crate) fn compile(
        definition: &ApplicationDefinition,
        spec_type: &Type,
        chart_schema: Option<Schema>,
    ) -> Result<Self, String> {
        let release = &definition.spec.release;
        let template = release.computes_values().then(|| Template::compile(&release.values, spec_type)).transpose()?;
        Ok(Self { template, drops_spec: release.merge_spec == Some(false), chart_schema })
    }

    /// Whether the values are anything but the object's `spec`.
    pub fn are_computed(&self) -> bool {
        self.template.is_some()
    }

    /// Whether an object can refer to a Secret or to another application.
    pub fn have_references(&self) -> bool {
        self.template.as_ref().is_some_and(|template| !template.references.is_empty())
    }

    /// Whether an object can use an application of this kind.
    pub fn may_use(&self, kind: &str) -> bool {
        let calls = self.template.iter().flat_map(|template| &template.references);
        calls
            .filter(|call| call.function == reference::OUTPUT)
            .any(|call| call.args[0].as_ref().is_none_or(|it| it == kind))
    }

    /// The chart's schema, when the tenant's API is another.
    pub fn chart_schema(&self) -> Option<&Schema> {
        self.chart_schema.as_ref()
    }
}

impl Kind {
    /// An object without `spec` is as one with an empty one.
    fn variables<'a>(&self, spec: Option<&'a Value>, metadata: &ObjectMeta) -> Variables<'a> {
        let empty = || {
            let mut spec = Map::new().into();
            self.apply_defaults(&mut spec);
            Cow::Owned(spec)
        };
        Variables::new(spec.map_or_else(empty, Cow::Borrowed), metadata, &self.helm_name(metadata))
    }

    /// What the chart sees as `.Release.Name`.
    fn helm_name(&self, metadata: &ObjectMeta) -> String {
        if let Some(adopted) = annotation(metadata, &self.layout.adopt) {
            return adopted.to_owned();
        }
        let name = self.release_name(metadata.name.as_deref().unwrap_or_default());
        let Some(target) = self.release.as_ref().ok().and_then(|settings| settings.spec.get("targetNamespace")) else {
            return name;
        };
        let mut release = Release::new(ReleaseMeta::default());
        release.metadata.name = name;
        release.spec.set("targetNamespace", target);
        release.helm_name().unwrap_or_default()
    }

    fn overlay(&self, variables: &Variables) -> Result<Overlay, FieldError> {
        self.values.template.as_ref().map_or_else(|| Ok(Overlay::default()), |template| template.evaluate(variables))
    }

    fn compute(&self, variables: &Variables) -> Result<Computed, FieldError> {
        let Overlay { values, references, spelled_out } = self.overlay(variables)?;
        let (values, conflicts) = match variables.spec.as_object().filter(|_| !self.values.drops_spec) {
            Some(spec) => {
                let mut merged = spec.clone();
                let conflicts = merge::over(&self.schema, &mut merged, values);
                (merged, conflicts)
            }
            None => (values, Vec::new()),
        };
        Ok(Computed { values: values.into(), references, spelled_out, conflicts })
    }

    /// Whether an object with this `spec` has other values under its new labels than under its old.
    fn relabels_values(&self, spec: Option<&Value>, old: &ObjectMeta, new: &ObjectMeta) -> bool {
        let overlay = |metadata| self.overlay(&self.variables(spec, metadata));
        self.values.are_computed() && old.labels != new.labels && overlay(old) != overlay(new)
    }
}

impl Computed {
    /// The values as the release holds them. They must lack each reference's key, since they win over `valuesFrom`.
    fn without_references(&self) -> Cow<'_, Value> {
        let mut values = Cow::Borrowed(&self.values);
        for (key, parents) in self.references.iter().filter_map(|reference| reference.path.split_last()) {
            let parent = parents.iter().try_fold(values.to_mut(), |value, key| value.get_mut(key));
            parent.and_then(Value::as_object_mut).map(|fields| fields.remove(key));
        }
        values
    }
}
