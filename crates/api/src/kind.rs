//! A definition, compiled once into everything that serving its kind takes.

use std::sync::atomic::{AtomicU64, Ordering};

use apps_cel::Type;
use apps_machinery::managed::{Emptied, FieldManager};
use apps_machinery::table::Columns;
use apps_machinery::text::quote;
use apps_machinery::{Resource, Subresource, names};
use apps_schema::{Schema, SchemaError, Source};
use serde_json::json;

use crate::VERSION;
use crate::definition::{ApplicationDefinition, ApplicationSpec, Hint, Problem, Reason};
use crate::flags::Settings;
use crate::policy::{self, Policies};
use crate::presentation::{self, Scaling};
use crate::release::{Layout, MAX_RELEASE_NAME, annotation};
use crate::rollout::Policy;
use crate::settings::{ALLOW_TEMPLATES, ReleaseSettings};
use crate::values::{Outputs, Values};
use crate::versions::Versions;

/// The category of every kind. `applications` would hide Argo CD's resource of that name from kubectl.
const CATEGORY: &str = "allapps";

/// A kind that can be served.
pub struct Kind {
    /// No other compilation in this process has it.
    pub id: u64,
    /// Its other names for kubectl.
    pub aliases: Aliases,
    /// Its group, version, kind and plural.
    pub resource: Resource,
    /// What goes before an object's name to make the release's.
    pub prefix: String,
    /// How releases store its objects.
    pub layout: Layout,
    /// Open when the kind has a problem.
    pub schema: Schema,
    /// How the chart's values follow from an object.
    pub values: Values,
    /// What an application tells those who use it.
    pub outputs: Outputs,
    /// The levels of the built-in policies.
    pub policies: Policies,
    /// Tracks who owns which field.
    pub fields: FieldManager,
    /// The columns of `kubectl get`.
    pub columns: Columns,
    /// The scale subresource, if there is one.
    pub scaling: Option<Scaling>,
    /// Whether it has the log subresource.
    pub serves_logs: bool,
    /// What its releases get. With a problem there are none, and no release may be created or given settings.
    pub release: Result<ReleaseSettings, Problem>,
    /// Its version, and the others that objects still run.
    pub versions: Versions,
    /// How a new one goes out.
    pub rollout: Policy,
    /// What was simplified or ignored.
    pub warnings: Vec<String>,
}

/// A kind's names for kubectl. One that is not valid is the kind's problem, and is left out.
pub struct Aliases {
    /// The singular name.
    pub singular: String,
    /// The short names.
    pub short_names: Vec<String>,
    /// The categories.
    pub categories: Vec<String>,
}

impl Aliases {
    fn new(application: &ApplicationSpec) -> Self {
        let usable =
            |given: &[String]| Vec::from_iter(given.iter().filter(|it| names::dns1035_label(it).is_empty()).cloned());
        let singular = usable(&[application.singular()]).pop().unwrap_or_else(|| application.kind.to_lowercase());
        let mut categories = usable(&application.categories);
        categories.retain(|category| category != CATEGORY);
        categories.push(CATEGORY.to_owned());
        Self { singular, short_names: usable(&application.short_names), categories }
    }
}

impl Kind {
    /// Compiles a definition. It fails only when the names cannot be used: after any other fault the kind is there
    /// with a [`Kind::problem`], so that its objects can still be read, labelled and deleted.
    pub fn compile(definition: &ApplicationDefinition, settings: &Settings) -> Result<Self, Problem> {
        let application = &definition.spec.application;
        let compiled = || {
            let has_expressions = definition.spec.release.computes_values() || !definition.spec.outputs.is_empty();
            let templated = annotation(&definition.metadata, ALLOW_TEMPLATES);
            let (schema, spec_type, chart_schema) =
                compile_schemas(application, templated.unwrap_or_default(), has_expressions)
                    .map_err(|error| Reason::InvalidSchema.because(error))?;
            let invalid = |why| Reason::InvalidApplication.because(why);
            check_aliases(application).map_err(invalid)?;
            policy::check_definition(&schema, &definition.spec.policies).map_err(invalid)?;
            let columns = presentation::columns(&application.printer_columns).map_err(invalid)?;
            let scaling = Scaling::new(application).map_err(invalid)?;
            let release = ReleaseSettings::new(definition, settings, &Layout::new(&settings.group))?;
            let values = Values::compile(definition, &spec_type, chart_schema)
                .map_err(|why| Reason::InvalidRelease.because(why))?;
            let outputs = Outputs::compile(&definition.spec.outputs, &spec_type).map_err(invalid)?;
            let rollout = definition.spec.rollout.as_ref().map(Policy::compile).transpose();
            let rollout = rollout.map_err(|why| Reason::InvalidRelease.because(why))?.unwrap_or_default();
            let schemas = [&schema].into_iter().chain(values.chart_schema());
            let warnings = schemas.flat_map(Schema::warnings).map(ToString::to_string);
            let warnings = warnings.chain(release.warnings(&definition.spec.release.template)).collect();
            let mut kind = Self {
                columns,
                scaling,
                warnings,
                values,
                outputs,
                rollout,
                ..Self::new(definition, settings, schema, Ok(release))?
            };
            kind.warnings.extend(kind.values_warnings());
            Ok(kind)
        };
        compiled().or_else(|problem| Self::broken(definition, settings, problem))
    }

    /// The kind of a definition that cannot be served as written.
    pub fn broken(definition: &ApplicationDefinition, settings: &Settings, problem: Problem) -> Result<Self, Problem> {
        Self::new(definition, settings, Schema::open(), Err(problem))
    }

