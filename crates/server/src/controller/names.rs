//! The names of the cluster's other resources. kubectl expands a category before it looks for a resource, and of two
//! resources with one name it takes either, so a definition can make `kubectl delete` reach the wrong objects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use apps_api::Kind;
use apps_client::{HostError, within_timeout};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Server;

const EVERY: Duration = Duration::from_secs(60);
const AT_MOST_EVERY: Duration = Duration::from_secs(1);

/// For each name, one of the resources outside our group that has it.
#[derive(Default, PartialEq)]
pub struct Names {
    resources: BTreeMap<String, String>,
    categories: BTreeMap<String, String>,
}

pub struct OtherResources(watch::Sender<Names>);

impl OtherResources {
    /// Reads the cluster's discovery whenever our kinds change, and every minute.
    pub fn start(server: &Arc<Server>, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let this = Arc::new(Self(watch::Sender::default()));
        let (server, names) = (server.clone(), this.0.clone());
        tasks.spawn(async move {
            let mut catalog = server.definitions.subscribe();
            loop {
                let generation = catalog.borrow().generation;
                match discover(&server).await {
                    Ok(new) => drop(names.send_if_modified(|old| std::mem::replace(old, new) != *old)),
                    Err(error) => tracing::warn!(%error, "cannot read the cluster's discovery"),
                }
                tokio::time::sleep(AT_MOST_EVERY).await;
                drop(tokio::time::timeout(EVERY, catalog.wait_for(|now| now.generation != generation)).await);
            }
        });
        this
    }

    pub fn subscribe(&self) -> watch::Receiver<Names> {
        self.0.subscribe()
    }

    pub fn warnings(&self, kind: &Kind) -> Vec<String> {
        self.0.borrow().warnings(kind)
    }
}

impl Names {
    fn warnings(&self, kind: &Kind) -> Vec<String> {
        let (aliases, ours) = (&kind.aliases, kind.resource.qualified_plural());
        let hiding = aliases.categories.iter().filter_map(|name| {
            let other = self.resources.get(name)?;
            Some(format!("spec.application.categories: {name:?} hides {other}: to kubectl that name now means {ours}"))
        });
        let names = [("plural", &kind.resource.plural), ("singular", &aliases.singular)];
        let names = names.into_iter().chain(aliases.short_names.iter().map(|name| ("shortNames", name)));
        let shared = names.filter_map(|(field, name)| {
            let clash = match (self.resources.get(name), self.categories.get(name)) {
                (Some(other), _) => format!("is also a name of {other}, and one hides the other from kubectl"),
                (None, other) => format!("is also a category of {}, which hides this kind from kubectl", other?),
            };
            Some(format!("spec.application.{field}: {name:?} {clash}; the full name {ours} is safe"))
        });
        hiding.chain(shared).collect()
    }
}

async fn discover(server: &Server) -> Result<Names, HostError> {
    let core = within_timeout(server.client.list_core_api_versions_aggregated()).await?;
    let groups = core.items.into_iter().chain(within_timeout(server.client.list_api_groups_aggregated()).await?.items);
    let mut names = Names::default();
    for group in groups {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        let versions = group.versions.into_iter().filter(|_| name != server.config.settings.group);
        for resource in versions.flat_map(|version| version.resources) {
            let plural = resource.resource.unwrap_or_default();
            let qualified = format!("{plural}.{name}").trim_end_matches('.').to_owned();
            for own in [plural].into_iter().chain(resource.singular_resource).chain(resource.short_names) {
                names.resources.entry(own).or_insert_with(|| qualified.clone());
            }
            for category in resource.categories {
                names.categories.entry(category).or_insert_with(|| qualified.clone());
            }
        }
    }
    Ok(names)
}
