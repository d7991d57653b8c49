//! The rules for metadata that hold for every kind.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta, OwnerReference};
use serde_json::{Value, json};

use super::{FOREGROUND_FINALIZER, ORPHAN_FINALIZER};
use crate::field::FieldError;
use crate::names;
use crate::status::MAX_CAUSES;
use crate::text::{is_printable, quote};

/// The most that an object's annotations may hold, keys included.
pub const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// The longest name of a field manager.
pub const MAX_MANAGER_BYTES: usize = 128;
const MAX_SUBRESOURCE_BYTES: usize = 256;

/// Checks metadata on any write. The syntax of `name` and `generateName` is the kind's own affair.
pub fn validate(meta: &ObjectMeta) -> Vec<FieldError> {
    let mut errors = Vec::new();
    if meta.name.as_deref().unwrap_or_default().is_empty() {
        errors.push(FieldError::required("metadata.name", "name or generateName is required"));
    }
    match meta.namespace.as_deref().unwrap_or_default() {
        "" => errors.push(FieldError::required("metadata.namespace", "")),
        namespace => errors.extend(syntax("metadata.namespace", namespace, names::dns1123_label(namespace))),
    }
    if let Some(generation @ ..0) = meta.generation {
        errors.push(FieldError::invalid(
            "metadata.generation",
            &generation.into(),
            "must be greater than or equal to 0",
        ));
    }
    for (key, value) in meta.labels.iter().flatten() {
        errors.extend(syntax("metadata.labels", key, names::qualified_name(key)));
        errors.extend(syntax("metadata.labels", value, names::label_value(value)));
    }
    errors.extend(meta.annotations.iter().flat_map(annotations));
    errors.extend(owners(meta.owner_references.as_deref().unwrap_or_default()));
    errors.extend(finalizers(meta.finalizers.as_deref().unwrap_or_default()));
    errors.extend(
        meta.managed_fields.iter().flatten().enumerate().flat_map(|(index, entry)| managed_entry(index, entry)),
    );
    errors
}

/// Checks what an update may not change. [`validate`] applies as well.
pub fn validate_update(new: &ObjectMeta, old: &ObjectMeta) -> Vec<FieldError> {
    let mut errors = Vec::new();
    let added: Vec<_> = added_finalizers(new, Some(old)).into_iter().map(quote).collect();
    if old.deletion_timestamp.is_some() && !added.is_empty() {
        let detail = format!(
            "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
            added.join(", ")
        );
        errors.push(FieldError::forbidden("metadata.finalizers", detail));
    }
    let immutable = |meta: &ObjectMeta| {
        [
            ("metadata.name", json!(meta.name)),
            ("metadata.namespace", json!(meta.namespace)),
            ("metadata.uid", json!(meta.uid)),
            ("metadata.creationTimestamp", json!(meta.creation_timestamp)),
            ("metadata.deletionTimestamp", json!(meta.deletion_timestamp)),
            ("metadata.deletionGracePeriodSeconds", json!(meta.deletion_grace_period_seconds)),
        ]
    };
    let changed = immutable(new).into_iter().zip(immutable(old)).filter(|(new, old)| new != old);
    errors.extend(changed.map(|((field, value), _)| FieldError::invalid(field, &value, "field is immutable")));
    errors
}

/// The warnings for newly added finalizers whose names could collide with someone else's.
pub fn finalizer_warnings(new: &ObjectMeta, old: Option<&ObjectMeta>) -> Vec<String> {
    let unqualified =
        |name: &&str| !name.contains('/') && !["kubernetes", ORPHAN_FINALIZER, FOREGROUND_FINALIZER].contains(name);
    let warning = |name: &str| {
        let path = if name.contains('.') { " including a path (/)" } else { "" };
        format!(
            "metadata.finalizers: {}: prefer a domain-qualified finalizer name{path} to avoid accidental conflicts with \
             other finalizer writers",
            quote(name)
        )
    };
    added_finalizers(new, old).into_iter().filter(unqualified).map(warning).collect()
}

/// Checks the name of a field manager.
pub fn validate_manager(field: &str, manager: &str) -> Vec<FieldError> {
    let too_long = (manager.len() > MAX_MANAGER_BYTES).then(|| FieldError::too_long(field, MAX_MANAGER_BYTES));
    let unprintable =
        manager.char_indices().filter(|(_, character)| !is_printable(*character)).map(|(at, character)| {
            FieldError::invalid_str(
                field,
                manager,
                format!("invalid character U+{:04X} (at position {at})", u32::from(character)),
            )
        });
    too_long.into_iter().chain(unprintable).take(MAX_CAUSES).collect()
}

