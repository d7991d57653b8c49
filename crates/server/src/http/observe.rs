//! The outermost filter: failures and panics become responses, and every request is counted and logged.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use apps_machinery::ApiError;
use futures::FutureExt;
use http::HeaderValue;
use http::header::{ACCEPT, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use tracing::Instrument;

use super::filters::Next;
use super::reply::{self, Outcome};
use super::request::Request;
use crate::Server;

const AUDIT_ID: &str = "audit-id";

pub async fn observe(server: Arc<Server>, request: Request, next: Next) -> Outcome {
    let (context, started) = (request.context.clone(), Instant::now());
    let given_id = context.header(AUDIT_ID).filter(|id| id.len() <= 64);
    let audit_id = given_id.map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
    // At the highest level, so that no log filter leaves a line without its ID.
    let span = tracing::error_span!("request", audit_id);

    let outcome = contain(next.run(request)).instrument(span.clone()).await;
    let mut response =
        outcome.unwrap_or_else(|error| reply::failure(&error, context.header(ACCEPT).unwrap_or_default()));
    let headers = response.headers_mut();
    reply::add_warnings(headers, &context.warnings.lock());
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // kube-apiserver sends back the ID that it gave us, and a second header would double it.
    if let (None, Ok(id)) = (given_id, HeaderValue::try_from(audit_id)) {
        headers.insert(AUDIT_ID, id);
    }

    // Messages and queries can hold a tenant's values, so neither is logged.
    let (code, elapsed) = (response.status().as_u16(), started.elapsed());
    let (method, path, seconds) = (context.head.method.as_str(), context.head.uri.path(), elapsed.as_secs_f64());
    span.in_scope(|| match code {
        500.. if server.loading().is_none() => tracing::warn!(target: "request", method, path, code, seconds, "failed"),
        _ => tracing::debug!(target: "request", method, path, code, seconds, "served"),
    });
    server.metrics.request(&server, &context, code, elapsed);
    Ok(response)
}

/// A panic fails its own request only.
async fn contain(handler: impl Future<Output = Outcome>) -> Outcome {
    let outcome = AssertUnwindSafe(handler).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(ApiError::internal("the request's handler panicked")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_panic_becomes_a_500() {
        let outcome = contain(async { tokio::task::block_in_place(|| panic!("a fault in a handler")) }).await;
        assert_eq!(outcome.unwrap_err().code(), 500);
    }
}
