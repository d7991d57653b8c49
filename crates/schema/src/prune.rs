//! Dropping unknown fields and nulls, and warning about the unknown fields that stay.

use serde_json::Value;

use crate::Schema;
use crate::chart::Object;
use crate::field::{Field, SPEC, Undeclared};
use crate::json::{Types, unchanged};
use crate::limits;
use crate::lists::OldItems;
use crate::path::Path;
use crate::source::Dialect;
use crate::suggest::suggestion;

/// Kept keys that are looked at for typos in one request.
const TYPO_CHECKS: usize = 100;

/// What pruning found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    /// The paths that were dropped, sorted, for `fieldValidation` to act on.
    pub unknown: Vec<String>,
    /// Warnings about undeclared keys that were kept.
    pub warnings: Vec<String>,
}

impl Schema {
    /// Drops from `spec` what a CRD would: unknown fields, and nulls that are neither allowed nor defaulted.
    ///
    /// What `old_spec` has too stays, and gets no warning. Under Helm's rules nothing is dropped.
    pub fn prune(&self, spec: &mut Value, old_spec: Option<&Value>) -> Pruned {
        self.prune_with(spec, old_spec, true)
    }

    /// As [`Schema::prune`], for the result of a server-side apply. There a CRD leaves nulls for validation to refuse.
    pub fn prune_applied(&self, spec: &mut Value, old_spec: Option<&Value>) -> Pruned {
        self.prune_with(spec, old_spec, false)
    }

    fn prune_with(&self, spec: &mut Value, old_spec: Option<&Value>, drops_nulls: bool) -> Pruned {
        let mut pruner = Pruner { schema: self, drops_nulls, found: Pruned::default(), typo_checks: TYPO_CHECKS };
        let place = Place { field: Some(&self.fields[SPEC]), chart: Some(&self.chart), preserving: false };
        pruner.value(place, spec, old_spec, &Path::Spec);
        pruner.found.unknown.sort();
        pruner.found
    }
}

/// The default of a field without the keys that would be pruned if a tenant sent them.
pub(crate) fn default(schema: &Schema, field: &Field) -> Option<Value> {
    let mut value = field.default.as_ref()?.value.clone();
    let mut pruner = Pruner { schema, drops_nulls: true, found: Pruned::default(), typo_checks: 0 };
    pruner.value(Place { field: Some(field), chart: None, preserving: false }, &mut value, None, &Path::Spec);
    Some(value)
}

struct Pruner<'a> {
    schema: &'a Schema,
    drops_nulls: bool,
    found: Pruned,
    typo_checks: usize,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    /// `None` inside a list where the schema has none. A CRD prunes every key there.
    field: Option<&'a Field>,
    chart: Option<&'a Object>,
    /// `x-kubernetes-preserve-unknown-fields` on a list holds for its items.
    preserving: bool,
}

impl<'a> Pruner<'a> {
    fn value(&mut self, place: Place<'a>, value: &mut Value, old: Option<&Value>, path: &Path) {
        if unchanged(value, old) {
            return;
        }
        match value {
            Value::Object(entries) => {
                let embedded = place.field.is_some_and(|field| field.embedded);
                entries.retain(|key, entry| {
                    let (old, path) = (old.and_then(|old| old.get(key)), Path::Field(path, key));
                    match key.as_str() {
                        "metadata" if embedded => self.metadata(entry, old, &path),
                        "apiVersion" | "kind" if embedded => true,
                        _ => self.entry(place, key, entry, old, &path),
                    }
                });
            }
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                let field = place.field.and_then(|field| field.items).map(|id| &self.schema.fields[id]);
                let open = |list: &Field| match list.undeclared {
                    Undeclared::Preserved if list.rest.is_none() => true,
                    undeclared => {
                        field.is_none() && (list.types.contains(Types::ARRAY) || undeclared == Undeclared::Kept)
                    }
                };
                let inner = Place { field, chart: None, preserving: place.preserving || place.field.is_some_and(open) };
                let old_items = OldItems::new(place.field, old);
                for (index, item) in items.iter_mut().enumerate() {
                    let old = old_items.likeliest(index, item);
                    self.value(inner, item, old, &Path::Item(path, index));
                }
            }
            _ => {}
        }
    }

    /// Prunes the entry's value, and says whether the entry stays.
    fn entry(&mut self, place: Place<'a>, key: &str, entry: &mut Value, old: Option<&Value>, path: &Path) -> bool {
        let prunes = self.schema.dialect == Dialect::Kubernetes;
        let chart = place.chart.and_then(|chart| chart.get(key));
        let field = place.field.and_then(|field| field.child(key)).map(|id| &self.schema.fields[id]);
        if field.is_some() || chart.is_some() {
            self.value(Place { field, chart: chart.and_then(Value::as_object), preserving: false }, entry, old, path);
            let void = prunes && entry.is_null() && field.is_some_and(|it| it.drops_null() && it.default.is_none());
            return !(void && self.drops_nulls) || unchanged(entry, old);
        }
        if unchanged(entry, old) {
            return true;
        }
        let undeclared = place.field.map_or(Undeclared::Pruned, |field| field.undeclared);
        if prunes && undeclared == Undeclared::Pruned && !place.preserving {
            self.unknown(path.to_string());
            return false;
        }
        if old.is_none() && undeclared != Undeclared::Refused {
            self.warn(place, key, path);
        }
        true
    }

    fn warn(&mut self, place: Place<'a>, key: &str, path: &Path) {
        let top = matches!(path, Path::Field(Path::Spec, _));
        // Where a CRD would preserve unknown fields it would not warn, and keys that start with _ are refused.
        let (helm, reserved) = (self.schema.dialect == Dialect::Helm, top && key.starts_with('_'));
        if !(top || helm) || reserved || self.typo_checks == 0 {
            return;
        }
        self.typo_checks -= 1;
        let properties = place.field.map_or(&[][..], |field| &field.properties);
        let declared = properties.iter().filter(|property| !property.hidden).map(|property| &*property.name);
        let hint = suggestion(key, declared.chain(place.chart.into_iter().flat_map(Object::keys).map(String::as_str)));
        let surprising =
            !helm && !properties.is_empty() && place.field.is_some_and(|it| it.undeclared == Undeclared::Kept);
        if hint.is_some() || surprising {
            let hint = hint.unwrap_or_default();
            self.found
                .warnings
                .push(format!("\"{path}\" is not in the schema and is passed to the chart as it is{hint}"));
        }
    }

    fn metadata(&mut self, metadata: &mut Value, old: Option<&Value>, path: &Path) -> bool {
        if !unchanged(metadata, old) {
            // Malformed metadata stays as it is, for validation to name.
            for unknown in apps_machinery::meta::coerce(metadata).unwrap_or_default() {
                self.unknown(format!("{path}{}", unknown.trim_start_matches("metadata")));
            }
        }
        true
    }

    fn unknown(&mut self, path: String) {
        if self.found.unknown.len() < limits::CAUSES {
            self.found.unknown.push(path);
        }
    }
}
