//! A definition's finalizer, and the server's annotations on it.

use std::time::{Duration, Instant};

use apps_api::rollout::Baseline;
use apps_api::settings::ReleaseSettings;
use apps_client::HostError;
use serde_json::{Value, json};

use crate::catalog::{CatalogEntry, Marks};
use crate::storage::Store;

/// Time for every replica to learn of the deletion. A create that finishes later is taken back by its own replica.
const SETTLE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Memory {
    terminating_since: Option<Instant>,
}

/// For a deleted definition, how many objects it waits for. Zero is the host's word, not the cache's.
pub async fn remaining_objects(
    store: &Store,
    entry: &CatalogEntry,
    memory: &mut Memory,
) -> Result<Option<usize>, HostError> {
    let Some(kind) = entry.kind.as_ref().filter(|_| entry.definition.is_terminating()) else { return Ok(None) };
    let settled = memory.terminating_since.get_or_insert_with(Instant::now).elapsed() >= SETTLE;
    let (_, objects) = store.cache.latest(&kind.resource.kind);
    match objects.values().filter(|object| kind.object_name(object.names().1).is_some()).count() {
        0 if settled => store.count(kind).await.map(Some),
        0 => Ok(None),
        count => Ok(Some(count)),
    }
}

/// What has to change in the definition's metadata.
pub fn metadata_patch(
    marks: &Marks,
    entry: &CatalogEntry,
    remaining: Option<usize>,
    baseline: Option<&Baseline>,
) -> Option<Value> {
    let (definition, finalizer) = (&entry.definition, &marks.finalizer);
    let mut patch = Value::Null;

    let held = definition.has_finalizer(finalizer);
    let hold = entry.kind.is_some() && remaining != Some(0) && (held || !definition.is_terminating());
    if hold != held {
        let others = definition.metadata.finalizers.iter().flatten().filter(|name| *name != finalizer);
        patch["finalizers"] = others.chain(hold.then_some(finalizer)).cloned().collect();
    }
    let key = &marks.baseline;
    let stored: Option<Baseline> = definition.annotation(key).and_then(|text| serde_json::from_str(text).ok());
    if baseline.is_some() && baseline != stored.as_ref() {
        patch["annotations"][key] = json!(baseline).to_string().into();
        // Consent to an earlier target must not come back to life when a later edit returns to it.
        let key = &marks.consent;
        let token = entry.kind.as_ref().and_then(|kind| kind.release.as_ref().ok()).map(ReleaseSettings::consent_token);
        let is_edited = baseline.map(|it| &it.digest) != stored.as_ref().map(|it| &it.digest);
        if is_edited && definition.annotation(key).is_some_and(|given| Some(given) != token.as_deref()) {
            patch["annotations"][key] = Value::Null;
        }
    }
    let key = &marks.first_revision;
    if definition.annotation(key).is_none() {
        patch["annotations"][key] = definition.metadata.resource_version.clone().into();
    }
    (!patch.is_null()).then_some(patch)
}
