//! Telling kube-apiserver that the kinds changed. It polls once a minute, but reloads when the APIService changes.

use std::sync::Arc;
use std::time::Duration;

use apps_client::within_timeout;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::Server;

/// Each announcement makes kube-apiserver download our whole OpenAPI document.
const AT_MOST_EVERY: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub async fn announce_changes(server: Arc<Server>) {
    let group = &server.config.settings.group;
    let (name, api) = (&server.installation.apiservice, &server.installation.apiservices);
    let (mut catalog, mut announced) = (server.definitions.subscribe(), 0);
    loop {
        let changed = catalog.wait_for(|catalog| catalog.generation != announced);
        let Ok(generation) = changed.await.map(|catalog| catalog.generation) else { return };
        if server.loading().is_some() {
            tokio::time::sleep(AT_MOST_EVERY).await;
            continue;
        }
        // Every replica announces, each with a value of its own: kube-apiserver may have answered the first
        // announcement by asking a replica that had not seen the change yet.
        let patch = json!({"metadata": {"annotations": {format!("{group}/kinds-changed-at"): jiff::Timestamp::now()}}});
        match within_timeout(api.patch_metadata(name, &PatchParams::default(), &Patch::Merge(patch))).await {
            // Whoever creates the APIService makes kube-apiserver load everything.
            Err(error) if error.code() != Some(404) => {
                tracing::warn!(%error, apiservice = name, "cannot announce changed kinds; they show within a minute");
                tokio::time::sleep(RETRY_AFTER).await;
            }
            _ => announced = generation,
        }
        tokio::time::sleep(AT_MOST_EVERY).await;
    }
}
