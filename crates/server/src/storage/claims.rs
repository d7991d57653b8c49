//! The volume claims that outlast a Helm release: those of its StatefulSets, and those that its chart tells Helm to keep.

use apps_api::Release;
use apps_client::{Mirror, Source};
use apps_machinery::text::quote;
use serde_json::Value;

/// How many a warning names.
const NAMED: usize = 5;

pub struct Claims(Mirror<Claim>);

struct Claim {
    name: Box<str>,
    helm_name: Box<str>,
}

impl Claims {
    pub fn start(client: &kube::Client) -> Self {
        let source = Source { metadata_only: true, ..Source::all("v1", "PersistentVolumeClaim") };
        Self(Mirror::start(client, source, |claim| Claim::if_lasting(&claim["metadata"])))
    }

    /// Their names as a list for people, if there are any.
    pub fn of(&self, release: &Release) -> Option<String> {
        let namespace =
            release.spec.get::<String>("targetNamespace").unwrap_or_else(|| release.metadata.namespace.clone());
        let (mut claims, helm_name) = (self.0.list(&namespace), release.helm_name()?);
        claims.retain(|claim| *claim.helm_name == helm_name);
        let more = claims.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!("{more} more"));
        let names = Vec::from_iter(claims.iter().take(NAMED).map(|claim| quote(&claim.name)).chain(more));
        (!names.is_empty()).then(|| names.join(", "))
    }
}

impl Claim {
    /// A StatefulSet gives its claims the labels of its selector, where charts put the release's name.
    fn if_lasting(metadata: &Value) -> Option<Self> {
        let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
        let helm_name = match annotations["meta.helm.sh/release-name"].as_str() {
            Some(name) => Some(name).filter(|_| annotations["helm.sh/resource-policy"] == "keep"),
            None => labels["app.kubernetes.io/instance"].as_str().or(labels["release"].as_str()),
        };
        let is_going = !metadata["ownerReferences"].is_null() || !metadata["deletionTimestamp"].is_null();
        Some(Self { name: metadata["name"].as_str()?.into(), helm_name: helm_name.filter(|_| !is_going)?.into() })
    }
}
