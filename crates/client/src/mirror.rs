//! A watched collection, of which only a digest of each object is kept.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::error::HostError;
use crate::informer::{Event, inform};
use crate::list::Collection;
use crate::request::{Request, path};

const DISCOVERY_PAUSE: Duration = Duration::from_secs(2);
/// How often to look for an optional kind. It comes with an upgrade of the cluster.
const OPTIONAL_KIND_PAUSE: Duration = Duration::from_secs(30);

/// What to watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    /// The first of these in which the kind is served is used.
    pub api_versions: Vec<String>,
    /// The kind.
    pub kind: String,
    /// Whether a cluster that does not serve the kind simply has no such objects.
    pub optional: bool,
    /// Only this namespace.
    pub namespace: Option<String>,
    /// Only objects of this name.
    pub name: Option<String>,
    /// Only objects that this selector selects.
    pub labels: Option<String>,
    /// Only their metadata.
    pub metadata_only: bool,
}

impl Source {
    /// Every object of a kind.
    pub fn all(api_version: &str, kind: &str) -> Self {
        Self { api_versions: vec![api_version.to_owned()], kind: kind.to_owned(), ..Self::default() }
    }
}

/// How far a mirror has got.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// The host has not answered yet.
    Starting,
    /// The cluster does not serve the kind.
    Unknown,
    /// The objects have never been listed, for this reason.
    Failed(String),
    /// The objects have been listed. If the watch breaks they stay as they were until it is back.
    Loaded {
        /// Whether the kind is.
        namespaced: bool,
    },
}

/// By namespace, which is empty for a cluster-scoped kind, and name.
type Objects<T> = BTreeMap<Box<str>, BTreeMap<Box<str>, Arc<T>>>;

/// A watched collection. Dropping it ends the watch.
pub struct Mirror<T> {
    objects: Arc<RwLock<Objects<T>>>,
    /// Also marked as changed when a kept object is.
    pub state: watch::Receiver<State>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Send + Sync + 'static> Mirror<T> {
    /// `digest` gets each object without its managedFields, and returns what to keep of it, if anything.
    pub fn start(
        client: &kube::Client,
        source: Source,
        digest: impl Fn(Value) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let (objects, (sender, state)) = (Arc::default(), watch::channel(State::Starting));
        let (client, digest) = (client.clone(), Box::new(digest));
        let feeder = Feeder { client, source, digest, objects: Arc::clone(&objects), state: sender };
        Self { objects, state, _task: AbortOnDropHandle::new(tokio::spawn(feeder.run())) }
    }

    /// Whether the objects have been listed.
    pub fn is_loaded(&self) -> bool {
        matches!(*self.state.borrow(), State::Loaded { .. })
    }

    /// What is kept of one object.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.objects.read().get(namespace)?.get(name).cloned()
    }

    /// In the order of their names.
    pub fn list(&self, namespace: &str) -> Vec<Arc<T>> {
        self.objects.read().get(namespace).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    /// The names in a namespace that start with `prefix`.
    pub fn names(&self, namespace: &str, prefix: &str) -> Vec<String> {
        let objects = self.objects.read();
        let from = (std::ops::Bound::Included(prefix), std::ops::Bound::Unbounded);
        let names = objects.get(namespace).into_iter().flat_map(|names| names.range::<str, _>(from));
        names.map(|(name, _)| name.to_string()).take_while(|name| name.starts_with(prefix)).collect()
    }
}

