//! Which applications to look at again when an object changes. A kind is watched from the first time that something is
//! read of it, and only its metadata is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use apps_api::{Layout, Release};
use apps_client::{Collection, Event};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Application, RETRY, SETTLE};
use crate::controller::queue::Queue;
use crate::outputs::Dependency;

/// An API version and a kind.
type ObjectKind = (String, String);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    Object(Dependency),
    Application(Application),
}

pub struct Dependencies {
    queue: Queue<Application>,
    index: Mutex<Index>,
    watch: mpsc::UnboundedSender<ObjectKind>,
    values_secret_prefix: String,
}

#[derive(Default)]
struct Index {
    readers: BTreeMap<Input, BTreeSet<Application>>,
    inputs: BTreeMap<Application, BTreeSet<Input>>,
    watched: BTreeSet<ObjectKind>,
    /// The namespace and name of each that exists.
    values_secrets: BTreeSet<(String, String)>,
}

/// What one pass over an application reads. Each is noted before it is read, so no change can fall in between.
pub struct Reads {
    dependencies: Arc<Dependencies>,
    application: Application,
    inputs: Mutex<BTreeSet<Input>>,
}

impl Reads {
    pub fn object(&self, object: Dependency) {
        let kind = (object.api_version.clone(), object.kind.clone());
        self.add(Input::Object(object));
        if self.dependencies.index.lock().watched.insert(kind.clone()) {
            drop(self.dependencies.watch.send(kind));
        }
    }

    pub fn application(&self, application: Application) {
        self.add(Input::Application(application));
    }

    fn add(&self, input: Input) {
        self.inputs.lock().insert(input.clone());
        self.dependencies.index.lock().readers.entry(input).or_default().insert(self.application.clone());
    }

    /// Forgets what only earlier passes have read.
    pub fn finish(self) {
        let (mut index, inputs) = (self.dependencies.index.lock(), self.inputs.into_inner());
        for input in index.inputs.remove(&self.application).unwrap_or_default().difference(&inputs) {
            if index
                .readers
                .get_mut(input)
                .is_some_and(|readers| readers.remove(&self.application) && readers.is_empty())
            {
                index.readers.remove(input);
            }
        }
        index.inputs.extend((!inputs.is_empty()).then_some((self.application, inputs)));
    }
}

impl Dependencies {
    pub fn start(client: kube::Client, queue: Queue<Application>, group: &str, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let ((watch, mut kinds), values_secret_prefix) =
            (mpsc::unbounded_channel(), Layout::new(group).values_secret_prefix);
        let this = Arc::new(Self { queue, index: Mutex::default(), watch, values_secret_prefix });
        let watcher = this.clone();
        tasks.spawn(async move {
            let kinds = futures::stream::poll_fn(|context| kinds.poll_recv(context));
            kinds.for_each_concurrent(None, |kind| watcher.follow(&client, kind)).await;
        });
        this
    }

    pub fn begin(self: &Arc<Self>, application: &Application) -> Reads {
        Reads { dependencies: self.clone(), application: application.clone(), inputs: Mutex::default() }
    }

    pub fn has(&self, application: &Application) -> bool {
        self.index.lock().inputs.contains_key(application)
    }

    pub fn application_changed(&self, application: &Application) {
        self.changed(&Input::Application(application.clone()));
    }

    /// The release's values Secrets from references that it no longer has.
    pub fn other_values_secrets(&self, release: &Release, current: Option<&str>) -> Vec<String> {
        let (namespace, index) = (&release.metadata.namespace, self.index.lock());
        let prefix = format!("{}{}.", self.values_secret_prefix, release.metadata.name);
        let later = index.values_secrets.range((namespace.clone(), prefix.clone())..);
        let names = later.take_while(|it| it.0 == *namespace && it.1.starts_with(&prefix)).map(|(_, name)| name);
        names.filter(|name| !name[prefix.len()..].contains('.') && Some(name.as_str()) != current).cloned().collect()
    }

    fn changed(&self, input: &Input) {
        for reader in self.index.lock().readers.get(input).into_iter().flatten() {
            self.queue.add_after(reader.clone(), SETTLE);
        }
    }

    async fn follow(&self, client: &kube::Client, kind: ObjectKind) {
        loop {
            if let Ok(Some(resource)) = apps_client::discover(client, &kind.0, &kind.1).await {
                self.watch(client, &kind, &resource.name).await;
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// Returns when the resource is gone.
    async fn watch(&self, client: &kube::Client, (api_version, kind): &ObjectKind, plural: &str) {
        let path = apps_client::path(api_version, "", plural, &[]);
        let collection = Collection { path, metadata_only: true, ..Collection::default() };
        let (mut events, is_secret) =
            (apps_client::inform(client.clone(), collection), api_version == "v1" && kind == "Secret");
        let note = |json: &[u8], exists: bool| {
            let Names { namespace, name } = serde_json::from_slice::<Object>(json).ok()?.metadata;
            if is_secret && name.starts_with(&self.values_secret_prefix) {
                let (secrets, key) = (&mut self.index.lock().values_secrets, (namespace.clone(), name.clone()));
                if exists {
                    secrets.insert(key)
                } else {
                    secrets.remove(&key)
                };
            }
            Some(Input::Object(Dependency { api_version: api_version.clone(), kind: kind.clone(), namespace, name }))
        };
        while let Some(event) = events.next().await {
            match &event {
                Event::ListBegins if is_secret => self.index.lock().values_secrets.clear(),
                Event::ListItem(json) => drop(note(json, true)),
                // Any of them may have changed while there was no watch.
                Event::ListDone(_) => {
                    let is_listed = |input: &&Input| matches!(input, Input::Object(it) if it.kind == *kind);
                    let inputs = Vec::from_iter(self.index.lock().readers.keys().filter(is_listed).cloned());
                    inputs.iter().for_each(|input| self.changed(input));
                }
                Event::Applied(json) | Event::Deleted(json) => {
                    note(json, matches!(event, Event::Applied(_))).inspect(|input| self.changed(input));
                }
                Event::Failed(error) if error.code() == Some(404) => return,
                _ => {}
            }
        }
    }
}

#[derive(Deserialize)]
struct Object {
    metadata: Names,
}

#[derive(Deserialize)]
struct Names {
    #[serde(default)]
    namespace: String,
    name: String,
}
