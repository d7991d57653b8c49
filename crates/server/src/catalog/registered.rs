//! One definition as the server holds it: compiled, and without its large texts.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use apps_api::definition::{DefinitionStatus, Problem, Reason};
use apps_api::{ApplicationDefinition, Kind, Settings};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Deserialize;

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
    pub fn new(mut object: DynamicObject, previous: Option<&Self>, settings: &Settings) -> Self {
        object.annotations_mut().remove("kubectl.kubernetes.io/last-applied-configuration");
        object.metadata.managed_fields = None;
        let status = DefinitionStatus::deserialize(&object.data["status"]).unwrap_or_default();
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

fn compile(object: &DynamicObject, settings: &Settings) -> Result<Served, Problem> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let spec = Deserialize::deserialize(&object.data["spec"]).map_err(|error| Reason::InvalidNames.because(error))?;
    let definition = ApplicationDefinition { metadata: object.metadata.clone(), spec, status: None };
    // Were a fault of ours to end the process here, one definition would crash every replica after every restart.
    let kind = catch_unwind(AssertUnwindSafe(|| Kind::compile(&definition, settings))).unwrap_or_else(|_| {
        Kind::broken(&definition, settings, Reason::InvalidSchema.because("the server failed to compile the schema"))
    })?;
    tracing::info!(definition = definition.name_any(), established = kind.problem().is_none(), "compiled");

    let application = definition.spec.application;
    let (singular, mut categories) = (application.singular(), application.categories);
    if !categories.iter().any(|category| category == "applications") {
        categories.push("applications".to_owned());
    }
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    Ok(Served { id, singular, short_names: application.short_names, categories, kind })
}
