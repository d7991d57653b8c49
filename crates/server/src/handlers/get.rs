//! get.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::GetOptions;
use http::StatusCode;

use super::call::Call;
use super::chunks;
use super::present::Presenter;
use crate::http::reply::Outcome;
use crate::storage::Body;

pub async fn get(call: &Call) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    let view = find(call).await?.view(&call.kind);
    Ok(presenter.object_in(chunks::reserve_one(&call.flow, view.json.size()).await, StatusCode::OK, &view))
}

/// The release of the object that the URL names, as recent as the query asks.
pub async fn find(call: &Call) -> Result<Arc<Body>, ApiError> {
    let oldest = GetOptions::parse(call.context.query())?.resource_version;
    call.server.store.get(&call.kind, call.key(), oldest, &call.flow).await
}
