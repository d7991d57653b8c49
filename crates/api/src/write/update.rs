//! The steps of an update.

use apps_machinery::field::FieldError;
use apps_machinery::status::MODIFIED;
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Resource, managed, meta};
use serde_json::Value;

use super::{Method, SYSTEM_FIELDS, Write, set};
use crate::application::Application;

impl Write<'_> {
    /// The object that replaces `old`, as mutating admission sees it.
    pub fn begin_update(&self, old: &Value) -> Result<Value, ApiError> {
        self.check_update(self.object(Some(old))?, old)
    }

    pub(super) fn check_update(&self, mut object: Value, old: &Value) -> Result<Value, ApiError> {
        self.check_preconditions(&object["metadata"], &old["metadata"])?;
        self.warn(meta::dedup_owner_references(&mut object["metadata"], self.edit.method != Method::Replace));
        Ok(object)
    }

    /// Puts the system's fields back, as validating admission sees them, and validates.
    pub fn finish_update(&self, object: &mut Value, old: &Value) -> Result<Application, ApiError> {
        self.check_preconditions(&object["metadata"], &old["metadata"])?;
        keep_system_fields(object, old);
        let adopt = &self.kind.layout.adopt;
        if let Some(name) =
            old["metadata"]["annotations"].get(adopt).filter(|_| object["metadata"]["annotations"][adopt].is_null())
        {
            object["metadata"]["annotations"][adopt] = name.clone();
        }
        managed::keep_times_if_unchanged(object, old);
        let new = self.validate(object, Some(old))?;
        if let Some(earlier) = self.earlier {
            self.refuse(self.kind.new_faults(earlier, object))?;
            self.refuse(self.kind.validate_values((new.spec.as_ref(), &new.metadata), None).errors)?;
        }
        Ok(new)
    }

    fn check_preconditions(&self, new: &Value, old: &Value) -> Result<(), ApiError> {
        let (resource, name) = (&self.kind.resource, self.name);
        if let (Method::Replace, Some(given), Some(stored)) =
            (self.edit.method, new["uid"].as_str(), old["uid"].as_str())
            && given != stored
        {
            let why = format!("Precondition failed: UID in precondition: {given}, UID in object meta: {stored}");
            return Err(ApiError::conflict(resource, name, why));
        }
        // kube-apiserver names the plural where the kind belongs.
        let refuse = |error| {
            ApiError::invalid(&Resource { kind: resource.plural.clone(), ..resource.clone() }, name, vec![error])
        };
        match new["resourceVersion"].as_str().unwrap_or("0") {
            "0" => Err(refuse(FieldError::invalid(
                "metadata.resourceVersion",
                &0.into(),
                "must be specified for an update",
            ))),
            given if old["resourceVersion"] == given => Ok(()),
            given if given.parse::<u64>().is_ok() => Err(ApiError::conflict(resource, name, MODIFIED)),
            given => {
                Err(ApiError::new(500, "", format!("strconv.ParseUint: parsing {}: invalid syntax", quote(given))))
            }
        }
    }
}

/// What a client cannot change, or may leave out.
fn keep_system_fields(object: &mut Value, old: &Value) {
    set(object, "status", old.get("status"));
    let changed_spec = object.get("spec") != old.get("spec");
    let (metadata, old) = (&mut object["metadata"], &old["metadata"]);
    metadata["generation"] = (old["generation"].as_i64().unwrap_or_default() + i64::from(changed_spec)).into();
    for field in SYSTEM_FIELDS {
        let imposed = matches!(field, "creationTimestamp" | "selfLink")
            || (field == "deletionTimestamp" && old.get(field).is_some());
        if imposed || metadata.get(field).is_none() {
            set(metadata, field, old.get(field));
        }
    }
}
