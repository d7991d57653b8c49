//! The steps of a create.

use apps_machinery::{ApiError, meta};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use super::{Method, Write, clear_system_fields, set};
use crate::application::Application;
use crate::release::Release;

impl Write<'_> {
    /// The new object, as mutating admission sees it.
    pub fn begin_create(&self) -> Result<Value, ApiError> {
        let (mut object, is_apply) = (self.object(None)?, self.edit.method == Method::Apply);
        let metadata = &mut object["metadata"];
        if let Some(uid) = metadata["uid"].as_str().filter(|_| is_apply) {
            let why =
                format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
            return Err(ApiError::conflict(&self.kind.resource, self.name, why));
        }
        clear_system_fields(metadata);
        self.warn(meta::dedup_owner_references(metadata, is_apply));
        Ok(object)
    }

    /// Sets the system's fields, as validating admission sees them, and validates. Returns the object and its release.
    pub fn finish_create(&self, object: &mut Value) -> Result<(Application, Release), ApiError> {
        let metadata = &mut object["metadata"];
        clear_system_fields(metadata);
        set(metadata, "resourceVersion", None);
        // Rules and validating admission see stand-ins. The real ones follow from the release.
        metadata["uid"] = uuid::Uuid::new_v4().to_string().into();
        metadata["creationTimestamp"] = json!(Time(jiff::Timestamp::now()));
        metadata["generation"] = 1.into();
        set(object, "status", None);
        self.kind.generate_name(object);

        let new = self.validate(object, None)?;
        let given = self.edit.body.value["metadata"]["resourceVersion"].as_str();
        if self.edit.method == Method::Create && given.is_some_and(|text| !matches!(text, "" | "0")) {
            return Err(ApiError::new(500, "", "resourceVersion should not be set on objects to be created"));
        }
        self.kind.create(&new).map(|release| (new, release))
    }
}
