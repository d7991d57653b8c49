//! The credentials subresource: every output as text, read when it is asked for. It is a POST, so that a role which may
//! get everything does not gain it.

use apps_machinery::{ApiError, Credentials, Subresource};
use http::header::CACHE_CONTROL;
use http::{HeaderValue, StatusCode};
use hyper::body::Incoming;
use serde_json::json;

use super::call::{Call, read_body};
use super::present::Presenter;
use super::{admit, resources};
use crate::http::reply::Outcome;
use crate::outputs;

pub async fn create(call: &Call, body: Incoming) -> Outcome {
    let (presenter, kind, key) = (Presenter::for_object(call)?, &call.kind, call.key());
    // There is nothing to ask for, so any body is as good as none.
    read_body(body).await?;
    let mut credentials = Credentials {
        api_version: kind.resource.api_version(),
        kind: Subresource::Credentials.describe().kind.unwrap_or_default().to_owned(),
        ..Credentials::default()
    };
    let metadata = json!({"name": key.name, "namespace": key.namespace});
    admit::request(
        call,
        &json!({"apiVersion": credentials.api_version, "kind": credentials.kind, "metadata": metadata}),
    )
    .await?;

    let _turn = call.flow.tree().await?;
    let release = call.server.store.get(kind, key, None, &call.flow).await?.release();
    let resolved = Box::pin(outputs::resolve(&call.server, &kind.running(&release), &release, &|_| ()))
        .await
        .map_err(resources::unreadable)?;
    (credentials.data, credentials.missing) = (resolved.texts(), resolved.problems().collect());
    if let Some(missing) = credentials.missing.first().filter(|_| !kind.layout.is_ready(&release)) {
        return Err(ApiError::conflict(&kind.resource, key.name, format!("it is not ready, and {missing}")));
    }
    let mut response = presenter.plain(StatusCode::CREATED, &credentials);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}
