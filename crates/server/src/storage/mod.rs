//! Objects by kind and key, stored in HelmReleases. Handlers and controllers both go through [`Store`], which knows
//! nothing of HTTP or of definitions.

mod barrier;
mod barrier_budget;
mod cache;
mod claims;
mod compressed;
mod entry;
mod feed;
#[cfg(test)]
pub mod fixtures;
mod get;
mod helm_releases;
mod kind_cache;
mod list;
mod paging;
mod selection;
mod snapshot;
mod summary;
mod view;
mod watch;
mod write;

use std::sync::Arc;

use apps_api::Layout;
pub use entry::{Body, Entry, Key, Version, key, namespace_of};
pub use kind_cache::Objects;
pub use paging::Page;
use prometheus_client::registry::Registry;
pub use selection::Selection;
pub use summary::ChartUse;
use tokio::sync::Notify;
pub use view::View;
pub use watch::{Event, EventType, Watch};
pub use write::{Effect, WriteError, Written};

use crate::Config;
use crate::host::{Installation, Releases};

pub struct Store {
    pub cache: cache::Cache,
    pub helm_releases: helm_releases::HelmReleases,
    pub claims: claims::Claims,
    releases: Releases,
    barrier: Option<barrier::Barrier>,
    /// Makes the cache start over from a list.
    relist: Notify,
    /// In bytes.
    max_namespace_storage: usize,
}

/// An object's place.
#[derive(Clone, Copy)]
pub struct ObjectKey<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Store {
    pub fn new(
        client: &kube::Client,
        config: &Config,
        installation: &Arc<Installation>,
        metrics: &mut Registry,
    ) -> Self {
        let layout = Layout::new(&config.settings.group);
        Self {
            cache: cache::Cache::new(layout.clone()),
            helm_releases: helm_releases::HelmReleases::start(client),
            claims: claims::Claims::start(client),
            barrier: config.read_barrier.then(|| barrier::Barrier::new(installation.clone(), &layout, metrics)),
            releases: Releases { client: client.clone(), layout },
            relist: Notify::new(),
            max_namespace_storage: (config.max_namespace_storage.get() as usize) << 20,
        }
    }
}
