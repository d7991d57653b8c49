//! One definition as the server holds it: compiled, and without its large texts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use apps_api::definition::{ApplicationSpec, DefinitionSpec, DefinitionStatus, Problem, Reason, ReleaseSpec};
use apps_api::rollout::{Baseline, Progress};
use apps_api::settings::ReleaseSettings;
use apps_api::versions::StoredVersion;
use apps_api::{ApplicationDefinition, Kind, Settings};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;

use super::stored::Stored;

/// The keys of the finalizer and the annotations on a definition.
pub struct Marks {
    /// Keeps a definition until its objects are gone.
    pub finalizer: String,
    /// The resourceVersion that it had when a server first saw it.
    pub first_revision: String,
    pub baseline: String,
    pub consent: String,
    /// The number of failed releases that do not halt its rollout.
    pub tolerate_failures: String,
}

impl Marks {
    pub fn new(definitions_group: &str) -> Self {
        Self {
            finalizer: format!("{definitions_group}/applications"),
            first_revision: format!("{definitions_group}/first-revision"),
            baseline: Baseline::key(definitions_group),
            consent: ReleaseSettings::consent_key(definitions_group),
            tolerate_failures: format!("{definitions_group}/tolerate-failures"),
        }
    }
}

pub struct Compiled {
    pub metadata: ObjectMeta,
    pub status: DefinitionStatus,
    pub kind: Result<Arc<Kind>, Problem>,
    /// The baseline's annotation as it last was. `kubectl replace` drops it along with the edit that it is there to notice.
    pub baseline: Option<String>,
    /// How far the rollout is, also before the leader has seen the latest edit.
    pub progress: Option<Progress>,
    /// What there is to keep of it. Nothing, if it is broken.
    pub version: Option<StoredVersion>,
}

impl Compiled {
    /// Compiles the definition, unless all that goes into that is as in `previous`.
    pub fn new(mut object: Stored, previous: Option<&Self>, settings: &Settings) -> Self {
        let annotations = object.metadata.annotations.get_or_insert_default();
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let stored_baseline = annotations.get(&Baseline::key(&settings.definitions_group)).cloned();
        let status = object.status.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
        let (kind, version) = match previous.filter(|previous| inputs(&previous.metadata) == inputs(&object.metadata)) {
            Some(previous) => (previous.kind.clone(), previous.version.clone()),
            None => compile(&object, settings)
                .map_or_else(|problem| (Err(problem), None), |(kind, version)| (Ok(Arc::new(kind)), version)),
        };
        let remembered = || previous.filter(|previous| previous.metadata.uid == object.metadata.uid)?.baseline.clone();
        let baseline = stored_baseline.or_else(remembered);
        let mut compiled = Self { baseline, progress: None, version, metadata: object.metadata, status, kind };
        compiled.progress = compiled.current_baseline(Timestamp::now()).map(|baseline| baseline.progress);
        compiled
    }

    /// The baseline that it should have, if it has usable release settings.
    pub fn current_baseline(&self, now: Timestamp) -> Option<Baseline> {
        let kind = self.kind.as_ref().ok()?;
        Some(Baseline::observe(self.baseline.as_deref(), kind.release.as_ref().ok()?, &kind.rollout, now))
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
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

fn compile(object: &Stored, settings: &Settings) -> Result<(Kind, Option<StoredVersion>), Problem> {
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
    tracing::info!(definition = definition.metadata.name, problem, "compiled");
    let version = problem.is_none().then(|| StoredVersion::of(&definition));
    Ok((kind?, version))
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
