//! `render`: the release that an object would become.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use apps_api::definition::Claims;
use apps_api::write::{Edit, Method, Write};
use apps_api::{Kind, Settings};
use apps_machinery::ApiError;
use apps_machinery::decode::Decoded;
use apps_machinery::options::{FieldValidation, WriteOptions};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::cluster::Connection;
use crate::definition::{self, Checked};
use crate::input::{self, Manifest, steps};
use crate::output::Format;
use crate::{Verdict, finding, terminal};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file or folder with objects, or - for stdin; can be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    filename: Vec<PathBuf>,
    /// A file or folder with definitions; can be repeated [default: those in the cluster]
    #[arg(long, value_name = "FILE")]
    definition: Vec<PathBuf>,
    /// The namespace of objects that have none [default: the context's, or with --definition "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// What unknown and repeated fields lead to
    #[arg(long, value_name = "MODE", default_value = "strict")]
    validate: Validate,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten, next_help_heading = "The server's flags")]
    settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Validate {
    #[value(alias = "true")]
    Strict,
    Warn,
    #[value(alias = "false")]
    Ignore,
}

type Kinds = HashMap<String, Kind>;

pub fn run(args: &Args, connection: &Connection) -> Result<Verdict> {
    let from_stdin = args.filename.iter().chain(&args.definition).filter(|path| path.as_os_str() == "-");
    anyhow::ensure!(from_stdin.count() < 2, "stdin can be read only once");
    let objects = applications(args)?;
    let (kinds, namespace) = match args.definition.is_empty() {
        true => from_cluster(&objects, &args.settings, connection)?,
        false => (from_files(&args.definition, &args.settings)?, "default".to_owned()),
    };

    let mut releases = Vec::new();
    for object in &objects {
        let warnings = Mutex::default();
        let rendered = render(object, &kinds, args.namespace.as_ref().unwrap_or(&namespace), args.validate, &warnings);
        for warning in warnings.into_inner() {
            terminal::warning(object.cite(&[], None, warning));
        }
        match rendered {
            Ok(release) => releases.push(release),
            Err(refusal) => report(object, &refusal),
        }
    }
    args.output.print_objects(&releases)?;
    Ok(Verdict::of(objects.len() - releases.len()))
}

/// The objects of our group. A tenant's manifests hold others too.
fn applications(args: &Args) -> Result<Vec<Manifest>> {
    let group = &args.settings.group;
    let is_ours = |manifest: &Manifest| manifest.text_at("/apiVersion").split('/').next() == Some(group);
    let (ours, others): (Vec<_>, Vec<_>) = input::read_all(&args.filename)?.into_iter().partition(is_ours);
    if ours.is_empty() {
        return Err(finding!(
            "the input has no object of {group}; if the server has another group, give it as --group"
        ));
    }
    for other in others {
        let message = format!(
            "passed over: {} of {} is not an application",
            other.text_at("/kind"),
            other.text_at("/apiVersion")
        );
        terminal::note(other.cite(&[], None, message));
    }
    Ok(ours)
}

fn from_files(paths: &[PathBuf], settings: &Settings) -> Result<Kinds> {
    let (mut kinds, mut claims) = (Kinds::new(), Claims::default());
    for manifest in input::read_all(paths)?.iter().filter(|manifest| definition::is_one(manifest)) {
        let mut checked = Checked::of(manifest, None, settings);
        checked.claim(&mut claims);
        let (_, kind) = checked.or_report(manifest).ok_or_else(|| finding!("a definition has errors"))?;
        kinds.insert(kind.resource.kind.clone(), kind);
    }
    anyhow::ensure!(!kinds.is_empty(), "what --definition names has no {}", definition::KIND);
    Ok(kinds)
}

/// The kinds that the objects need, and the context's namespace.
fn from_cluster(objects: &[Manifest], settings: &Settings, connection: &Connection) -> Result<(Kinds, String)> {
    let hint = |error: anyhow::Error| anyhow::anyhow!("{error:#}; with --definition FILE no cluster is needed");
    let cluster = connection.open().map_err(hint)?;
    let mut kinds = Kinds::new();
    let live = definition::live(&cluster, &settings.definitions_group).map_err(hint)?;
    let settings = &definition::with_server_namespace(settings, &live);
    for definition in &live {
        let name = &definition.spec.application.kind;
        if !kinds.contains_key(name) && objects.iter().any(|object| object.value["kind"] == **name) {
            kinds.extend(Kind::compile(definition, settings).map(|kind| (name.clone(), kind)));
        }
    }
    Ok((kinds, cluster.namespace().to_owned()))
}

fn render(
    object: &Manifest,
    kinds: &Kinds,
    namespace: &str,
    validate: Validate,
    warnings: &Mutex<Vec<String>>,
) -> Result<Value, ApiError> {
    let name = object.text_at("/kind");
    let kind = kinds.get(name).ok_or_else(|| {
        let similar = kinds.keys().find(|known| known.eq_ignore_ascii_case(name));
        let hint = similar.map(|known| format!("; did you mean {known}?")).unwrap_or_default();
        ApiError::bad_request(format!("no definition has the kind {name}{hint}"))
    })?;
    if object.value["apiVersion"] != kind.resource.api_version() {
        return Err(ApiError::bad_request(format!("the apiVersion of {name} is {}", kind.resource.api_version())));
    }
    let field_validation = match validate {
        Validate::Strict => FieldValidation::Strict,
        Validate::Warn => FieldValidation::Warn,
        Validate::Ignore => FieldValidation::Ignore,
    };
    let write = Write {
        earlier: None,
        kind,
        edit: &Edit {
            method: Method::Create,
            options: WriteOptions { field_validation, ..WriteOptions::default() },
            manager: "kubectl-create".to_owned(),
            body: Decoded { value: without_version(object.value.clone()), duplicates: object.duplicates.clone() },
        },
        namespace: Some(object.text_at("/metadata/namespace")).filter(|given| !given.is_empty()).unwrap_or(namespace),
        name: "",
        warnings,
    };
    let (_, mut release) = write.finish_create(&mut write.begin_create()?)?;
    let size = definition::stored_size(&json!(release).to_string());
    if size > definition::STORABLE_BYTES {
        let (size, limit) = (size.div_ceil(1024), definition::STORABLE_BYTES / 1024);
        return Err(ApiError::too_large(format!("the release is too large for the host, at {size} KiB of {limit}")));
    }
    // It holds the time, and the output should be the same from run to run.
    release.metadata.annotations.remove(&kind.layout.managed_fields);
    Ok(json!(release))
}

/// kubectl drops it before a create, so a manifest from `kubectl get -o yaml` works.
fn without_version(mut object: Value) -> Value {
    object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("resourceVersion"));
    object
}

/// Prints each cause of a refusal at its place in the file.
fn report(object: &Manifest, refusal: &ApiError) {
    let causes = refusal.status().details.iter().flat_map(|details| details.causes.iter().flatten());
    let causes: Vec<_> = causes.filter_map(|cause| cause.field.as_ref().zip(cause.message.as_ref())).collect();
    let name = format!("{} {}", object.text_at("/kind"), object.text_at("/metadata/name"));
    if causes.is_empty() {
        terminal::error(object.cite(&[], None, format_args!("{name}: {}", refusal.message())));
    }
    for (field, message) in causes {
        terminal::error(object.cite(&steps(field), None, format_args!("{name}: {field}: {message}")));
    }
}
