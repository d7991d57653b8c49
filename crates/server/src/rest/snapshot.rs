//! The objects that a list, a watch's initial events or a deletecollection covers, all at one revision.

use std::ops::Bound;
use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::names;
use apps_machinery::options::ListOptions;
use apps_machinery::selector::{FieldSelector, LabelSelector, Requirement, SelectableField};

use super::Call;
use crate::cache::{self, Entry, Objects};
use crate::catalog::Served;
use crate::host::{HostError, Scope};

/// Under steady writes the cache is always a few objects behind, and that must not cost a list of them all.
const FETCH_SINGLY: usize = 16;
/// Stands in for the size of a release that the cache has not seen.
const USUAL_BYTES: usize = 4 << 10;

/// Which objects a request is about.
pub struct Selection {
    /// Empty for all.
    namespace: String,
    /// Empty for all.
    name: String,
    labels: LabelSelector,
    fields: FieldSelector,
}

/// How recent a snapshot has to be.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// It has every write that finished before the request, through any replica or on the release itself.
    Consistent,
    NotOlderThan(u64),
    Exact(u64),
}

#[derive(Clone)]
pub struct Snapshot {
    pub revision: u64,
    /// In the order of their keys.
    pub entries: Arc<[Arc<Entry>]>,
}

impl Selection {
    pub fn new(call: &Call, options: &ListOptions) -> Self {
        let pinned = |path: &String, field| match path.is_empty() {
            true => options.fields.exact(field).unwrap_or_default().to_owned(),
            false => path.clone(),
        };
        Self {
            namespace: pinned(&call.target.namespace, SelectableField::Namespace),
            name: pinned(&call.target.name, SelectableField::Name),
            labels: options.labels.clone(),
            fields: options.fields.clone(),
        }
    }

    pub fn matches(&self, kind: &Served, entry: &Entry) -> bool {
        let (namespace, release_name) = entry.names();
        kind.object_name(release_name).is_some_and(|name| {
            (self.namespace.is_empty() || self.namespace == namespace)
                && (self.name.is_empty() || self.name == name)
                && self.fields.matches(namespace, name)
                && self.labels.matches(&entry.labels)
        })
    }

    /// As much of the selection as the host can apply. It may select more, never less.
    fn scope(&self, kind: &Served) -> Scope {
        let translated = |requirement: &Requirement| {
            let key = kind.layout.stored_key(requirement.key())?;
            Some(Requirement::new(key, requirement.operator(), requirement.values()).ok()?.to_string())
        };
        // What is no valid name selects nothing here, and must not be read as something else there.
        let valid = |name: String| if names::dns1123_subdomain(&name).is_empty() { name } else { String::new() };
        Scope {
            kind: kind.resource.kind.clone(),
            namespace: valid(self.namespace.clone()),
            release_name: if self.name.is_empty() { String::new() } else { valid(kind.release_name(&self.name)) },
            labels: self.labels.requirements().iter().filter_map(translated).collect(),
        }
    }

    /// Reads only the namespace's part of the map.
    fn of(&self, kind: &Served, objects: &Objects) -> Arc<[Arc<Entry>]> {
        let start = match (self.namespace.as_str(), self.name.as_str()) {
            ("", _) => "".into(),
            (namespace, "") => cache::key(namespace, ""),
            (namespace, name) => cache::key(namespace, &kind.release_name(name)),
        };
        let range = objects.range::<_, str>((Bound::Included(&*start), Bound::Unbounded)).map(|(_, entry)| entry);
        range
            .take_while(|entry| entry.key.starts_with(&*start))
            .filter(|entry| self.matches(kind, entry))
            .cloned()
            .collect()
    }
}

