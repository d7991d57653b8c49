//! One version of one release, and the object that it encodes to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use apps_api::rollout::Standing;
use apps_api::{Application, Layout, Release};
use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::Value;

use crate::catalog::Served;
use crate::reply::to_json;

/// `<namespace>/<release name>`. Its order is etcd's, and so the order of a native list.
pub type Key = Arc<str>;

pub fn key(namespace: &str, release_name: &str) -> Key {
    format!("{namespace}/{release_name}").into()
}

/// The namespace and the release's name.
pub fn names(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or_default()
}

/// A release as it was at one resourceVersion.
pub struct Entry {
    pub key: Key,
    pub revision: u64,
    /// The object's labels, not the release's.
    pub labels: BTreeMap<String, String>,
    pub standing: Standing,
    /// JSON takes a fraction of the memory of a parsed release.
    release: Box<[u8]>,
    /// What the object has beyond that, once its metadata is unpacked.
    pub unpacked: usize,
    view: Mutex<Option<Arc<View>>>,
}

/// An object, encoded once for every get, list and watch.
pub struct View {
    /// Defaults are applied on read, so a view holds for one compilation of its kind.
    kind: u64,
    pub json: Bytes,
    pub resource_version: Option<String>,
    metadata: OnceLock<Range<usize>>,
    columns: OnceLock<Vec<Value>>,
}

impl Entry {
    pub fn new(release: &Release, layout: &Layout) -> Arc<Self> {
        Arc::new(Self {
            key: key(&release.metadata.namespace, &release.metadata.name),
            revision: release.revision(),
            labels: layout.labels(release),
            standing: Standing::of(release, layout),
            release: release.to_json().as_slice().into(),
            unpacked: layout.unpacked_size(&release.metadata),
            view: Mutex::default(),
        })
    }

    /// The namespace and the release's name.
    pub fn names(&self) -> (&str, &str) {
        names(&self.key)
    }

    /// The release, encoded.
    pub fn json(&self) -> &[u8] {
        &self.release
    }

    pub fn release(&self) -> Release {
        Release::parse(&self.release).expect("an entry holds what a release was encoded to")
    }

    /// About how much memory the entry takes, with its view.
    pub fn weight(&self) -> usize {
        2 * self.release.len() + self.unpacked + 1024
    }

    pub fn view(&self, kind: &Served) -> Arc<View> {
        let mut view = self.view.lock();
        view.take_if(|view| view.kind != kind.id);
        view.get_or_insert_with(|| View::new(kind, &kind.read(&self.release()))).clone()
    }
}

impl View {
    pub fn new(kind: &Served, object: &Application) -> Arc<Self> {
        Arc::new(Self {
            kind: kind.id,
            json: Bytes::copy_from_slice(&to_json(object)),
            resource_version: object.metadata.resource_version.clone(),
            metadata: OnceLock::new(),
            columns: OnceLock::new(),
        })
    }

    pub fn metadata(&self) -> &[u8] {
        #[derive(serde::Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            metadata: &'a serde_json::value::RawValue,
        }
        let range = self.metadata.get_or_init(|| {
            let fields: Fields<'_> = serde_json::from_slice(&self.json).expect("an application has metadata");
            let start = fields.metadata.get().as_ptr().addr() - self.json.as_ptr().addr();
            start..start + fields.metadata.get().len()
        });
        &self.json[range.clone()]
    }

    /// What the kind's columns select in the object.
    pub fn columns(&self, kind: &Served) -> &[Value] {
        self.columns.get_or_init(|| kind.columns.select(&serde_json::from_slice(&self.json).unwrap_or_default()))
    }
}
