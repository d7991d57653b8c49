//! get.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::GetOptions;
use http::StatusCode;

use super::Call;
use super::present::Presenter;
use crate::cache::Entry;
use crate::reply::Outcome;

pub async fn get(call: &Call) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    Ok(presenter.object(StatusCode::OK, &find(call).await?.view(&call.kind)))
}

/// From the cache when that is recent enough. That an object does not exist is only ever the host's word.
pub async fn find(call: &Call) -> Result<Arc<Entry>, ApiError> {
    let (cache, name) = (&call.server.cache, &call.target.name);
    let oldest = GetOptions::parse(call.context.query())?.resource_version;
    if oldest.is_some_and(|oldest| oldest <= cache.revision())
        && let Some(entry) = call.cached(name)
    {
        return Ok(entry);
    }
    let _memory = call.room_to_read(call.cached(name).map_or(0, |entry| entry.json().len())).await?;
    let entry = call.fetch(name).await?;
    if let Some(oldest) = oldest
        .filter(|oldest| *oldest > cache.revision() && entry.as_ref().is_none_or(|entry| entry.revision < *oldest))
    {
        call.host_revision(oldest).await?;
    }
    entry.ok_or_else(|| ApiError::not_found(&call.kind.resource, name))
}
