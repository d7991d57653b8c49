//! Helm's latest record of a release.

use std::sync::Arc;

use apps_api::Release;
use apps_api::release::{HelmRecord, Manifest};
use apps_client::HostError;
use apps_health::{ObjectId, Origin};
use serde_json::Value;

use super::Inspector;

impl Inspector {
    /// The objects of the latest revision, also one that Helm is still working on. Empty if there is none.
    pub async fn manifest(&self, release: &Release, origin: &Origin) -> Result<Arc<Manifest>, HostError> {
        let (api_version, kind) = ("v1".to_owned(), "Secret".to_owned());
        let secrets = ObjectId { api_version, kind, namespace: release.storage_namespace(), name: String::new() };
        let (prefix, mut latest) = (format!("sh.helm.release.v1.{}.v", origin.helm_name), None);
        let consider = |secret: Value| {
            let (id, metadata) = (ObjectId::of(&secret), &secret["metadata"]);
            let version = id.name.strip_prefix(&prefix).and_then(|number| number.parse::<u64>().ok());
            let key = format!("{}/{}/{}", metadata["uid"], metadata["resourceVersion"], origin.name);
            latest = latest.take().max(version.map(|version| (version, id, key)));
        };
        self.list(&secrets, format!("owner=helm,name={}", origin.helm_name), consider).await?;
        let Some((_, id, key)) = latest else { return Ok(Arc::default()) };
        if let Some(manifest) = self.manifests.get(&key).await {
            return Ok(manifest);
        }
        let Some(secret) = self.get(&id, false).await? else { return Ok(Arc::default()) };
        let _alone = self.unpacking.acquire().await;
        let manifest = Arc::new(tokio::task::block_in_place(|| {
            let record = secret["data"]["release"].as_str().and_then(HelmRecord::decode);
            record.and_then(|record| record.manifest_of(release, &origin.helm_namespace)).unwrap_or_default()
        }));
        self.manifests.insert(key, manifest.clone()).await;
        Ok(manifest)
    }
}
