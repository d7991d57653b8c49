//! One version of one release.

use std::sync::{Arc, Weak};

use apps_api::{Application, Kind, Layout, Release};
use apps_machinery::selector::Labels;
use parking_lot::Mutex;

use super::compressed::{Compressed, Compressors};
use super::summary::Summary;
use super::view::View;
use crate::limits::weight;

/// A larger release stays in memory only while there is room, and is otherwise read from the host.
const ALWAYS_KEPT: usize = 64 << 10;
/// What an entry takes beside its body, and each label beside its text.
const ENTRY_BYTES: usize = 1024;
const LABEL_BYTES: usize = 64;

/// `<namespace>/<release name>`. Its order is etcd's, and so the order of a native list.
pub type Key = Arc<str>;

pub fn key(namespace: &str, release_name: &str) -> Key {
    format!("{namespace}/{release_name}").into()
}

pub fn namespace_of(key: &str) -> &str {
    names(key).0
}

/// The namespace and the release's name.
pub fn names(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or_default()
}

/// A release as it was at one resourceVersion.
pub struct Entry {
    pub key: Key,
    pub revision: u64,
    pub summary: Summary,
    /// About how long the object is as JSON.
    pub size: usize,
    /// About how much memory it takes to parse.
    pub parse_weight: usize,
    /// The object's labels, not the release's.
    labels: Box<[(Box<str>, Box<str>)]>,
    body: Kept,
}

enum Kept {
    Always(Arc<Body>),
    WhileThereIsRoom(Mutex<Weak<Body>>),
}

/// The whole of a release.
pub struct Body {
    /// As JSON. Reads are served from the view, so it is seldom needed.
    release: Compressed,
    compressors: Arc<Compressors>,
    view: Mutex<Option<Arc<View>>>,
    departed: Mutex<Option<Arc<View>>>,
}

/// A release in a reply that is under way. It keeps nothing alive, since a client can be slow to read.
#[derive(Clone)]
pub struct Version {
    pub key: Key,
    pub revision: u64,
    pub size: usize,
    /// A recent revision of the host at which it was current.
    pub(super) current_at: u64,
    pub(super) entry: Weak<Entry>,
}

/// About how long a release's object is as JSON.
pub fn size(release: &Release, json: &[u8], layout: &Layout) -> usize {
    json.len() + layout.unpacked_size(&release.metadata)
}

impl Entry {
    /// The entry of a large release has its body only while someone else holds that.
    pub fn new(release: &Release, layout: &Layout, compressors: Arc<Compressors>) -> (Arc<Self>, Arc<Body>) {
        let (json, labels) = (release.to_json(), layout.labels(release));
        let compressed = compressors.releases.compress(&json);
        let body =
            Arc::new(Body { release: compressed, compressors, view: Mutex::default(), departed: Mutex::default() });
        let size = size(release, &json, layout);
        let entry = Self {
            key: key(&release.metadata.namespace, &release.metadata.name),
            revision: release.revision(),
            summary: Summary::of(release, layout),
            parse_weight: weight::of_release(&json, size - json.len()),
            labels: labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            body: match size {
                ..=ALWAYS_KEPT => Kept::Always(body.clone()),
                _ => Kept::WhileThereIsRoom(Arc::downgrade(&body).into()),
            },
            size,
        };
        (Arc::new(entry), body)
    }

    /// The namespace and the release's name.
    pub fn names(&self) -> (&str, &str) {
        names(&self.key)
    }

    pub fn is_large(&self) -> bool {
        matches!(self.body, Kept::WhileThereIsRoom(_))
    }

    pub fn body(&self) -> Option<Arc<Body>> {
        match &self.body {
            Kept::Always(body) => Some(body.clone()),
            Kept::WhileThereIsRoom(body) => body.lock().upgrade(),
        }
    }

    /// Drops its object once there is a later version. Few are behind far enough to ask for it again.
    /// It does not wait for one that is being encoded, since the whole cache is locked meanwhile.
    pub(super) fn retire(&self) {
        self.body().and_then(|body| body.view.try_lock()?.take());
    }

    /// Gives it back a body that was read again.
    pub(super) fn restore(&self, body: &Arc<Body>) {
        if let Kept::WhileThereIsRoom(slot) = &self.body {
            *slot.lock() = Arc::downgrade(body);
        }
    }

    pub fn version(self: &Arc<Self>, current_at: u64) -> Version {
        let (key, entry) = (self.key.clone(), Arc::downgrade(self));
        Version { key, revision: self.revision, size: self.size, current_at, entry }
    }

    /// What it counts against its namespace's limit.
    pub fn storage(&self) -> usize {
        self.size + ENTRY_BYTES + LABEL_BYTES * self.labels.len()
    }

    /// About how much memory it holds for as long as it lives, with its view.
    pub fn weight(&self) -> usize {
        let labels = self.labels.iter().map(|(key, value)| key.len() + value.len() + LABEL_BYTES).sum::<usize>();
        ENTRY_BYTES + labels + if self.is_large() { 0 } else { 2 * self.size }
    }
}

impl Version {
    /// The namespace and the release's name.
    pub fn names(&self) -> (&str, &str) {
        names(&self.key)
    }
}

impl Labels for Entry {
    fn label(&self, key: &str) -> Option<&str> {
        let index = self.labels.binary_search_by(|(name, _)| (**name).cmp(key)).ok()?;
        Some(&self.labels[index].1)
    }
}

impl Body {
    pub fn release(&self) -> Release {
        Release::parse(&self.release.expand()).expect("a body holds what a release was encoded to")
    }

    pub fn view(&self, kind: &Kind) -> Arc<View> {
        self.cached(&self.view, kind, |_| ())
    }

    /// The object of a DELETED event: as it was before, with the resourceVersion of the one change that ended it.
    pub fn departed(&self, kind: &Kind, revision: u64) -> Arc<View> {
        self.cached(&self.departed, kind, |object| object.metadata.resource_version = Some(revision.to_string()))
    }

    fn cached(&self, slot: &Mutex<Option<Arc<View>>>, kind: &Kind, edit: impl FnOnce(&mut Application)) -> Arc<View> {
        let mut view = slot.lock();
        // Taken first: the versions can change while the object is read.
        let compilation = View::compilation(kind);
        view.take_if(|view| view.compilation != compilation);
        let encode = || {
            let mut object = kind.read(&self.release());
            edit(&mut object);
            Arc::new(View::encode(compilation, &object, &self.compressors.objects))
        };
        view.get_or_insert_with(encode).clone()
    }
}
