//! Which objects a request is about, in the cache and in the host.

use std::ops::Bound;
use std::sync::Arc;

use apps_machinery::names;
use apps_machinery::options::ListOptions;
use apps_machinery::selector::{FieldSelector, LabelSelector, Requirement, SelectableField};

use super::Call;
use super::snapshot::Snapshot;
use crate::cache::{self, Entry, Objects};
use crate::catalog::Served;
use crate::host::{Part, Scope};

/// From this many objects on, proving them current costs the host much more than telling its revision.
const LARGE: usize = 250;

/// A kind, a namespace, a name and selectors, in the tenant's terms.
#[derive(Clone)]
pub struct Selection {
    kind: Arc<Served>,
    /// Empty for all.
    namespace: String,
    /// Empty for all.
    name: String,
    labels: LabelSelector,
    fields: FieldSelector,
}

impl Selection {
    pub fn new(call: &Call, options: &ListOptions) -> Self {
        let pinned = |path: &String, field| match path.is_empty() {
            true => options.fields.exact(field).unwrap_or_default().to_owned(),
            false => path.clone(),
        };
        Self {
            kind: call.kind.clone(),
            namespace: pinned(&call.target.namespace, SelectableField::Namespace),
            name: pinned(&call.target.name, SelectableField::Name),
            labels: options.labels.clone(),
            fields: options.fields.clone(),
        }
    }

    /// Equal for two selections that select the same.
    pub fn identity(&self) -> String {
        format!("{}/{:?}/{:?}/{}/{:?}", self.kind.id, self.namespace, self.name, self.labels, self.fields)
    }

    pub fn matches(&self, entry: &Entry) -> bool {
        self.has_key(&entry.key) && self.has_labels(entry)
    }

    fn has_labels(&self, entry: &Entry) -> bool {
        self.labels.matches(&entry.labels)
    }

    fn has_key(&self, key: &str) -> bool {
        let (namespace, release_name) = cache::names(key);
        self.kind.object_name(release_name).is_some_and(|name| {
            (self.namespace.is_empty() || self.namespace == namespace)
                && (self.name.is_empty() || self.name == name)
                && self.fields.matches(namespace, name)
        })
    }

    /// As much of the selection as the host can apply. It may select more, never less.
    pub fn scope(&self) -> Scope {
        let kind = &self.kind;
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

    /// The objects after a key that are selected unless their labels say otherwise. Reads only the namespace's part of
    /// the map.
    pub fn candidates<'a>(&self, objects: &'a Objects, after: &str) -> impl Iterator<Item = &'a Arc<Entry>> {
        let prefix = match (self.namespace.as_str(), self.name.as_str()) {
            ("", _) => "".into(),
            (namespace, "") => cache::key(namespace, ""),
            (namespace, name) => cache::key(namespace, &self.kind.release_name(name)),
        };
        let start = if after < &*prefix { Bound::Included(&*prefix) } else { Bound::Excluded(after) };
        let range = objects.range::<_, str>((start, Bound::Unbounded));
        range
            .take_while(move |(key, _)| key.starts_with(&*prefix))
            .filter(|(key, _)| self.has_key(key))
            .map(|(_, entry)| entry)
    }

    pub fn of<'a>(&self, objects: &'a Objects) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.candidates(objects, "").filter(|entry| self.has_labels(entry))
    }

    /// All that is selected among the `objects` of a revision.
    pub fn snapshot(&self, revision: u64, objects: &Objects) -> Snapshot {
        Snapshot { revision, entries: self.of(objects).cloned().collect(), next: None }
    }

    /// Goes by a sample, since to try a selector on every object would take as long as a short list does.
    pub fn is_large(&self, objects: &Objects, part: &Part) -> bool {
        let sample = self.candidates(objects, "").take(4 * LARGE);
        part.limit.is_none_or(|limit| limit >= LARGE) && sample.filter(|it| self.has_labels(it)).nth(LARGE).is_some()
    }
}
