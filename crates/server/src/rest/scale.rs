//! The scale subresource. A write to it is an update of the object, on the same path as any other.

use apps_api::Scaling;
use apps_machinery::managed::ScaleWrite;
use apps_machinery::{ApiError, patch};
use http::StatusCode;
use k8s_openapi::api::autoscaling::v1::Scale;
use serde::Deserialize;
use serde_json::{Value, json};

use super::edit::{Edit, Method};
use super::present::Presenter;
use super::{Call, get};
use crate::reply::Outcome;

impl Call {
    pub(super) fn is_scale(&self) -> bool {
        self.target.subresource == "scale"
    }
}

pub async fn get(call: &Call) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    let object = json!(call.kind.read(&get::find(call).await?.release()));
    let scaling = call.kind.scaling.as_ref().ok_or_else(ApiError::no_such_path)?;
    if scaling.replicas(&object).is_none() {
        return Err(ApiError::internal(format!(
            "the spec replicas field \".{}\" does not exist",
            scaling.path.join(".")
        )));
    }
    Ok(presenter.plain(StatusCode::OK, &scaling.scale(&object)))
}

/// The object that a write to its Scale asks for.
pub async fn object(call: &Call, scaling: &Scaling, edit: &Edit, old: &Value) -> Result<Value, ApiError> {
    let old_scale = json!(scaling.scale(old));
    let mut document = old_scale.clone();
    match edit.method {
        // A Scale has one field to set, so applying it is merging it.
        Method::Apply => patch::merge(&mut document, &edit.document)?,
        _ => document = edit.replacement(Some(&document))?,
    }
    // Where the object has no number to keep, a patch that names none must not read as zero.
    if edit.method != Method::Replace && scaling.replicas(old).is_none() && document["spec"]["replicas"].is_null() {
        let path = scaling.path.join(".");
        return Err(ApiError::bad_request(format!("the spec replicas field \".{path}\" cannot be empty")));
    }
    let scale = Scale::deserialize(&document).map_err(|why| edit.undecodable(call, why))?;
    let unknown = document["spec"].as_object().into_iter().flatten().filter(|(key, _)| *key != "replicas");
    edit.report(call, unknown.map(|(key, _)| format!("unknown field {:?}", format!("spec.{key}"))).collect())?;
    call.check_place(&mut json!(scale.metadata))?;
    let mut document = json!(scale);
    call.mutate_scale(edit, &mut document, &old_scale).await?;
    let scale =
        Scale::deserialize(&document).map_err(|why| ApiError::internal(format!("after mutating admission: {why}")))?;

    let replicas = scale.spec.and_then(|spec| spec.replicas).unwrap_or_default();
    let mut object = old.clone();
    scaling.set(&mut object, replicas);
    call.kind.apply_defaults(&mut object["spec"]);
    for (field, given) in [("resourceVersion", scale.metadata.resource_version), ("uid", scale.metadata.uid)] {
        if let Some(given) = given.filter(|given| !given.is_empty()) {
            object["metadata"][field] = given.into();
        }
    }
    let write =
        if edit.method == Method::Apply { ScaleWrite::Apply { force: edit.options.force } } else { ScaleWrite::Update };
    call.kind.fields.scale(old, &mut object, &scaling.path, &edit.manager, write)?;
    Ok(object)
}
