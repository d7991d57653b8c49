//! Telling kube-apiserver that the kinds changed. It polls once a minute, but reloads when the APIService changes.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::Server;
use crate::host::within_timeout;

/// Each announcement makes kube-apiserver download our whole OpenAPI document.
const AT_MOST_EVERY: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub async fn announce_changes(server: Arc<Server>) {
    let group = &server.config.settings.group;
    let name = server.config.apiservice_name.clone().unwrap_or_else(|| format!("{}.{group}", apps_api::VERSION));
    let api = kube::Api::<APIService>::all(server.host.client());
    let mut catalog = server.definitions.subscribe();
    let mut announced = Arc::downgrade(&catalog.borrow().documents);
    loop {
        let changed = catalog.wait_for(|catalog| announced.as_ptr() != Arc::as_ptr(&catalog.documents));
        let Ok(documents) = changed.await.map(|catalog| Arc::downgrade(&catalog.documents)) else { return };
        if server.loading().is_some() {
            tokio::time::sleep(AT_MOST_EVERY).await;
            continue;
        }
        // Every replica announces, each with a value of its own: kube-apiserver may have answered the first
        // announcement by asking a replica that had not seen the change yet.
        let patch = json!({"metadata": {"annotations": {format!("{group}/kinds-changed-at"): jiff::Timestamp::now()}}});
        match within_timeout(api.patch_metadata(&name, &PatchParams::default(), &Patch::Merge(patch))).await {
            // Whoever creates the APIService makes kube-apiserver load everything.
            Err(error) if error.code() != Some(404) => {
                tracing::warn!(%error, apiservice = name, "cannot announce changed kinds; they show within a minute");
                tokio::time::sleep(RETRY_AFTER).await;
            }
            _ => announced = documents,
        }
        tokio::time::sleep(AT_MOST_EVERY).await;
    }
}
