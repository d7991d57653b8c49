//! The versions of the definitions, each in a ConfigMap in the server's namespace.

use std::sync::Arc;

use apps_api::release::FIELD_MANAGER;
use apps_api::versions::StoredVersion;
use apps_client::{HostError, Mirror, Request, Source};
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::compiled::Compiled;

/// One ConfigMap.
pub struct Kept {
    pub definition: String,
    pub version: StoredVersion,
    /// Orders them by when they were last written.
    pub revision: u64,
    pub created: Timestamp,
}

pub struct KeptVersions {
    client: kube::Client,
    namespace: String,
    key: String,
    pub(super) mirror: Mirror<Kept>,
}

impl KeptVersions {
    pub fn start(client: &kube::Client, namespace: &str, group: &str) -> Self {
        let (key, group) = (StoredVersion::key(group), group.to_owned());
        let source =
            Source { namespace: Some(namespace.into()), labels: Some(key.clone()), ..Source::all("v1", "ConfigMap") };
        let read = move |object: Value| {
            let (definition, version) = StoredVersion::from_config_map(&object, &group)?;
            let text = |field: &str| object["metadata"][field].as_str();
            let (revision, created) =
                (text("resourceVersion")?.parse().ok()?, text("creationTimestamp")?.parse().ok()?);
            Some(Kept { definition, version, revision, created })
        };
        Self { client: client.clone(), namespace: namespace.into(), key, mirror: Mirror::start(client, source, read) }
    }

    pub fn all(&self) -> Vec<Arc<Kept>> {
        self.mirror.list(&self.namespace)
    }

    pub fn of(&self, definition: &str) -> Vec<Arc<Kept>> {
        let names = self.mirror.names(&self.namespace, &StoredVersion::name_prefix(definition));
        let found = names.iter().filter_map(|name| self.mirror.get(&self.namespace, name));
        found.filter(|kept| kept.definition == definition).collect()
    }

    /// Stores the version that a definition is at, unless it is stored as it is. No definition owns it: after a restore
    /// the owner would have another UID, and the garbage collector would take the version.
    pub async fn save(&self, definition: &Compiled, may_replace: bool) -> Result<(), HostError> {
        let Some(version) = &definition.version else { return Ok(()) };
        let name = version.config_map_name(definition.name());
        if self.mirror.get(&self.namespace, &name).is_some_and(|kept| !may_replace || kept.version == *version) {
            return Ok(());
        }
        let metadata = json!({"name": name, "labels": {&self.key: ""}, "annotations": {&self.key: definition.name()}});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": version.data()});
        Request::apply(self.path(&name), FIELD_MANAGER, &object).bytes(&self.client).await.map(drop)
    }

    pub async fn delete(&self, kept: &Kept) -> Result<(), HostError> {
        let request = Request::new(Method::DELETE, self.path(&kept.version.config_map_name(&kept.definition)));
        request
            .bytes(&self.client)
            .await
            .map(drop)
            .or_else(|error| if error.code() == Some(404) { Ok(()) } else { Err(error) })
    }

    fn path(&self, name: &str) -> String {
        apps_client::path("v1", &self.namespace, "configmaps", &[name])
    }
}