/// The resource of a kind, if the host serves it in this version.
pub async fn discover(client: &kube::Client, api_version: &str, kind: &str) -> Result<Option<APIResource>, HostError> {
    let request = Request::get(path(api_version, "", "", &[]).trim_end_matches('/').to_owned());
    match request.json::<APIResourceList>(client).await {
        Ok(list) => Ok(list.resources.into_iter().find(|it| it.kind == kind && !it.name.contains('/'))),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}

struct Feeder<T> {
    client: kube::Client,
    source: Source,
    digest: Box<dyn Fn(Value) -> Option<T> + Send + Sync>,
    objects: Arc<RwLock<Objects<T>>>,
    state: watch::Sender<State>,
}

impl<T> Feeder<T> {
    async fn run(self) {
        loop {
            match self.find_resource().await {
                Ok(Some((api_version, resource))) => self.follow(api_version, &resource).await,
                Ok(None) => {
                    self.objects.write().clear();
                    self.enter(if self.source.optional { State::Loaded { namespaced: false } } else { State::Unknown });
                    if self.source.optional {
                        tokio::time::sleep(OPTIONAL_KIND_PAUSE).await;
                    }
                }
                Err(error) => {
                    tracing::warn!(kind = self.source.kind, error = error.detail(), "cannot discover a kind");
                    self.fail(&error);
                }
            }
            tokio::time::sleep(DISCOVERY_PAUSE).await;
        }
    }

    async fn find_resource(&self) -> Result<Option<(&str, APIResource)>, HostError> {
        for api_version in &self.source.api_versions {
            if let Some(resource) = discover(&self.client, api_version, &self.source.kind).await? {
                return Ok(Some((api_version, resource)));
            }
        }
        Ok(None)
    }

    /// Returns when the resource is gone.
    async fn follow(&self, api_version: &str, resource: &APIResource) {
        let Source { namespace, name, labels, metadata_only, .. } = self.source.clone();
        let namespace = namespace.filter(|_| resource.namespaced).unwrap_or_default();
        let collection = Collection {
            path: path(api_version, &namespace, &resource.name, &[]),
            labels: labels.unwrap_or_default(),
            name: name.unwrap_or_default(),
            metadata_only,
        };
        let (mut events, mut listed) = (inform(self.client.clone(), collection), Objects::new());
        let change = |json: &[u8], exists| {
            let changed = self.put(&mut self.objects.write(), api_version, json, exists);
            self.state.send_if_modified(|_| changed);
        };
        while let Some(event) = events.next().await {
            match event {
                Event::ListBegins => listed.clear(),
                Event::ListItem(json) => drop(self.put(&mut listed, api_version, &json, true)),
                Event::ListDone(_) => {
                    *self.objects.write() = std::mem::take(&mut listed);
                    self.state.send_replace(State::Loaded { namespaced: resource.namespaced });
                }
                Event::Applied(json) => change(&json, true),
                Event::Deleted(json) => change(&json, false),
                Event::Bookmark(_) => {}
                Event::Failed(error) if error.code() == Some(404) => return self.fail(&error),
                Event::Failed(error) => self.fail(&error),
            }
        }
    }

    /// Returns whether anything was or is kept of the object.
    fn put(&self, objects: &mut Objects<T>, api_version: &str, json: &[u8], exists: bool) -> bool {
        let Ok(mut object @ Value::Object(_)) = serde_json::from_slice(json) else {
            tracing::warn!(kind = self.source.kind, "passing over an object that is nested too deep to read");
            return false;
        };
        let metadata = &mut object["metadata"];
        let [namespace, name] = ["namespace", "name"].map(|key| Box::from(metadata[key].as_str().unwrap_or_default()));
        metadata.as_object_mut().map(|metadata| metadata.remove("managedFields"));
        // The items of a built-in kind's list come without these.
        (object["apiVersion"], object["kind"]) = (api_version.into(), self.source.kind.as_str().into());
        if let Some(kept) = exists.then(|| (self.digest)(object)).flatten() {
            objects.entry(namespace).or_default().insert(name, Arc::new(kept));
            return true;
        }
        let removed = objects.get_mut(&namespace).and_then(|names| names.remove(&name));
        if objects.get(&namespace).is_some_and(BTreeMap::is_empty) {
            objects.remove(&namespace);
        }
        removed.is_some()
    }

    fn fail(&self, error: &HostError) {
        if !matches!(*self.state.borrow(), State::Loaded { .. }) {
            self.enter(State::Failed(error.detail()));
        }
    }

    fn enter(&self, state: State) {
        self.state.send_if_modified(|old| std::mem::replace(old, state.clone()) != state);
    }
}
