//! An application's metadata in its release's labels and annotations, and back.

use std::collections::BTreeMap;

use apps_machinery::ApiError;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::packed::{pack, unpack, unpacked_size};
use super::{Layout, Release, ReleaseMeta};

/// The host's limit on the keys and values of one object's annotations.
const MAX_ANNOTATIONS: usize = 256 << 10;
/// Left free, so that a full release can still be marked deleted, given new settings and annotated by Flux's users.
const RESERVE: usize = 8 << 10;
/// What the packed annotations may hold. It is all that etcd gives a native object, and every replica keeps it unpacked.
const MAX_UNPACKED: usize = 3 << 19;
/// A smaller annotation gains nothing from being compressed.
const WORTH_PACKING: usize = 256;

type Entries = BTreeMap<String, String>;

/// The tenant's labels and annotations that cannot be stored under a prefixed key.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Overflow {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: Entries,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    annotations: Entries,
}

impl Layout {
    /// The labels that the tenant sees.
    pub fn labels(&self, release: &Release) -> Entries {
        self.tenant_entries(&release.metadata.labels, self.overflow(&release.metadata).labels)
    }

    /// The UID that the tenant sees.
    pub fn uid(&self, release: &Release) -> Option<String> {
        let is_derived = release.metadata.annotations.contains_key(&self.derived_uid);
        release.metadata.uid.as_deref().map(|uid| if is_derived { derive_uid(uid) } else { uid.to_owned() })
    }

    /// How many bytes of the object's metadata the release holds in compressed form.
    pub fn unpacked_size(&self, release: &ReleaseMeta) -> usize {
        [&self.managed_fields, &self.overflow, &self.spec]
            .iter()
            .filter_map(|key| release.annotations.get(*key))
            .map(|text| unpacked_size(text))
            .sum()
    }

    /// As much of the object's metadata as expressions see.
    pub(crate) fn read_identity(&self, release: &Release, name: &str) -> ObjectMeta {
        let (name, namespace) = (Some(name.to_owned()), Some(release.metadata.namespace.clone()));
        let annotations = release.spec.get("releaseName").map(|helm_name| [(self.adopt.clone(), helm_name)].into());
        ObjectMeta { name, namespace, labels: Some(self.labels(release)), annotations, ..ObjectMeta::default() }
    }

    /// The metadata that the tenant sees. An annotation of ours that someone damaged reads as absent, so that the
    /// object stays reachable.
    pub(crate) fn read_metadata(&self, release: &Release, name: &str) -> ObjectMeta {
        let meta = &release.metadata;
        let ours = |key: &String| meta.annotations.get(key);
        let Overflow { labels, annotations } = self.overflow(meta);
        let pending = ours(&self.deletion_timestamp).and_then(|text| text.parse().ok()).map(Time);
        let deletion_timestamp = pending.or_else(|| meta.deletion_timestamp.clone());
        let is_restored = ours(&self.owners_bound).is_some() && meta.generate_name.is_none();
        let non_empty = |entries: Entries| (!entries.is_empty()).then_some(entries);
        ObjectMeta {
            name: Some(name.to_owned()),
            namespace: Some(meta.namespace.clone()),
            generate_name: ours(&self.generate_name).cloned(),
            uid: self.uid(release),
            resource_version: meta.resource_version.clone(),
            generation: meta.generation,
            creation_timestamp: meta.creation_timestamp.clone(),
            deletion_grace_period_seconds: deletion_timestamp.as_ref().map(|_| 0),
            deletion_timestamp,
            labels: non_empty(self.tenant_entries(&meta.labels, labels)),
            annotations: non_empty(self.tenant_entries(&meta.annotations, annotations)),
            finalizers: ours(&self.finalizers).and_then(|text| serde_json::from_str(text).ok()),
            owner_references: ours(&self.owner_references)
                .filter(|_| !is_restored)
                .and_then(|text| serde_json::from_str(text).ok()),
            managed_fields: ours(&self.managed_fields).and_then(|text| unpack(text)),
            self_link: None,
        }
    }