fn added_finalizers<'a>(new: &'a ObjectMeta, old: Option<&'a ObjectMeta>) -> BTreeSet<&'a str> {
    let names = |meta: &'a ObjectMeta| meta.finalizers.iter().flatten().map(String::as_str).collect::<BTreeSet<_>>();
    &names(new) - &old.map(names).unwrap_or_default()
}

fn syntax(field: &str, value: &str, messages: Vec<String>) -> Vec<FieldError> {
    messages.into_iter().map(|message| FieldError::invalid_str(field, value, message)).collect()
}

fn annotations(annotations: &BTreeMap<String, String>) -> Vec<FieldError> {
    let field = "metadata.annotations";
    let mut errors: Vec<_> =
        annotations.keys().flat_map(|key| syntax(field, key, names::qualified_name(&key.to_lowercase()))).collect();
    if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        errors.push(FieldError::too_long(field, MAX_ANNOTATION_BYTES));
    }
    errors
}

fn owners(owners: &[OwnerReference]) -> Vec<FieldError> {
    let field = "metadata.ownerReferences";
    let (mut errors, mut controller) = (Vec::new(), None);
    for owner in owners {
        let version = owner.api_version.split_once('/').map_or(owner.api_version.as_str(), |(_, version)| version);
        if version.is_empty() || version.contains('/') {
            errors.push(FieldError::invalid_str(
                format!("{field}.apiVersion"),
                &owner.api_version,
                "version must not be empty",
            ));
        }
        for (name, value) in [("kind", &owner.kind), ("name", &owner.name), ("uid", &owner.uid)] {
            if value.is_empty() {
                errors.push(FieldError::invalid_str(format!("{field}.{name}"), "", "must not be empty"));
            }
        }
        if owner.api_version == "v1" && owner.kind == "Event" {
            errors.push(FieldError::invalid(field, &json!(owner), "/v1, Kind=Event is disallowed from being an owner"));
        }
        if owner.controller == Some(true) {
            let this = format!("{}/{}", owner.kind, owner.name);
            match &controller {
                None => controller = Some(this),
                Some(first) => {
                    let detail = format!(
                        "Only one reference can have Controller set to true. Found \"true\" in references for {first} and {this}"
                    );
                    // A few owners already fill the part of a value that a message repeats.
                    errors.push(FieldError::invalid(field, &json!(owners[..owners.len().min(4)]), detail));
                }
            }
        }
    }
    errors
}

fn finalizers(finalizers: &[String]) -> Vec<FieldError> {
    let field = "metadata.finalizers";
    let mut errors: Vec<_> =
        finalizers.iter().flat_map(|name| syntax(field, name, names::qualified_name(name))).collect();
    if [ORPHAN_FINALIZER, FOREGROUND_FINALIZER].iter().all(|name| finalizers.iter().any(|held| held == name)) {
        let detail = format!("finalizer {ORPHAN_FINALIZER} and {FOREGROUND_FINALIZER} cannot be both set");
        errors.push(FieldError::invalid(field, &Value::from(finalizers), detail));
    }
    errors
}

fn managed_entry(index: usize, entry: &ManagedFieldsEntry) -> Vec<FieldError> {
    let field = |name: &str| format!("metadata.managedFields[{index}].{name}");
    let mut errors = Vec::new();
    let operation = entry.operation.as_deref().unwrap_or_default();
    if !matches!(operation, "Apply" | "Update") {
        errors.push(FieldError::invalid_str(field("operation"), operation, "must be `Apply` or `Update`"));
    }
    if let Some(other) = entry.fields_type.as_deref().filter(|given| *given != "FieldsV1") {
        errors.push(FieldError::invalid_str(field("fieldsType"), other, "must be `FieldsV1`"));
    }
    errors.extend(validate_manager(&field("manager"), entry.manager.as_deref().unwrap_or_default()));
    if entry.subresource.as_ref().is_some_and(|name| name.len() > MAX_SUBRESOURCE_BYTES) {
        errors.push(FieldError::too_long(field("subresource"), MAX_SUBRESOURCE_BYTES));
    }
    errors
}
