//! Which objects a request is about, in the cache and in the host.

use std::ops::Bound;
use std::sync::Arc;

use apps_machinery::names;
use apps_machinery::options::ListOptions;
use apps_machinery::selector::{FieldSelector, LabelSelector, Requirement, SelectableField};

use super::Call;
use crate::cache::{self, Entry, Objects};
use crate::catalog::Served;
use crate::host::Scope;

/// A namespace, a name and selectors, in the tenant's terms.
pub struct Selection {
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
            namespace: pinned(&call.target.namespace, SelectableField::Namespace),
            name: pinned(&call.target.name, SelectableField::Name),
            labels: options.labels.clone(),
            fields: options.fields.clone(),
        }
    }

    /// Equal for two selections that select the same.
    pub fn identity(&self, kind: &Served) -> String {
        format!("{}/{:?}/{:?}/{}/{:?}", kind.id, self.namespace, self.name, self.labels, self.fields)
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
    pub fn scope(&self, kind: &Served) -> Scope {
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
    pub fn of(&self, kind: &Served, objects: &Objects) -> Arc<[Arc<Entry>]> {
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
