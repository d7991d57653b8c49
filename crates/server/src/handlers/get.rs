//! get.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::GetOptions;
use http::StatusCode;

use super::call::Call;
use super::present::Presenter;
use crate::http::reply::Outcome;
use crate::storage::Body;

pub async fn get(call: &Call) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    Ok(presenter.object(StatusCode::OK, &find(call).await?.view(&call.kind)))
}

/// The release of the object that the URL names, as recent as the query asks.
pub async fn find(call: &Call) -> Result<Arc<Body>, ApiError> {
    let oldest = GetOptions::parse(call.context.query())?.resource_version;
    call.server.store.get(&call.kind, call.key(), oldest, &call.flow).await
}
