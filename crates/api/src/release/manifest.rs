//! The objects that one revision of a Helm release names. Flux's inventory has no hooks, and comes only when Helm is done.

use apps_health::{Health, Node, ObjectId, Verdict};
use apps_machinery::decode;
use serde::Deserialize;
use serde_json::Value;

/// More than any tree holds.
const MAX_OBJECTS: usize = 2500;

/// The objects of one revision.
#[derive(Debug, Default)]
pub struct Manifest {
    /// The revision's number.
    pub version: i64,
    /// Whether Helm has failed on it, or is not done with it.
    pub is_unfinished: bool,
    /// What its templates made, without hooks.
    pub objects: Vec<ObjectId>,
    /// The Jobs among them that Kubernetes deletes some time after their end.
    expiring: Vec<ObjectId>,
    /// Its hooks.
    pub hooks: Vec<(ObjectId, HookPhase)>,
}

/// How a hook has fared in one revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[allow(missing_docs, reason = "Helm's own words")]
pub enum HookPhase {
    Running,
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    NotRun,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Hook {
    manifest: String,
    last_run: LastRun,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct LastRun {
    phase: HookPhase,
}

impl Manifest {
    /// Whether [`Self::excuse`] could change this verdict.
    pub fn could_excuse(node: &Node) -> bool {
        match node.id.group_kind() {
            ("batch", "Job") => matches!(node.verdict.health, Health::Missing | Health::Terminating),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => node.verdict.is_unhealthy(),
            _ => false,
        }
    }

    /// As in Flux's own wait, neither a Job that its TTL has removed counts, nor what is in the chart's `crds/`.
    pub fn excuse(&self, node: &mut Node) {
        let is_in = |ids: &[ObjectId]| ids.iter().any(|id| id.kind == node.id.kind && id.name == node.id.name);
        node.verdict = match node.id.kind.as_str() {
            _ if !Self::could_excuse(node) => return,
            "Job" if is_in(&self.expiring) => Verdict::current("it has ended, and was removed"),
            "CustomResourceDefinition" if !is_in(&self.objects) => {
                Verdict::unknown("the chart's crds/ are not followed")
            }
            _ => return,
        };
    }

    /// An object that names no namespace gets `namespace`, even if its kind has none.
    pub(super) fn parse(text: &str, hooks: &[Hook], namespace: &str) -> Self {
        let id = |object: &Value| {
            let id = ObjectId::of(object);
            let is_sound = [&id.api_version, &id.kind, &id.name].iter().all(|part| (1..=320).contains(&part.len()));
            (is_sound && id.namespace.len() < 64).then(|| ObjectId {
                namespace: if id.namespace.is_empty() { namespace.to_owned() } else { id.namespace.clone() },
                ..id
            })
        };
        let mut manifest = Self::default();
        for object in documents(text) {
            let expires = object["kind"] == "Job" && object["spec"]["ttlSecondsAfterFinished"].is_number();
            manifest.expiring.extend(id(&object).filter(|_| expires));
            manifest.objects.extend(id(&object));
        }
        let hooks = hooks.iter().flat_map(|hook| documents(&hook.manifest).map(|object| (object, hook.last_run.phase)));
        manifest.hooks = hooks.filter_map(|(object, phase)| Some((id(&object)?, phase))).take(MAX_OBJECTS).collect();
        manifest
    }
}

/// One at a time, as Helm splits them.
fn documents(text: &str) -> impl Iterator<Item = Value> {
    text.split("\n---").take(MAX_OBJECTS).filter_map(|document| Some(decode::yaml(document.as_bytes()).ok()?.value))
}
