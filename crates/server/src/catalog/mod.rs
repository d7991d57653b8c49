//! The kinds that are served, following the ApplicationDefinitions.

mod claims;
mod compiled;
mod kept;
mod stored;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use apps_api::{Kind, Settings, VERSION};
use apps_client::{Event, State};
use apps_machinery::ApiError;
pub use claims::CatalogEntry;
pub use compiled::{Compiled, Marks, inputs};
use futures::StreamExt;
use kept::KeptVersions;
use serde_json::json;
pub use stored::Api;
use stored::Stored;
use tokio::sync::watch;

/// How long a request for a kind waits for a definition that the host already has.
const CATCH_UP: Duration = Duration::from_secs(3);

/// All definitions at one moment.
#[derive(Default)]
pub struct Catalog {
    pub entries: Vec<CatalogEntry>,
    /// Rises whenever discovery or OpenAPI would change.
    pub generation: u64,
    by_plural: HashMap<String, usize>,
    loaded: bool,
}

impl Catalog {
    /// The definition that serves this plural.
    pub fn entry(&self, plural: &str) -> Option<&CatalogEntry> {
        self.entries.get(*self.by_plural.get(plural)?)
    }

    pub fn named(&self, definition: &str) -> Option<&CatalogEntry> {
        self.entries.iter().find(|entry| entry.definition.name() == definition)
    }

    pub fn kind(&self, plural: &str) -> Option<&Arc<Kind>> {
        self.entry(plural)?.kind.as_ref()
    }

    /// The kind with this name, such as `Redis`.
    pub fn kind_named(&self, name: &str) -> Option<&Arc<Kind>> {
        self.served().map(|(kind, _)| kind).find(|kind| kind.resource.kind == name)
    }

    /// Each kind that is served, with the singular and short names that it got.
    pub fn served(&self) -> impl Iterator<Item = (&Arc<Kind>, &[String])> {
        self.entries.iter().filter_map(|entry| Some((entry.kind.as_ref()?, entry.aliases.as_slice())))
    }

    fn published(&self) -> BTreeMap<u64, &[String]> {
        self.served().map(|(kind, aliases)| (kind.id, aliases)).collect()
    }
}

pub struct Definitions {
    pub api: stored::Api,
    pub marks: Marks,
    pub kept: KeptVersions,
    catalog: watch::Sender<Arc<Catalog>>,
}

