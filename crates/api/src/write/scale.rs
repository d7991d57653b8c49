//! A write to the scale subresource, which is an update of the object.

use apps_machinery::managed::ScaleWrite;
use apps_machinery::{ApiError, patch};
use k8s_openapi::api::autoscaling::v1::Scale;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Method, Write};
use crate::presentation::Scaling;

impl Write<'_> {
    /// The Scale that the client asks for, as mutating admission sees it.
    pub fn begin_scale(&self, scaling: &Scaling, old: &Value) -> Result<Value, ApiError> {
        let (edit, mut document) = (self.edit, json!(scaling.scale(old)));
        match edit.method {
            // A Scale has one field to set, so applying it is merging it.
            Method::Apply => patch::merge(&mut document, &edit.body.value)?,
            _ => document = edit.replacement(Some(&document))?,
        }
        // Where the object has no number to keep, a patch that names none must not read as zero.
        if edit.method != Method::Replace && scaling.replicas(old).is_none() && document["spec"]["replicas"].is_null() {
            let path = scaling.path.join(".");
            return Err(ApiError::bad_request(format!("the spec replicas field \".{path}\" cannot be empty")));
        }
        let scale = Scale::deserialize(&document).map_err(|why| self.undecodable(why))?;
        let unknown = document["spec"].as_object().into_iter().flatten().filter(|(key, _)| *key != "replicas");
        self.report(unknown.map(|(key, _)| format!("unknown field {:?}", format!("spec.{key}"))).collect())?;
        self.check_place(&mut json!(scale.metadata))?;
        Ok(json!(scale))
    }

    /// The object that has this Scale. It takes the place of [`Write::begin_update`].
    pub fn apply_scale(&self, scaling: &Scaling, scale: &Value, old: &Value) -> Result<Value, ApiError> {
        let edit = self.edit;
        let scale =
            Scale::deserialize(scale).map_err(|why| ApiError::internal(format!("after mutating admission: {why}")))?;

        let replicas = scale.spec.and_then(|spec| spec.replicas).unwrap_or_default();
        let mut object = old.clone();
        scaling.set(&mut object, replicas);
        self.kind.apply_defaults(&mut object["spec"]);
        for (field, given) in [("resourceVersion", scale.metadata.resource_version), ("uid", scale.metadata.uid)] {
            if let Some(given) = given.filter(|given| !given.is_empty()) {
                object["metadata"][field] = given.into();
            }
        }
        let write = if edit.method == Method::Apply {
            ScaleWrite::Apply { force: edit.options.force }
        } else {
            ScaleWrite::Update
        };
        self.kind.fields.scale(old, &mut object, &scaling.path, &edit.manager, write)?;
        self.check_update(object, old)
    }
}
