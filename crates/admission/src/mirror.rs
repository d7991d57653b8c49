//! A watched collection, of which only a digest of each object is kept.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, WatchEvent, WatchParams};
use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How often to look for an optional kind. It comes with an upgrade of the cluster.
const OPTIONAL_KIND_PAUSE: Duration = Duration::from_secs(30);
/// The host ends a watch after 290 s. One that lasts longer is on a dead connection.
const LONGEST_WATCH: Duration = Duration::from_secs(300);
const PAGE: u32 = 500;

/// Kubernetes 1.30 leaves `items` out of an empty list of admission policies, which kube's own watcher cannot read.
#[derive(serde::Deserialize)]
struct Page {
    metadata: kube::core::ListMeta,
    items: Option<Vec<DynamicObject>>,
}

/// What to watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    /// The first of these in which the kind is served is used.
    pub api_versions: Vec<String>,
    pub kind: String,
    /// Whether a cluster that does not serve the kind simply has no such objects.
    pub optional: bool,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Option<String>,
}

impl Source {
    pub fn all(api_version: &str, kind: &str) -> Self {
        Self { api_versions: vec![api_version.to_owned()], kind: kind.to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Starting,
    /// The cluster does not serve the kind.
    Unknown,
    /// The objects have never been listed, for this reason.
    Failed(String),
    /// The objects have been listed. If the watch breaks they stay as they were until it is back.
    Loaded {
        namespaced: bool,
    },
}

/// By namespace, which is empty for a cluster-scoped kind, and name.
type Objects<T> = BTreeMap<String, BTreeMap<String, Arc<T>>>;

pub(crate) struct Mirror<T> {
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
        let feeder =
            Feeder { client, source, digest, objects: Arc::clone(&objects), state: sender, pause: FIRST_PAUSE };
        Self { objects, state, _task: AbortOnDropHandle::new(tokio::spawn(feeder.run())) }
    }

    pub fn is_loaded(&self) -> bool {
        matches!(*self.state.borrow(), State::Loaded { .. })
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.objects.read().get(namespace)?.get(name).cloned()
    }

    /// In the order of their names.
    pub fn list(&self, namespace: &str) -> Vec<Arc<T>> {
        self.objects.read().get(namespace).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }
}

struct Feeder<T> {
    client: kube::Client,
    source: Source,
    digest: Box<dyn Fn(Value) -> Option<T> + Send + Sync>,
    objects: Arc<RwLock<Objects<T>>>,
    state: watch::Sender<State>,
    pause: Duration,
}

/// The host's own words, where it has answered.
pub(crate) fn describe(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error { status.message.clone() } else { error.to_string() }
}

pub(crate) fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

impl<T> Feeder<T> {
    async fn run(mut self) {
        loop {
            match self.discover().await {
                Ok(Some((resource, namespaced))) => self.follow(&resource, namespaced).await,
                Ok(None) => {
                    self.objects.write().clear();
                    let state = if self.source.optional { State::Loaded { namespaced: false } } else { State::Unknown };
                    self.state.send_if_modified(|old| std::mem::replace(old, state.clone()) != state);
                    tokio::time::sleep(if self.source.optional { OPTIONAL_KIND_PAUSE } else { LONGEST_PAUSE }).await;
                }
                Err(error) => self.fail(describe(&error)).await,
            }
        }
    }

    async fn discover(&self) -> kube::Result<Option<(ApiResource, bool)>> {
        for api_version in &self.source.api_versions {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let listed = match group {
                "" => self.client.list_core_api_resources(version).await,
                _ => self.client.list_api_group_resources(api_version).await,
            };
            let resources = match listed {
                Err(error) if has_code(&error, 404) => continue,
                listed => listed?.resources,
            };
            if let Some(found) = resources.iter().find(|it| it.kind == self.source.kind && !it.name.contains('/')) {
                let kind = kube::core::GroupVersionKind::gvk(group, version, &found.kind);
                return Ok(Some((ApiResource::from_gvk_with_plural(&kind, &found.name), found.namespaced)));
            }
        }
        Ok(None)
    }