    fn new(
        definition: &ApplicationDefinition,
        settings: &Settings,
        schema: Schema,
        release: Result<ReleaseSettings, Problem>,
    ) -> Result<Self, Problem> {
        check_names(definition).map_err(|why| Reason::InvalidNames.because(why))?;
        let ApplicationSpec { kind, plural, .. } = &definition.spec.application;
        let resource = Resource {
            group: settings.group.clone(),
            version: VERSION.into(),
            kind: kind.clone(),
            plural: plural.clone(),
        };
        // Under Helm's rules a null removes the chart's own values at that key.
        let application = &definition.spec.application;
        let emptied = if application.values_schema.is_some() && !application.has_own_api() {
            Emptied::Empty
        } else {
            Emptied::Null
        };
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            aliases: Aliases::new(&definition.spec.application),
            policies: Policies::new(settings.admission_posture, &definition.spec.policies),
            fields: FieldManager::new(&resource, schema.shape()).leaving(emptied),
            columns: presentation::columns(&[]).expect("the built-in columns are valid"),
            layout: Layout::new(&settings.group),
            prefix: definition.spec.release.prefix.clone(),
            values: Values::default(),
            outputs: Outputs::default(),
            versions: Versions::new(definition, settings),
            rollout: Policy::default(),
            scaling: None,
            serves_logs: !application.disable_logs,
            warnings: Vec::new(),
            resource,
            schema,
            release,
        })
    }

    /// Why the definition cannot be served as written.
    pub fn problem(&self) -> Option<&Problem> {
        self.release.as_ref().err()
    }

    /// The subresources that it serves.
    pub fn subresources(&self) -> impl Iterator<Item = Subresource> {
        Subresource::ALL.into_iter().filter(|subresource| match subresource {
            Subresource::Status | Subresource::Resources => true,
            Subresource::Log => self.serves_logs,
            Subresource::Credentials => !self.outputs.is_empty(),
            Subresource::Scale => self.scaling.is_some(),
        })
    }

    /// The name of the release that stores the object `name`.
    pub fn release_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The name of the object that a release with this kind's identity labels stores.
    pub fn object_name<'a>(&self, release_name: &'a str) -> Option<&'a str> {
        release_name.strip_prefix(&self.prefix).filter(|name| !name.is_empty())
    }

    /// Why the schemas do not compile, for a caller who wants to know where in them that is.
    pub fn schema_error(application: &ApplicationSpec) -> Option<SchemaError> {
        compile_schemas(application, "", false).err()
    }
}

/// The schema of `spec`, its type if that is asked for, and the chart's schema if that is another.
fn compile_schemas(
    application: &ApplicationSpec,
    templated: &str,
    typed: bool,
) -> Result<(Schema, Type, Option<Schema>), SchemaError> {
    let hint = |hint: &Hint| apps_schema::Hint { path: hint.path.clone(), schema: hint.schema.clone() };
    let allow = |path: &str| apps_schema::Hint { path: path.into(), schema: json!({"x-apps-templates": true}) };
    let chart = Source {
        values_schema: application.values_schema.as_deref(),
        chart_values: application.chart_values.as_deref(),
        ..Source::default()
    };
    let has_both = application.has_own_api() && chart.values_schema.or(chart.chart_values).is_some();
    let source = Source {
        open_api_schema: application.open_api_schema.as_deref(),
        expose: &application.expose,
        hints: &Vec::from_iter(application.hints.iter().map(hint).chain(templated.split_whitespace().map(allow))),
        validations: &application.validations,
        ..if has_both { Source::default() } else { chart }
    };
    let (schema, of) = if typed { Schema::compile_typed(&source)? } else { (Schema::compile(&source)?, Type::Dyn) };
    Ok((schema, of, has_both.then(|| Schema::compile(&chart)).transpose()?))
}

/// Our CRD checks these too, but cozystack's does not, and `kubectl appdef lint` has no cluster to ask.
fn check_names(definition: &ApplicationDefinition) -> Result<(), String> {
    let application = &definition.spec.application;
    let kind = application.kind.to_lowercase();
    check_name("kind", &kind).and_then(|()| check_name("kind", &format!("{kind}list")))?;
    check_name("plural", &application.plural)?;
    if !application.kind.is_ascii() {
        return Err(format!("spec.application.kind: {} is not ASCII", quote(&application.kind)));
    }
    if application.plural == "watch" {
        return Err("spec.application.plural: \"watch\" is a word of the API's paths".to_owned());
    }
    let prefix = &definition.spec.release.prefix;
    if prefix.len() >= MAX_RELEASE_NAME || !names::dns1123_label(&format!("{prefix}a")).is_empty() {
        let rule = "must be at most 52 lower-case letters, digits and dashes, and not start with a dash";
        return Err(format!("spec.release.prefix: {}: {rule}", quote(prefix)));
    }
    Ok(())
}

/// These can be edited, so a fault in them must not take the kind away from its objects.
fn check_aliases(application: &ApplicationSpec) -> Result<(), String> {
    check_name("singular", &application.singular())?;
    application.short_names.iter().try_for_each(|name| check_name("shortNames", name))?;
    application.categories.iter().try_for_each(|name| check_name("categories", name))
}

fn check_name(field: &str, name: &str) -> Result<(), String> {
    names::dns1035_label(name)
        .first()
        .map_or(Ok(()), |fault| Err(format!("spec.application.{field}: {}: {fault}", quote(name))))
}
