//! The checks that belong to a place, not to a keyword: `expose`, list types and embedded resources.

use apps_machinery::field::FieldError;
use apps_machinery::managed::ListType;
use apps_machinery::{meta, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::field::{Exposure, Field, FieldId};
use crate::json::{Types, fingerprint, unchanged};
use crate::limits::{self, Steps};
use crate::lists::{OldItems, identity, repeats};
use crate::path::{Path, printable};
use crate::{defaults, suggest};

pub(crate) struct Extensions<'a> {
    pub(crate) fields: &'a [Field],
    pub(crate) errors: &'a mut Vec<FieldError>,
}

impl Extensions<'_> {
    pub(crate) fn check(&mut self, id: FieldId, value: &Value, old: Option<&Value>, path: &Path) {
        let field = &self.fields[id];
        if !field.work.extensions || self.full() || unchanged(value, old) {
            return;
        }
        self.exposure(field, value, old, path);
        if field.embedded && value.is_object() {
            self.embedded(value, path);
        }
        for (key, entry) in value.as_object().into_iter().flatten() {
            if let Some((child, path)) = field.enter(path, key) {
                self.check(child, entry, old.and_then(|old| old.get(key)), &path);
            }
        }
        let Value::Array(items) = value else { return };
        // A list that was stored with duplicates can still be edited.
        if field.distinct && old.and_then(Value::as_array).is_none_or(|old| duplicates(field, old, path).is_empty()) {
            self.errors.extend(duplicates(field, items, path));
        }
        let old_items = OldItems::new(Some(field), old);
        if let Some(child) = field.items.filter(|child| self.fields[*child].work.extensions) {
            for (index, item) in items.iter().enumerate() {
                self.check(child, item, old_items.likeliest(index, item), &Path::Item(path, index));
            }
        }
    }

    fn full(&self) -> bool {
        self.errors.len() >= limits::CAUSES
    }

    fn exposure(&mut self, field: &Field, value: &Value, old: Option<&Value>, path: &Path) {
        let exposed = || field.properties.iter().filter(|it| !it.hidden).map(|it| &*it.name);
        match (field.exposure, value) {
            (Exposure::Whole, _) | (Exposure::Each, Value::Object(_) | Value::Array(_)) => {}
            (Exposure::Properties, Value::Object(entries)) => {
                for (key, entry) in entries {
                    if !self.full() && !self.may_set(field, key, entry, old.and_then(|old| old.get(key))) {
                        let hint = suggest::suggestion(key, exposed()).unwrap_or_else(|| {
                            format!("; these can be set here: {}", printable(&exposed().collect::<Vec<_>>().join(", ")))
                        });
                        let detail = format!("this field is not exposed{hint}");
                        self.errors.push(FieldError::forbidden(&Path::Field(path, key), detail));
                    }
                }
            }
            _ => {
                let given = Types::of(value).names().concat();
                let detail = format!("may not be {given}: that would replace the values below it that are not exposed");
                self.errors.push(FieldError::forbidden(path, detail));
            }
        }
    }

    fn may_set(&self, parent: &Field, key: &str, value: &Value, old: Option<&Value>) -> bool {
        let property = parent.property(key);
        // Defaulting has run, and what it wrote cannot be told from the same value sent by the tenant.
        let default = || defaults::expand(self.fields, property?.field, &mut Steps::new(limits::DEFAULT_BYTES));
        property.is_some_and(|property| !property.hidden)
            || unchanged(value, old)
            || unchanged(value, default().as_ref())
    }

    fn embedded(&mut self, resource: &Value, path: &Path) {
        for key in ["apiVersion", "kind"] {
            let path = &Path::Field(path, key);
            let Some(value) = resource.get(key) else {
                self.errors.push(FieldError::required(path, ""));
                continue;
            };
            let problem = match value.as_str() {
                None => Some("must be a string".into()),
                Some("") => Some("must not be empty".into()),
                Some(kind) if key == "kind" => Some(names::dns1035_label(&kind.to_lowercase()).join(","))
                    .filter(|problems| !problems.is_empty())
                    .map(|problems| format!("may have mixed case, but should otherwise match: {problems}")),
                Some(version) => (version.matches('/').count() > 1)
                    .then(|| format!("unexpected GroupVersion string: {}", printable(version))),
            };
            self.errors.extend(problem.map(|problem| FieldError::invalid(path, value, problem)));
        }
        let Some(metadata) = resource.get("metadata").filter(|metadata| !metadata.is_null()) else { return };
        match ObjectMeta::deserialize(metadata) {
            Err(cause) => {
                let detail = printable(&cause.to_string());
                self.errors.push(FieldError::invalid(&Path::Field(path, "metadata"), metadata, detail));
            }
            Ok(mut parsed) => {
                // An embedded resource needs neither a name nor a namespace.
                let name = parsed.name.take().filter(|name| !name.is_empty()).unwrap_or_else(|| "name".into());
                let bad_name = names::path_segment(&name).into_iter();
                let mut errors: Vec<_> =
                    bad_name.map(|why| FieldError::invalid_str("metadata.name", &name, why)).collect();
                parsed.name = Some(name);
                parsed.namespace = parsed.namespace.filter(|it| !it.is_empty()).or_else(|| Some("default".into()));
                errors.extend(meta::validate(&parsed));
                self.errors
                    .extend(errors.into_iter().map(|it| FieldError { field: format!("{path}.{}", it.field), ..it }));
            }
        }
    }
}

fn duplicates(field: &Field, items: &[Value], path: &Path) -> Vec<FieldError> {
    let keyed: Vec<Value>;
    let compared = match &field.list_type {
        ListType::Map(keys) => {
            if let Some(index) = items.iter().position(|item| !item.is_object() && !item.is_null()) {
                let detail = "must be an object for an array of list-type map";
                return vec![FieldError::invalid(&Path::Item(path, index), &items[index], detail)];
            }
            keyed = items.iter().map(|item| identity(item, keys)).collect();
            &keyed
        }
        _ => items,
    };
    let repeated = repeats(compared.iter().map(fingerprint)).into_iter().take(limits::CAUSES);
    repeated.map(|index| FieldError::duplicate(&Path::Item(path, index), &compared[index])).collect()
}
