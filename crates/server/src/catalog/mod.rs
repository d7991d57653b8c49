//! The kinds that are served, following the ApplicationDefinitions.

mod claims;
mod document;
mod documents;
mod registered;
mod stored;

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use apps_api::Settings;
use apps_machinery::ApiError;
pub use claims::Listing;
pub use document::Document;
pub use documents::Documents;
use futures::StreamExt;
use kube::ResourceExt;

use kube::runtime::watcher::{self, Event};
pub use registered::{Registered, Served, inputs};
use tokio::sync::watch;

use crate::Server;

/// How long a request for a kind waits for a definition that the host already has.
const CATCH_UP: Duration = Duration::from_secs(3);

/// All definitions at one moment.
pub struct Catalog {
    pub listings: Vec<Listing>,
    pub documents: Arc<Documents>,
    by_plural: HashMap<String, usize>,
    loaded: bool,
}

impl Catalog {
    pub fn listing(&self, plural: &str) -> Option<&Listing> {
        self.listings.get(*self.by_plural.get(plural)?)
    }

    pub fn kind(&self, plural: &str) -> Option<&Arc<Served>> {
        self.listing(plural)?.kind.as_ref()
    }
}

pub struct Definitions {
    pub store: stored::Store,
    /// Keeps a definition until its objects are gone.
    pub finalizer: String,
    /// The annotation with the resourceVersion that a definition had when a server first saw it.
    pub first_revision: String,
    group: String,
    catalog: watch::Sender<Arc<Catalog>>,
}

impl Definitions {
    pub fn new(client: kube::Client, settings: &Settings) -> Self {
        let documents = Arc::new(Documents::new(&settings.group, Vec::new()));
        let empty = Catalog { listings: Vec::new(), documents, by_plural: HashMap::new(), loaded: false };
        Self {
            store: stored::Store::new(client, &settings.definitions_group),
            finalizer: format!("{}/applications", settings.definitions_group),
            first_revision: format!("{}/first-revision", settings.definitions_group),
            group: settings.group.clone(),
            catalog: watch::Sender::new(Arc::new(empty)),
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.catalog.borrow().loaded
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<Catalog>> {
        self.catalog.subscribe()
    }

    /// The kind with this plural. Another replica may serve it already, so we ask the host before we say 404.
    pub async fn find(&self, plural: &str) -> Result<Arc<Served>, ApiError> {
        if let Some(kind) = self.catalog.borrow().kind(plural) {
            return Ok(kind.clone());
        }
        let behind =
            || ApiError::unavailable("the server's ApplicationDefinitions are out of date").with_retry_after(1);
        let (mut catalog, before) = (self.subscribe(), self.catalog());
        let listed = self.store.all_metadata().await.map_err(|_| behind())?;
        let has = |catalog: &Catalog, uid: &Option<String>| {
            catalog.listings.iter().any(|known| known.definition.metadata.uid == *uid)
        };
        let missing: Vec<_> = listed.map(|metadata| metadata.uid).filter(|uid| !has(&before, uid)).collect();
        let caught_up = catalog.wait_for(|now| now.kind(plural).is_some() || missing.iter().all(|uid| has(now, uid)));
        let catalog = tokio::time::timeout(CATCH_UP, caught_up).await.ok().and_then(Result::ok).ok_or_else(behind)?;
        catalog.kind(plural).cloned().ok_or_else(ApiError::no_such_path)
    }

    fn publish(&self, definitions: &BTreeMap<String, Arc<Registered>>) {
        let listings = claims::settle(definitions.values().cloned(), self);
        let served = || {
            listings.iter().enumerate().filter_map(|(index, listing)| Some((index, listing.kind.as_ref()?, listing)))
        };
        let by_plural = served().map(|(index, kind, _)| (kind.resource.plural.clone(), index)).collect();
        let documents = Documents::new(
            &self.group,
            served().map(|(_, kind, listing)| (kind.clone(), listing.aliases.clone())).collect(),
        );
        let previous = self.catalog().documents.clone();
        let documents = if previous.describes_same(&documents) { previous } else { Arc::new(documents) };
        self.catalog.send_replace(Arc::new(Catalog { listings, documents, by_plural, loaded: true }));
    }
}

/// Keeps the catalog current. Only a definition that changed is compiled again, which blocks the thread.
pub async fn follow_definitions(server: Arc<Server>) {
    // Small pages, since a definition can be a megabyte.
    let config = watcher::Config::default().page_size(20);
    let mut events = pin!(crate::host::follow(server.definitions.store.api.clone(), config, "ApplicationDefinitions"));
    let (mut current, mut listed) = (BTreeMap::<String, Arc<Registered>>::new(), BTreeMap::new());
    while let Some(event) = events.next().await {
        let register = |object: stored::Stored| {
            let (name, settings) = (object.name_any(), &server.config.settings);
            let previous = current.get(&name).map(Arc::as_ref);
            (name, Arc::new(Registered::new(object, previous, settings)))
        };
        match event {
            Event::Init => {
                listed.clear();
                continue;
            }
            Event::InitApply(object) => {
                listed.extend([register(object)]);
                continue;
            }
            Event::InitDone => current = std::mem::take(&mut listed),
            Event::Apply(object) => {
                let (name, definition) = register(object);
                current.insert(name, definition);
            }
            Event::Delete(object) => drop(current.remove(&object.name_any())),
        }
        server.definitions.publish(&current);
    }
}
