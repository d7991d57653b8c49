//! A definition's finalizer, and the server's annotations on it.

use std::time::{Duration, Instant};

use apps_api::rollout::Baseline;
use apps_api::settings::ReleaseSettings;
use serde_json::{Value, json};

use crate::Server;
use crate::catalog::Listing;
use crate::host::{HostError, Part, Scope};

/// Time for every replica to start refusing creates, and for the creates under way to finish.
const SETTLE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Memory {
    terminating_since: Option<Instant>,
    /// The annotation as it last was. `kubectl replace` drops it along with the edit that it is there to notice.
    baseline: Option<String>,
}

/// For a deleted definition, how many objects it waits for. Zero is the host's word, not the cache's.
pub async fn remaining_objects(
    server: &Server,
    listing: &Listing,
    memory: &mut Memory,
) -> Result<Option<usize>, HostError> {
    let Some(kind) = listing.kind.as_ref().filter(|_| listing.definition.is_terminating()) else { return Ok(None) };
    let settled = memory.terminating_since.get_or_insert_with(Instant::now).elapsed() >= SETTLE;
    let (_, objects) = server.cache.latest(&kind.resource.kind);
    match objects.values().filter(|entry| kind.object_name(entry.names().1).is_some()).count() {
        0 if settled => {
            let scope = Scope { kind: kind.resource.kind.clone(), ..Scope::default() };
            let releases = server.host.versions(&scope, None, &Part::WHOLE).await?.items;
            Ok(Some(releases.iter().filter(|release| kind.object_name(&release.name).is_some()).count()))
        }
        0 => Ok(None),
        count => Ok(Some(count)),
    }
}

/// The baseline that the definition should have, if it has usable release settings.
pub fn baseline(server: &Server, listing: &Listing, memory: &mut Memory) -> Option<Baseline> {
    let settings = listing.kind.as_ref()?.release.as_ref().ok()?;
    let stored = listing.definition.annotation(&Baseline::key(&server.config.settings.definitions_group));
    if stored.is_some() && stored != memory.baseline.as_deref() {
        memory.baseline = stored.map(str::to_owned);
    }
    Some(Baseline::observe(memory.baseline.as_deref(), settings, jiff::Timestamp::now()))
}

/// What has to change in the definition's metadata.
pub fn metadata_patch(
    server: &Server,
    listing: &Listing,
    remaining: Option<usize>,
    baseline: Option<&Baseline>,
) -> Option<Value> {
    let (definition, finalizer) = (&listing.definition, &server.definitions.finalizer);
    let mut patch = Value::Null;

    let held = definition.has_finalizer(finalizer);
    let hold = listing.kind.is_some() && remaining != Some(0) && (held || !definition.is_terminating());
    if hold != held {
        let others = definition.metadata.finalizers.iter().flatten().filter(|name| *name != finalizer);
        patch["finalizers"] = others.chain(hold.then_some(finalizer)).cloned().collect();
    }
    let key = Baseline::key(&server.config.settings.definitions_group);
    let stored = definition.annotation(&key).and_then(|text| serde_json::from_str(text).ok());
    if baseline.is_some() && baseline != stored.as_ref() {
        patch["annotations"][key] = json!(baseline).to_string().into();
        // Consent to an earlier target must not come back to life when a later edit returns to it.
        let key = ReleaseSettings::consent_key(&server.config.settings.definitions_group);
        let token =
            listing.kind.as_ref().and_then(|kind| kind.release.as_ref().ok()).map(ReleaseSettings::consent_token);
        if definition.annotation(&key).is_some_and(|given| Some(given) != token.as_deref()) {
            patch["annotations"][key] = Value::Null;
        }
    }
    let key = &server.definitions.first_revision;
    if definition.annotation(key).is_none() {
        patch["annotations"][key] = definition.metadata.resource_version.clone().into();
    }
    (!patch.is_null()).then_some(patch)
}