    /// Returns when the resource is gone.
    async fn follow(&mut self, resource: &ApiResource, namespaced: bool) {
        let api = match self.source.namespace.as_deref().filter(|_| namespaced) {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        };
        let escape = |name: &str| name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let params = ListParams {
            label_selector: self.source.labels.clone(),
            field_selector: self.source.name.as_ref().map(|name| format!("metadata.name={}", escape(name))),
            limit: Some(PAGE),
            ..ListParams::default()
        };
        let mut resume = None;
        loop {
            let step = match &mut resume {
                None => self.list(&api, params.clone(), resource, namespaced).await.map(|at| resume = Some(at)),
                Some(revision) => self.watch(&api, &params, resource, revision).await,
            };
            match step {
                Ok(()) => self.pause = FIRST_PAUSE,
                Err(error) if has_code(&error, 410) => resume = None,
                Err(error) => {
                    self.fail(describe(&error)).await;
                    if has_code(&error, 404) {
                        return;
                    }
                    // The host is behind our revision, as after a restore, and a watch from there would never start.
                    resume = resume.filter(|_| !has_code(&error, 504));
                }
            }
        }
    }

    /// Replaces all objects, and returns their revision.
    async fn list(
        &self,
        api: &Api<DynamicObject>,
        mut params: ListParams,
        resource: &ApiResource,
        namespaced: bool,
    ) -> kube::Result<String> {
        let (mut listed, requests) = (Objects::new(), kube::core::Request::new(api.resource_url()));
        loop {
            let page: Page = self.client.request(requests.list(&params).map_err(kube::Error::BuildRequest)?).await?;
            for object in page.items.into_iter().flatten() {
                self.put(&mut listed, resource, object, true);
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                *self.objects.write() = listed;
                self.state.send_replace(State::Loaded { namespaced });
                return Ok(page.metadata.resource_version.unwrap_or_default());
            }
        }
    }

    /// Follows one watch to its end, and keeps `revision` at what has been seen.
    async fn watch(
        &self,
        api: &Api<DynamicObject>,
        list: &ListParams,
        resource: &ApiResource,
        revision: &mut String,
    ) -> kube::Result<()> {
        let (label_selector, field_selector) = (list.label_selector.clone(), list.field_selector.clone());
        let params = WatchParams { label_selector, field_selector, ..WatchParams::default() };
        let follow = async {
            let mut events = pin!(api.watch(&params, revision).await?);
            while let Some(event) = events.next().await {
                let (object, exists) = match event? {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, true),
                    WatchEvent::Deleted(object) => (object, false),
                    WatchEvent::Bookmark(bookmark) => {
                        *revision = bookmark.metadata.resource_version;
                        continue;
                    }
                    WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
                };
                *revision = object.metadata.resource_version.clone().unwrap_or_default();
                self.change(resource, object, exists);
            }
            Ok(())
        };
        let ended = tokio::time::timeout(LONGEST_WATCH, follow).await.unwrap_or(Ok(()));
        // A host that is shutting down ends every watch at once.
        tokio::time::sleep(FIRST_PAUSE).await;
        ended
    }

    fn change(&self, resource: &ApiResource, object: DynamicObject, exists: bool) {
        let changed = self.put(&mut self.objects.write(), resource, object, exists);
        self.state.send_if_modified(|_| changed);
    }

    /// Returns whether anything was or is kept of the object.
    fn put(&self, objects: &mut Objects<T>, resource: &ApiResource, mut object: DynamicObject, exists: bool) -> bool {
        let (namespace, name) = (object.metadata.namespace.clone(), object.metadata.name.clone());
        let (namespace, name) = (namespace.unwrap_or_default(), name.unwrap_or_default());
        object.metadata.managed_fields = None;
        // The items of a built-in kind's list come without these.
        object.types =
            Some(kube::core::TypeMeta { api_version: resource.api_version.clone(), kind: resource.kind.clone() });
        if let Some(kept) = exists.then(|| (self.digest)(serde_json::json!(object))).flatten() {
            objects.entry(namespace).or_default().insert(name, Arc::new(kept));
            return true;
        }
        let removed = objects.get_mut(&namespace).and_then(|names| names.remove(&name));
        if objects.get(&namespace).is_some_and(BTreeMap::is_empty) {
            objects.remove(&namespace);
        }
        removed.is_some()
    }

    async fn fail(&mut self, cause: String) {
        tracing::warn!(kind = self.source.kind, cause, "admission cannot watch a kind");
        if !matches!(*self.state.borrow(), State::Loaded { .. }) {
            self.state.send_replace(State::Failed(cause));
        }
        tokio::time::sleep(self.pause).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}
