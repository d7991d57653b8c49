//! Deleting the chart sources that no definition and no release refers to any more.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use apps_client::Request;
use http::Method;

use super::sources::{KEPT, Sources};
use crate::Server;

/// A source goes when two passes in a row find it unused. That leaves time for a create that was under way.
const EVERY: Duration = Duration::from_secs(20);

pub async fn unused_sources(server: Arc<Server>, sources: Arc<Sources>) {
    let watched = KEPT.map(|(kind, plural)| (plural, sources.watch(kind, &server.installation.namespace)));
    let mut candidates = BTreeSet::new();
    loop {
        tokio::time::sleep(EVERY).await;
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
