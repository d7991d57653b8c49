//! One definition as the server holds it: compiled, and without its large texts.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use apps_api::definition::{ApplicationSpec, DefinitionSpec, DefinitionStatus, Problem, Reason, ReleaseSpec};
use apps_api::{ApplicationDefinition, Kind, Settings};
use apps_machinery::names;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use serde::Deserialize;

use super::stored::Stored;

/// One compilation of a kind.
pub struct Served {
    /// No other compilation in this process has it.
    pub id: u64,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    kind: Kind,
}

impl Deref for Served {
    type Target = Kind;

    fn deref(&self) -> &Kind {
        &self.kind
    }
}

pub struct Registered {
    pub metadata: ObjectMeta,
    pub status: DefinitionStatus,
    pub kind: Result<Arc<Served>, Problem>,
}

impl Registered {
    /// Compiles the definition, unless all that goes into that is as in `previous`.
    pub fn new(mut object: Stored, previous: Option<&Self>, settings: &Settings) -> Self {
        object.annotations_mut().remove("kubectl.kubernetes.io/last-applied-configuration");
        let status = object.status.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
        let kind = match previous.filter(|previous| inputs(&previous.metadata) == inputs(&object.metadata)) {
            Some(previous) => previous.kind.clone(),
            None => compile(&object, settings).map(Arc::new),
        };
        Self { metadata: object.metadata, status, kind }
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.metadata.finalizers.iter().flatten().any(|name| name == finalizer)
    }
}

/// All that a compilation depends on. The generation stands for the spec.
pub fn inputs(metadata: &ObjectMeta) -> impl PartialEq {
    let annotations = apps_api::settings::ANNOTATIONS.map(|key| metadata.annotations.as_ref()?.get(key).cloned());
    (metadata.uid.clone(), metadata.generation, annotations)
}

fn compile(object: &Stored, settings: &Settings) -> Result<Served, Problem> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let text = object.spec.as_ref().map_or("", |raw| raw.get());
    let (spec, unreadable) = match serde_json::from_str(text) {
        Ok(spec) => (spec, None),
        Err(error) => (only_names(text).map_err(|error| Reason::InvalidNames.because(error))?, Some(error)),
    };
    let definition = ApplicationDefinition { metadata: object.metadata.clone(), spec, status: None };
    let broken = |problem| Kind::broken(&definition, settings, problem);
    let kind = match unreadable {
        Some(error) => broken(Reason::InvalidApplication.because(format!("spec cannot be read: {error}"))),
        // Were a fault of ours to end the process here, one definition would crash every replica after every restart.
        None => catch_unwind(AssertUnwindSafe(|| Kind::compile(&definition, settings)))
            .unwrap_or_else(|_| broken(Reason::InvalidSchema.because("the server failed to compile the schema"))),
    };
    // The only place to find it where the CRD has no status.
    let problem = kind.as_ref().map_or_else(Some, Kind::problem).map(|problem| problem.message.as_str());
    tracing::info!(definition = definition.name_any(), problem, "compiled");
    let kind = kind?;

    // A name that is not valid is the kind's problem, and is not served.
    let usable =
        |names: Vec<String>| names.into_iter().filter(|name| names::dns1035_label(name).is_empty()).collect::<Vec<_>>();
    let application = definition.spec.application;
    let singular = usable(vec![application.singular()]).pop().unwrap_or_else(|| application.kind.to_lowercase());
    let mut categories = usable(application.categories);
    if !categories.iter().any(|category| category == "applications") {
        categories.push("applications".to_owned());
    }
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    Ok(Served { id, singular, short_names: usable(application.short_names), categories, kind })
}

/// As much of a spec as it takes to keep the kind's objects reachable.
fn only_names(spec: &str) -> serde_json::Result<DefinitionSpec> {
    #[derive(Deserialize)]
    struct Spec {
        application: Names,
        release: Prefix,
    }
    #[derive(Deserialize)]
    struct Names {
        kind: String,
        plural: String,
    }
    #[derive(Deserialize)]
    struct Prefix {
        prefix: String,
    }
    let Spec { application: Names { kind, plural }, release: Prefix { prefix } } = serde_json::from_str(spec)?;
    let application = ApplicationSpec { kind, plural, ..ApplicationSpec::default() };
    Ok(DefinitionSpec {
        application,
        release: ReleaseSpec { prefix, ..ReleaseSpec::default() },
        ..DefinitionSpec::default()
    })
}