    /// Replaces what `release` stores of the application's metadata, and touches no other key.
    pub(crate) fn write_metadata(&self, release: &mut ReleaseMeta, object: &ObjectMeta) -> Result<(), ApiError> {
        let mut overflow = Overflow {
            labels: self.replace_tenant_entries(&mut release.labels, object.labels.as_ref()),
            annotations: self.replace_tenant_entries(&mut release.annotations, object.annotations.as_ref()),
        };
        let pending = object.deletion_timestamp.as_ref().filter(|at| Some(*at) != release.deletion_timestamp.as_ref());
        // A backup tool strips ownerReferences, since the owners come back with other UIDs. It cannot see ours, but it
        // strips generateName too.
        let has_owners = listed(&object.owner_references).is_some();
        if has_owners {
            release.generate_name.get_or_insert_with(|| "owned-".to_owned());
        }
        let annotations = &mut release.annotations;
        for (key, value) in [
            (&self.owners_bound, has_owners.then(|| "true".to_owned())),
            (&self.generate_name, object.generate_name.clone()),
            (&self.finalizers, listed(&object.finalizers).map(to_json)),
            (&self.owner_references, listed(&object.owner_references).map(to_json)),
            (&self.managed_fields, listed(&object.managed_fields).map(pack)),
            (&self.deletion_timestamp, pending.map(|at| at.0.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())),
            (&self.overflow, overflow.packed()),
        ] {
            set(annotations, key, value);
        }

        // A native object has all 256 KiB to itself, and kubectl's copy of a large manifest needs them.
        if size(annotations) > MAX_ANNOTATIONS - RESERVE {
            let large = annotations
                .extract_if(.., |key, value| key.starts_with(&self.tenant_prefix) && value.len() > WORTH_PACKING);
            overflow.annotations.extend(large.map(|(key, value)| (key[self.tenant_prefix.len()..].to_owned(), value)));
            set(annotations, &self.overflow, overflow.packed());
        }
        let (unpacked, deleting) = (self.unpacked_size(release), object.deletion_timestamp.is_some());
        if unpacked > MAX_UNPACKED + if deleting { RESERVE } else { 0 } {
            let what = "metadata.managedFields and the large annotations";
            return Err(ApiError::too_large(format!("{what} take {unpacked} bytes; the limit is {MAX_UNPACKED}")));
        }
        let annotations = &release.annotations;
        let limit = if deleting { MAX_ANNOTATIONS } else { MAX_ANNOTATIONS - RESERVE };
        match size(annotations) {
            size if size > limit => Err(ApiError::too_large(format!(
                "metadata.annotations and metadata.managedFields take {size} bytes when compressed, of which \
                 managedFields takes {}; the limit is {limit}",
                annotations.get(&self.managed_fields).map_or(0, String::len),
            ))),
            _ => Ok(()),
        }
    }

    fn overflow(&self, meta: &ReleaseMeta) -> Overflow {
        meta.annotations.get(&self.overflow).and_then(|text| unpack(text)).unwrap_or_default()
    }

    fn tenant_entries(&self, stored: &Entries, mut entries: Entries) -> Entries {
        let unprefixed =
            |(key, value): (&String, &String)| Some((key.strip_prefix(&self.tenant_prefix)?.to_owned(), value.clone()));
        entries.extend(stored.iter().filter_map(unprefixed));
        entries
    }

    /// Returns the entries whose keys do not fit.
    fn replace_tenant_entries(&self, stored: &mut Entries, entries: Option<&Entries>) -> Entries {
        stored.retain(|key, _| !key.starts_with(&self.tenant_prefix));
        let mut rest = Entries::new();
        for (key, value) in entries.into_iter().flatten() {
            match self.stored_key(key) {
                Some(key) => stored.insert(key, value.clone()),
                None => rest.insert(key.clone(), value.clone()),
            };
        }
        rest
    }
}

impl Overflow {
    fn packed(&self) -> Option<String> {
        (!self.labels.is_empty() || !self.annotations.is_empty()).then(|| pack(self))
    }
}

/// The garbage collector keys its graph by UID, so the object and its release must not share one.
fn derive_uid(release_uid: &str) -> String {
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&Sha256::digest(release_uid)[..16]);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}

fn listed<T>(list: &Option<Vec<T>>) -> Option<&Vec<T>> {
    list.as_ref().filter(|list| !list.is_empty())
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("metadata serializes")
}

fn size(annotations: &Entries) -> usize {
    annotations.iter().map(|(key, value)| key.len() + value.len()).sum()
}

pub(super) fn set(entries: &mut Entries, key: &str, value: Option<String>) {
    match value {
        Some(value) => entries.insert(key.to_owned(), value),
        None => entries.remove(key),
    };
}

pub(crate) fn annotation<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.annotations.as_ref()?.get(key).map(String::as_str)
}
