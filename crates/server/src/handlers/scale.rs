//! The scale subresource. A write to it is an update of the object, on the same path as any other.

use apps_api::Scaling;
use apps_api::write::Edit;
use apps_machinery::ApiError;
use http::StatusCode;
use serde_json::{Value, json};

use super::call::Call;
use super::present::Presenter;
use super::{admit, get};
use crate::http::reply::Outcome;

pub async fn get(call: &Call) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    let body = get::find(call).await?;
    let _memory = call.flow.memory(call.server.store.parse_weight(&call.kind, call.key())).await?;
    let release = body.release();
    let (object, running) = (json!(call.kind.read(&release)), call.kind.running(&release));
    let scaling = running.scaling.as_ref().ok_or_else(ApiError::no_such_path)?;
    if scaling.replicas(&object).is_none() {
        return Err(ApiError::internal(format!(
            "the spec replicas field \".{}\" does not exist",
            scaling.path.join(".")
        )));
    }
    Ok(presenter.plain(StatusCode::OK, &scaling.scale(&object)))
}

/// The object that a write to its Scale asks for.
pub async fn scaled(call: &Call, scaling: &Scaling, edit: &Edit, old: &Value) -> Result<Value, ApiError> {
    let mut scale = call.write(edit).begin_scale(scaling, old)?;
    admit::mutate_scale(call, edit, &mut scale, &json!(scaling.scale(old))).await?;
    call.write(edit).apply_scale(scaling, &scale, old)
}
