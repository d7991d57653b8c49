//! What the server keeps of a version once the definition has moved on.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::id::VersionId;
use crate::definition::{ApplicationDefinition, ApplicationSpec, Chart, ChartRef};
use crate::release::packed::{pack, unpack};

/// A version as its ConfigMap holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredVersion {
    /// Its chart, if the server keeps the sources.
    pub chart: Option<Chart>,
    /// Or else the operator's source.
    pub chart_ref: Option<ChartRef>,
    /// Its schema, values and outputs, packed.
    content: Arc<str>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Content {
    application: ApplicationSpec,
    values: Map<String, Value>,
    merge_spec: Option<bool>,
    outputs: BTreeMap<String, String>,
}

impl StoredVersion {
    /// The version that a definition is at.
    pub fn of(definition: &ApplicationDefinition) -> Self {
        let (spec, release) = (&definition.spec, &definition.spec.release);
        let content = Content {
            application: spec.application.clone(),
            values: release.values.clone(),
            merge_spec: release.merge_spec,
            outputs: spec.outputs.clone(),
        };
        Self { chart: release.chart.clone(), chart_ref: release.chart_ref.clone(), content: pack(&content).into() }
    }

    /// The label of a ConfigMap that holds a version, and its annotation with the definition's name.
    pub fn key(group: &str) -> String {
        format!("{group}/version-of")
    }

    /// Its name.
    pub fn id(&self) -> VersionId {
        VersionId::new(self.chart.as_ref(), self.chart_ref.as_ref())
    }

    /// The name of its ConfigMap.
    pub fn config_map_name(&self, definition: &str) -> String {
        let digest = crate::digest(format!("{definition} {}", self.id().as_str()).as_bytes());
        Self::name_prefix(definition) + &digest
    }

    /// How the names of a definition's ConfigMaps start.
    pub fn name_prefix(definition: &str) -> String {
        format!("{}.version-", format!("{definition:.200}").trim_end_matches(['.', '-']))
    }

    /// The `data` of its ConfigMap.
    pub fn data(&self) -> Value {
        let source = serde_json::json!([self.chart, self.chart_ref]).to_string();
        serde_json::json!({"source": source, "content": self.content})
    }

    /// The name of the definition and its version, from a ConfigMap.
    pub fn from_config_map(object: &Value, group: &str) -> Option<(String, Self)> {
        let (chart, chart_ref) = serde_json::from_str(object["data"]["source"].as_str()?).ok()?;
        let version = Self { chart, chart_ref, content: object["data"]["content"].as_str()?.into() };
        Some((object["metadata"]["annotations"][Self::key(group)].as_str()?.to_owned(), version))
    }

    /// Its chart, with the newest credentials if those are for the same repository.
    pub(super) fn chart_beside(&self, newest: Option<&Chart>) -> Option<Chart> {
        let chart = self.chart.clone()?;
        Some(match newest.filter(|newest| newest.identity().0 == chart.identity().0) {
            Some(newest) => Chart { name: chart.name, version: chart.version, ..newest.clone() },
            None => chart,
        })
    }

    /// The `newest` definition as it would be at this version. None if someone has damaged the ConfigMap.
    pub(super) fn restore(&self, newest: &ApplicationDefinition) -> Option<ApplicationDefinition> {
        let Content { application, values, merge_spec, outputs } = unpack(&self.content)?;
        let mut definition = newest.clone();
        let (spec, names) = (&mut definition.spec, newest.spec.application.clone());
        spec.application = ApplicationSpec {
            open_api_schema: application.open_api_schema,
            values_schema: application.values_schema,
            chart_values: application.chart_values,
            expose: application.expose,
            hints: application.hints,
            validations: application.validations,
            scale: application.scale.or(names.scale.clone()),
            ..names
        };
        (spec.release.chart, spec.release.chart_ref) =
            (self.chart_beside(spec.release.chart.as_ref()), self.chart_ref.clone());
        (spec.release.values, spec.release.merge_spec, spec.outputs) = (values, merge_spec, outputs);
        Some(definition)
    }
}

/// A definition without the large texts that each version has for itself.
pub(super) fn shared_part(definition: &ApplicationDefinition) -> ApplicationDefinition {
    let (given, mut spec) = (&definition.spec, crate::definition::DefinitionSpec::default());
    spec.application =
        ApplicationSpec { open_api_schema: None, values_schema: None, chart_values: None, ..given.application.clone() };
    (spec.release, spec.policies) = (given.release.clone(), given.policies.clone());
    let mut shared = ApplicationDefinition::new("", spec);
    let annotations = definition.metadata.annotations.iter().flatten();
    let settings = annotations.filter(|(key, _)| crate::settings::ANNOTATIONS.contains(&key.as_str()));
    shared.metadata.annotations = Some(settings.map(|(key, value)| (key.clone(), value.clone())).collect());
    shared
}
