//! Judging a definition: first as kube-apiserver does by its CRD, and then as the server does.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use apps_api::definition::{ApplicationSpec, Claims, Reason};
use apps_api::{ApplicationDefinition, Kind, Settings, VERSION};
use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use apps_machinery::{meta, names};
use apps_schema::{Diagnostic, Part, Schema, Source};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::input::{Manifest, Position, steps};
use crate::{publication, terminal};

pub const KIND: &str = "ApplicationDefinition";
/// etcd's default limit on a request, less room for the status and managedFields.
pub const STORABLE_BYTES: usize = (1536 - 48) << 10;

/// The schema of `spec` in our own CRD.
static SPEC: LazyLock<Schema> = LazyLock::new(|| {
    let crd = json!(apps_api::definition::crd(&Settings::default().definitions_group));
    let mut spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone();
    spec["additionalProperties"] = false.into();
    let source = Source { open_api_schema: Some(&spec.to_string()), ..Source::default() };
    Schema::compile(&source).expect("the CRD's own schema compiles")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Something to say about one field of a definition.
#[derive(Debug)]
pub struct Remark {
    pub severity: Severity,
    pub field: Vec<String>,
    /// Where in the field's text.
    pub inside: Option<Position>,
    pub message: String,
}

/// A definition after its checks.
#[derive(Default)]
pub struct Checked {
    pub remarks: Vec<Remark>,
    /// What the server would make of it, unless there are errors.
    pub served: Option<(ApplicationDefinition, Kind)>,
}

pub fn is_one(manifest: &Manifest) -> bool {
    manifest.value["kind"] == KIND
}

/// The bytes that JSON takes in etcd, where Go has escaped three more characters.
pub fn stored_size(json: &str) -> usize {
    json.len() + 5 * json.matches(['<', '>', '&']).count()
}

/// The definitions in the cluster, oldest first.
pub fn live(cluster: &Cluster, group: &str) -> Result<Vec<ApplicationDefinition>> {
    let mut definitions = Vec::<ApplicationDefinition>::new();
    let found = cluster.list(&["apis", group, VERSION, "applicationdefinitions"], "", |it| definitions.push(it))?;
    if !found {
        bail!("the cluster has no {KIND}s in {group}: is the server installed, and with this definitions group?");
    }
    definitions.sort_by_key(|definition| definition.metadata.creation_timestamp.clone());
    Ok(definitions)
}

/// The server's flags, with its namespace as the chart sources of the `live` definitions show it.
pub fn with_server_namespace(settings: &Settings, live: &[ApplicationDefinition]) -> Settings {
    let mut with_kept_sources = live.iter().filter(|definition| definition.spec.release.chart.is_some());
    let shown = with_kept_sources.find_map(|it| it.status.as_ref()?.chart_source.as_ref()?.namespace.clone());
    Settings { server_namespace: shown.unwrap_or_else(|| settings.server_namespace.clone()), ..settings.clone() }
}

impl Checked {
    /// Checks a definition. With `live`, as an update of that one.
    pub fn new(value: &Value, live: Option<&ApplicationDefinition>, settings: &Settings) -> Self {
        let mut checked = Self::default();
        if let Some(definition) = checked.as_the_host(value.clone(), live) {
            checked.served = checked.as_the_server(&definition, settings).map(|kind| (definition, kind));
        }
        checked
    }

    /// The same for a definition in a file, which can also repeat a key.
    pub fn of(manifest: &Manifest, live: Option<&ApplicationDefinition>, settings: &Settings) -> Self {
        let mut checked = Self::new(&manifest.value, live, settings);
        manifest.duplicates.iter().for_each(|duplicate| checked.error("", duplicate));
        checked
    }

    /// Takes the definition's names, which is an error when an earlier definition has one.
    pub fn claim(&mut self, claims: &mut Claims) {
        let Some((definition, _)) = &self.served else { return };
        if let Some(problem) = claims.take(definition) {
            self.error("spec.application", problem);
        }
    }

    /// Adds what publication simplifies beyond the server's own warnings.
    pub fn explain_publication(&mut self) {
        let Some((definition, _)) = &self.served else { return };
        let application = definition.spec.application.clone();
        for warning in publication::simplifications(&application) {
            self.diagnostic(Severity::Warning, &warning, &application);
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(|remark| remark.severity == Severity::Error)
    }

    /// The definition and its kind, or else nothing after printing the errors.
    pub fn or_report(self, manifest: &Manifest) -> Option<(ApplicationDefinition, Kind)> {
        let name = manifest.text_at("/metadata/name");
        for Remark { field, inside, message, .. } in self.errors() {
            terminal::error(manifest.cite(field, *inside, format_args!("{name}: {message}")));
        }
        self.served
    }

    fn error(&mut self, field: &str, message: impl ToString) {
        self.served = None;
        self.remark(Severity::Error, field, message);
    }

    fn remark(&mut self, severity: Severity, field: &str, message: impl ToString) {
        self.remarks.push(Remark { severity, field: steps(field), inside: None, message: message.to_string() });
    }

    fn diagnostic(&mut self, severity: Severity, diagnostic: &Diagnostic, application: &ApplicationSpec) {
        let text = match diagnostic.part {
            Part::OpenApiSchema => application.open_api_schema.as_deref(),
            Part::ValuesSchema => application.values_schema.as_deref(),
            _ => None,
        };
        let inside = text
            .map(|text| diagnostic.locate(text))
            .or(diagnostic.position)
            .map(|it| Position { line: it.line, column: it.column });
        let field = steps(&format!("spec.application.{}", diagnostic.part));
        self.remarks.push(Remark { severity, field, inside, message: diagnostic.to_string() });
    }

    fn as_the_host(&mut self, mut value: Value, live: Option<&ApplicationDefinition>) -> Option<ApplicationDefinition> {
        if value["apiVersion"].as_str().and_then(|it| it.split_once('/')).is_none_or(|(_, version)| version != VERSION)
        {
            let group = Settings::default().definitions_group;
            self.error("apiVersion", format_args!("apiVersion must be a group and {VERSION}, as in {group}/{VERSION}"));
        }
        let mut unknown = self.metadata(&mut value);
        let fields = value.as_object_mut()?;
        fields.remove("status");
        unknown.extend(
            fields.keys().filter(|key| !["apiVersion", "kind", "metadata", "spec"].contains(&key.as_str())).cloned(),
        );
        unknown.extend(SPEC.prune(&mut value["spec"], None).unknown);
        for path in unknown {
            self.error(&path, format_args!("unknown field {}", quote(&path)));
        }
        SPEC.apply_defaults(&mut value["spec"]);
        for error in SPEC.validate(&value, live.map(|live| json!(live)).as_ref()) {
            self.error(&error.field, &error);
        }
        let size = stored_size(&value.to_string());
        if size > STORABLE_BYTES {
            let (size, limit) = (size.div_ceil(1024), STORABLE_BYTES / 1024);
            self.error("spec", format_args!("the definition is too large for the host, at {size} KiB of {limit}"));
        }
        if self.errors().next().is_some() {
            return None;
        }
        ApplicationDefinition::deserialize(value).map_err(|error| self.error("spec", error)).ok()
    }

    /// Returns the paths of unknown fields.
    fn metadata(&mut self, definition: &mut Value) -> Vec<String> {
        let metadata = &mut definition["metadata"];
        if metadata.is_null() {
            *metadata = json!({});
        }
        let unknown = match meta::coerce(metadata) {
            Ok(unknown) => unknown,
            Err(why) => {
                self.error("metadata", why);
                return Vec::new();
            }
        };
        // Those rules are for a namespaced object, and the host drops the namespace of this one.
        let parsed =
            ObjectMeta { namespace: Some("default".into()), ..ObjectMeta::deserialize(&*metadata).unwrap_or_default() };
        let mut errors = meta::validate(&parsed);
        match &parsed.name {
            Some(name) => errors.extend(
                names::dns1123_subdomain(name)
                    .into_iter()
                    .map(|why| FieldError::invalid_str("metadata.name", name, why)),
            ),
            None => errors.push(FieldError::required("metadata.name", "")),
        }
        errors.iter().for_each(|error| self.error(&error.field, error));
        unknown
    }

    fn as_the_server(&mut self, definition: &ApplicationDefinition, settings: &Settings) -> Option<Kind> {
        let application = &definition.spec.application;
        let kind =
            match Kind::compile(definition, settings).and_then(|kind| kind.problem().cloned().map_or(Ok(kind), Err)) {
                Ok(kind) => kind,
                Err(problem) => {
                    match (problem.reason == Reason::InvalidSchema).then(|| Kind::schema_error(application)) {
                        Some(Some(diagnostic)) => self.diagnostic(Severity::Error, &diagnostic, application),
                        _ => self.error(leading_field(&problem.message), &problem),
                    }
                    return None;
                }
            };
        let of_schema =
            Vec::from_iter([&kind.schema].into_iter().chain(kind.values.chart_schema()).flat_map(Schema::warnings));
        of_schema.iter().for_each(|warning| self.diagnostic(Severity::Warning, warning, application));
        for warning in kind.warnings.iter().filter(|text| of_schema.iter().all(|it| it.to_string() != **text)) {
            self.remark(Severity::Warning, leading_field(warning), warning);
        }

        let is_helm = kind.schema.is_charts();
        if is_open(&kind.schema) && definition.spec.release.merge_spec != Some(false) {
            let remedy = "declare additionalProperties there, or list what tenants may set in expose";
            let field = if is_helm { "spec.application.valuesSchema" } else { "spec.application.openAPISchema" };
            self.remark(
                Severity::Warning,
                field,
                format_args!("spec is open at the top, so undeclared keys reach the chart; {remedy}"),
            );
        }
        if is_helm && !kind.values.are_computed() {
            for error in kind.schema.validate(&json!({"metadata": {"name": "a"}}), None) {
                let message = format!("the chart's defaults alone are refused, so each object must fix this: {error}");
                self.remark(Severity::Warning, "spec.application.chartValues", message);
            }
        }
        Some(kind)
    }
}

/// The server's messages start with the field that they are about.
fn leading_field(message: &str) -> &str {
    let word = message.split([' ', ':']).next().unwrap_or_default();
    if word == "annotation" { "metadata.annotations" } else { word }
}

/// Asked of the compiled schema, as the top can be closed in many ways: through a reference, a hint or `expose`.
fn is_open(schema: &Schema) -> bool {
    const KEY: &str = "an undeclared key";
    [json!(true), json!({})].into_iter().all(|value| {
        let mut object = json!({"spec": {KEY: value}});
        let kept = schema.prune(&mut object["spec"], None).unknown.is_empty();
        kept && !schema.validate(&object, None).iter().any(|error| error.to_string().contains(KEY))
    })
}