impl Definitions {
    pub fn new(client: kube::Client, settings: &Settings) -> Self {
        let Settings { definitions_group, server_namespace, group, .. } = settings;
        let kept = KeptVersions::start(&client, server_namespace, group);
        let api = stored::Api { client, api_version: format!("{definitions_group}/{VERSION}") };
        Self { api, marks: Marks::new(definitions_group), kept, catalog: watch::Sender::default() }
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
    pub async fn find(&self, plural: &str) -> Result<Arc<Kind>, ApiError> {
        if let Some(kind) = self.catalog.borrow().kind(plural) {
            return Ok(kind.clone());
        }
        let (mut catalog, before) = (self.subscribe(), self.catalog());
        let listed = self.api.all_metadata().await.map_err(|_| behind())?;
        let has = |catalog: &Catalog, uid: &Option<String>| {
            catalog.entries.iter().any(|known| known.definition.metadata.uid == *uid)
        };
        let missing: Vec<_> =
            listed.into_iter().map(|metadata| metadata.uid).filter(|uid| !has(&before, uid)).collect();
        let caught_up = catalog.wait_for(|now| now.kind(plural).is_some() || missing.iter().all(|uid| has(now, uid)));
        let catalog = tokio::time::timeout(CATCH_UP, caught_up).await.ok().and_then(Result::ok).ok_or_else(behind)?;
        catalog.kind(plural).cloned().ok_or_else(ApiError::no_such_path)
    }

    /// The kind's definition, unless that is deleted, when no object may be created.
    pub fn open_for_creates(&self, kind: &Kind) -> Result<Arc<Compiled>, ApiError> {
        let definition = self.catalog.borrow().entry(&kind.resource.plural).map(|entry| entry.definition.clone());
        definition.filter(|definition| !definition.is_terminating()).ok_or_else(|| {
            ApiError::forbidden(&kind.resource, "", "create not allowed while the ApplicationDefinition is terminating")
        })
    }

    /// Makes sure that the kind's definition would wait for a new object, and that its version is kept. The leader sees
    /// to that too, but there may be none just now.
    pub async fn hold(&self, kind: &Kind) -> Result<(), ApiError> {
        let mut catalog = self.subscribe();
        // The leader reports a failure in the definition's status.
        _ = Box::pin(self.kept.save(&*self.open_for_creates(kind)?, false)).await;
        loop {
            let definition = self.open_for_creates(kind)?;
            if definition.has_finalizer(&self.marks.finalizer) {
                return Ok(());
            }
            let finalizers = definition.metadata.finalizers.iter().flatten().chain([&self.marks.finalizer]);
            let patch = json!({"metadata": {"finalizers": Vec::from_iter(finalizers)}});
            match self.api.patch(&definition.metadata, None, patch).await {
                Ok(()) => return Ok(()),
                Err(error) if matches!(error.code(), Some(404 | 409)) => {
                    tokio::time::timeout(CATCH_UP, catalog.changed())
                        .await
                        .map_err(|_| behind())?
                        .map_err(|_| behind())?;
                }
                Err(error) => return Err(ApiError::unavailable(format!("cannot mark the kind as in use: {error}"))),
            }
        }
    }

    /// Keeps the catalog current. Only a definition that changed is compiled again, which blocks the thread.
    pub async fn follow(&self, settings: &Settings) {
        let mut events = apps_client::inform(self.api.client.clone(), self.api.collection());
        let (mut current, mut listed) = (BTreeMap::<String, Arc<Compiled>>::new(), BTreeMap::new());
        // Without its version an object would read differently.
        let mut versions = self.kept.mirror.state.clone();
        _ = versions.wait_for(|state| matches!(state, State::Loaded { .. })).await;
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => event,
                Ok(()) = versions.changed() => {
                    current.values().chain(listed.values()).for_each(|definition| self.give_versions(definition));
                    continue;
                }
                else => return,
            };
            let compile = |json: &[u8]| {
                let (name, object) = parse(json)?;
                let previous = current.get(&name).map(Arc::as_ref);
                let compiled = Compiled::new(object, previous, settings);
                self.give_versions(&compiled);
                Some((name, Arc::new(compiled)))
            };
            match &event {
                Event::ListBegins => listed.clear(),
                Event::ListItem(json) => listed.extend(compile(json)),
                Event::ListDone(_) => current = std::mem::take(&mut listed),
                Event::Applied(json) => compile(json).into_iter().for_each(|new| current.extend([new])),
                Event::Deleted(json) => drop(parse(json).map(|(name, _)| current.remove(&name))),
                Event::Bookmark(_) | Event::Failed(_) => {}
            }
            if matches!(event, Event::ListDone(_) | Event::Applied(_) | Event::Deleted(_)) {
                self.publish(&current);
            }
        }
    }

    fn give_versions(&self, definition: &Compiled) {
        if let Ok(kind) = &definition.kind {
            kind.versions.keep(self.kept.of(definition.name()).iter().map(|kept| &kept.version));
        }
    }

    fn publish(&self, definitions: &BTreeMap<String, Arc<Compiled>>) {
        let entries = claims::settle(definitions.values().cloned(), &self.marks);
        let plural =
            |(index, entry): (usize, &CatalogEntry)| Some((entry.kind.as_ref()?.resource.plural.clone(), index));
        let (by_plural, previous) = (entries.iter().enumerate().filter_map(plural).collect(), self.catalog());
        let mut catalog = Catalog { entries, by_plural, generation: previous.generation, loaded: true };
        catalog.generation += u64::from(catalog.published() != previous.published());
        self.catalog.send_replace(Arc::new(catalog));
    }
}

fn parse(json: &[u8]) -> Option<(String, Stored)> {
    let object = serde_json::from_slice::<Stored>(json);
    let object = object.inspect_err(|error| tracing::warn!(%error, "cannot read a definition's metadata")).ok()?;
    Some((object.metadata.name.clone()?, object))
}

fn behind() -> ApiError {
    ApiError::unavailable("the server's ApplicationDefinitions are out of date").with_retry_after(1)
}
