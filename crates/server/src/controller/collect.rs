//! Deleting the kept versions and the chart sources that nothing needs any more.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use apps_api::versions::VersionId;
use apps_client::{HostError, Request};
use http::Method;
use jiff::{SignedDuration, Timestamp};

use super::sources::{KEPT, Sources};
use crate::Server;
use crate::catalog::{Compiled, Definitions};

/// A source goes when two passes in a row find it unused. That leaves time for a create that was under way.
const EVERY: Duration = Duration::from_secs(20);

/// How many versions are kept beside the newest and those in use.
const SPARE_VERSIONS: usize = 2;
/// A restore brings ConfigMaps before definitions.
const ORPHAN_AGE: SignedDuration = SignedDuration::from_hours(1);

pub async fn unused_versions(definitions: &Definitions, definition: &Compiled, in_use: &[VersionId]) {
    let newest = definition.version.as_ref().map(|version| version.id());
    let mut unused = definitions.kept.of(definition.name());
    unused.retain(|kept| !in_use.iter().chain(&newest).any(|id| *id == kept.version.id()));
    unused.sort_by_key(|kept| std::cmp::Reverse(kept.revision));
    for kept in unused.iter().skip(SPARE_VERSIONS) {
        if let Err(error) = definitions.kept.delete(kept).await {
            tracing::warn!(%error, definition = kept.definition, "cannot delete an unused version");
        }
    }
}

/// For a definition that is about to go.
pub async fn all_versions(definitions: &Definitions, definition: &Compiled) -> Result<(), HostError> {
    for kept in definitions.kept.of(definition.name()) {
        definitions.kept.delete(&kept).await?;
    }
    Ok(())
}

/// Those of a definition whose finalizer someone took away. What fails is tried again by the next pass.
async fn orphaned_versions(definitions: &Definitions) {
    let catalog = definitions.catalog();
    for kept in definitions.kept.all() {
        if Timestamp::now().duration_since(kept.created) > ORPHAN_AGE && catalog.named(&kept.definition).is_none() {
            _ = definitions.kept.delete(&kept).await;
        }
    }
}

pub async fn unused_sources(server: Arc<Server>, sources: Arc<Sources>) {
    let watched = KEPT.map(|(kind, plural)| (plural, sources.watch(kind, &server.installation.namespace)));
    let mut candidates = BTreeSet::new();
    loop {
        tokio::time::sleep(EVERY).await;
        orphaned_versions(&server.definitions).await;
        let mut unused = BTreeSet::new();
        for (plural, watched) in &watched {
            let is_kept = |labels: &Option<std::collections::BTreeMap<_, _>>| {
                labels.as_ref().is_some_and(|it| it.contains_key(&sources.label))
            };
            let kept = watched
                .mirror
                .list(&server.installation.namespace)
                .into_iter()
                .filter(|it| is_kept(&it.metadata.labels));
            unused.extend(kept.filter_map(|source| Some((source.metadata.name.clone()?, *plural))));
        }
        let mut spare = |name: &str| KEPT.iter().for_each(|(_, plural)| _ = unused.remove(&(name.to_owned(), *plural)));
        let catalog = server.definitions.catalog();
        let named = catalog.served().filter_map(|(kind, _)| kind.release.as_ref().ok()?.chart_source());
        named.for_each(|source| spare(&source.name));
        let older = catalog.served().flat_map(|(kind, _)| kind.versions.older_charts());
        older.for_each(|chart| spare(&chart.source_name()));
        for objects in server.store.cache.all() {
            let referred =
                BTreeSet::from_iter(objects.values().filter_map(|entry| entry.summary.helm_chart.as_deref()));
            referred.into_iter().for_each(&mut spare);
        }

        for (name, plural) in unused.intersection(&candidates) {
            match Request::new(Method::DELETE, sources.path(plural, name)).bytes(&server.client).await {
                Err(error) if error.code() != Some(404) => {
                    tracing::warn!(%error, name, "cannot delete an unused chart source")
                }
                _ => {}
            }
        }
        candidates = unused;
    }
}
