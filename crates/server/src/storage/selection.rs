//! Which objects a request is about, in the cache and in the host.

use std::ops::Bound;
use std::sync::Arc;

use apps_api::Kind;
use apps_machinery::names;
use apps_machinery::options::ListOptions;
use apps_machinery::selector::{FieldSelector, LabelSelector, Requirement, SelectableField};

use super::ObjectKey;
use super::entry::{self, Entry};
use super::kind_cache::Objects;
use crate::host::Scope;

/// A kind, a namespace, a name and selectors, in the tenant's terms.
#[derive(Clone)]
pub struct Selection {
    pub kind: Arc<Kind>,
    /// Empty for all.
    namespace: String,
    /// Empty for all.
    name: String,
    labels: LabelSelector,
    fields: FieldSelector,
}

impl Selection {
    /// The parts of `key` that are empty select all.
    pub fn new(kind: &Arc<Kind>, key: ObjectKey<'_>, options: &ListOptions) -> Self {
        let pinned = |path: &str, field| match path.is_empty() {
            true => options.fields.exact(field).unwrap_or_default().to_owned(),
            false => path.to_owned(),
        };
        Self {
            kind: kind.clone(),
            namespace: pinned(key.namespace, SelectableField::Namespace),
            name: pinned(key.name, SelectableField::Name),
            labels: options.labels.clone(),
            fields: options.fields.clone(),
        }
    }

    /// Whether it has neither kind of selector.
    pub fn is_plain(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    pub fn matches(&self, entry: &Entry) -> bool {
        self.has_key(&entry.key) && self.has_labels(entry)
    }

    fn has_labels(&self, entry: &Entry) -> bool {
        self.labels.matches(entry)
    }

    fn has_key(&self, key: &str) -> bool {
        let (namespace, release_name) = entry::names(key);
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
            (namespace, "") => entry::key(namespace, ""),
            (namespace, name) => entry::key(namespace, &self.kind.release_name(name)),
        };
        let start = if after < &*prefix { Bound::Included(&*prefix) } else { Bound::Excluded(after) };
        let range = objects.range::<_, str>((start, Bound::Unbounded));
        range
            .take_while(move |(key, _)| key.starts_with(&*prefix))
            .filter(|(key, _)| self.has_key(key))
            .map(|(_, entry)| entry)
    }

    /// The selected objects after a key.
    pub fn after<'a>(&self, objects: &'a Objects, key: &str) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.candidates(objects, key).filter(|entry| self.has_labels(entry))
    }
}