impl Call {
    pub(super) async fn snapshot(&self, selection: &Selection, freshness: Freshness) -> Result<Snapshot, ApiError> {
        let (cache, kind) = (&self.server.cache, &self.kind);
        let cached = match freshness {
            Freshness::Consistent => None,
            Freshness::NotOlderThan(oldest) => {
                Some(cache.latest(&kind.resource.kind)).filter(|(have, _)| *have >= oldest)
            }
            Freshness::Exact(revision) => match cache.near(&kind.resource.kind, revision) {
                (objects, true) => Some((revision, objects)),
                (_, false) => None,
            },
        };
        if let Some((revision, objects)) = cached {
            return Ok(Snapshot { revision, entries: selection.of(kind, &objects) });
        }
        let at = if let Freshness::Exact(revision) = freshness { Some(revision) } else { None };
        let snapshot = self.ask_host(selection, at).await?;
        match freshness {
            Freshness::NotOlderThan(oldest) if snapshot.revision < oldest => {
                Err(ApiError::too_large_resource_version(oldest, snapshot.revision))
            }
            _ => Ok(snapshot),
        }
    }

    /// The host's revision now, which must be at least `oldest`.
    pub(super) async fn host_revision(&self, oldest: u64) -> Result<u64, ApiError> {
        let (kind, label) = (self.kind.resource.kind.clone(), &self.kind.layout.kind_label);
        let nothing =
            Scope { kind, namespace: "default".into(), labels: vec![format!("!{label}")], ..Scope::default() };
        let revision =
            self.server.host.versions(&nothing, None).await.map_err(|error| error.retell(&self.kind, ""))?.revision;
        if revision < oldest { Err(ApiError::too_large_resource_version(oldest, revision)) } else { Ok(revision) }
    }

    /// The host's list of metadata shows which cached objects are current. Only for the others do we ask for more.
    async fn ask_host(&self, selection: &Selection, at: Option<u64>) -> Result<Snapshot, ApiError> {
        let (server, kind, scope) = (&self.server, &self.kind, selection.scope(&self.kind));
        let retell = |error: HostError| match (error.code(), at) {
            (Some(410), _) => ApiError::expired("The resourceVersion for the provided list is too old."),
            (Some(504), Some(asked)) => ApiError::too_large_resource_version(asked, server.cache.revision()),
            _ => error.retell(kind, ""),
        };
        let versions = server.host.versions(&scope, at).await.map_err(retell)?;
        let (objects, _) = server.cache.near(&kind.resource.kind, versions.revision);
        let (mut entries, mut stale, mut bytes_in_all, mut bytes_stale) = (Vec::new(), Vec::new(), 0, 0);
        for version in versions.items {
            let cached = objects.get(&cache::key(&version.namespace, &version.name));
            let bytes = cached.map_or(USUAL_BYTES, |entry| entry.json().len());
            bytes_in_all += bytes;
            match cached.filter(|entry| version.resource_version.parse() == Ok(entry.revision)) {
                Some(entry) => entries.push(entry.clone()),
                None => {
                    bytes_stale += bytes;
                    stale.push(Scope { namespace: version.namespace, release_name: version.name, ..scope.clone() });
                }
            }
        }

        let mut revision = versions.revision;
        if stale.len() > FETCH_SINGLY || !self.add_singly(&stale, revision, bytes_stale, &mut entries).await? {
            let _memory = self.room_to_read(bytes_in_all).await?;
            entries.clear();
            let add = |release| entries.push(server.cache.entry(&release));
            revision = server.host.list(&scope, at, add).await.map_err(retell)?;
        }
        entries.retain(|entry| selection.matches(kind, entry));
        entries.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(Snapshot { revision, entries: entries.into() })
    }

    /// Adds releases as they were at a revision. Returns whether it got them all, which a compaction can prevent.
    async fn add_singly(
        &self,
        releases: &[Scope],
        revision: u64,
        bytes: usize,
        entries: &mut Vec<Arc<Entry>>,
    ) -> Result<bool, ApiError> {
        let _memory = self.room_to_read(bytes).await?;
        let wanted = entries.len() + releases.len();
        for release in releases {
            let add = |release| entries.push(self.server.cache.entry(&release));
            if self.server.host.list(release, Some(revision), add).await.is_err() {
                return Ok(false);
            }
        }
        Ok(entries.len() == wanted)
    }
}
