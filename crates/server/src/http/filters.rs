//! What every request passes through before it reaches a handler.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use apps_machinery::ApiError;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::StatusCode;
use tower::ServiceBuilder;
use tower::layer::{LayerFn, layer_fn};

use super::reply::{self, Outcome};
use super::request::{self, Request, Target};
use super::{limit, observe, routes};
use crate::Server;

/// How long a request may take to get its response's head. A client's `timeout` parameter can only lower it.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// The filters, outermost first.
pub fn stack(server: &Arc<Server>) -> Next {
    let routed = server.clone();
    ServiceBuilder::new()
        .layer(filter(server, observe::observe))
        .layer(filter(server, health))
        .layer(filter(server, wait_for_load))
        .layer(filter(server, deadline))
        .layer(filter(server, authenticate))
        .layer(filter(server, limit::limit))
        .layer(filter(server, authorize))
        .service(Next(Arc::new(move |request| routes::route(routed.clone(), request).boxed())))
}

/// The rest of the stack.
#[derive(Clone)]
pub struct Next(Arc<dyn Fn(Request) -> BoxFuture<'static, Outcome> + Send + Sync>);

impl Next {
    pub(super) fn run(&self, request: Request) -> BoxFuture<'static, Outcome> {
        (self.0)(request)
    }
}

impl tower::Service<Request> for Next {
    type Response = reply::Response;
    type Error = ApiError;
    type Future = BoxFuture<'static, Outcome>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ApiError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        self.run(request)
    }
}

fn filter<F: Future<Output = Outcome> + Send + 'static>(
    server: &Arc<Server>,
    filter: fn(Arc<Server>, Request, Next) -> F,
) -> LayerFn<impl Fn(Next) -> Next> {
    layer_fn(move |next: Next| {
        let server = server.clone();
        Next(Arc::new(move |request| filter(server.clone(), request, next.clone()).boxed()))
    })
}

/// The only paths that need no credentials. Readiness does not follow the host's health: if every replica left the
/// Service when kube-apiserver stumbled, the outage would outlast its cause.
async fn health(server: Arc<Server>, request: Request, next: Next) -> Outcome {
    let fault = match &*request.context.target {
        Target::Path(path) if path == "/livez" || path == "/healthz" => None,
        Target::Path(path) if path == "/readyz" && server.terminating.is_cancelled() => {
            Some("shutting down".to_owned())
        }
        Target::Path(path) if path == "/readyz" => server.loading().map(|part| format!("loading {part}")),
        _ => return next.run(request).await,
    };
    Ok(match fault {
        Some(fault) => reply::bytes(StatusCode::SERVICE_UNAVAILABLE, reply::TEXT, fault),
        None => reply::bytes(StatusCode::OK, reply::TEXT, "ok"),
    })
}

/// The garbage collector believes a 404, and namespace deletion believes an empty discovery document.
async fn wait_for_load(server: Arc<Server>, request: Request, next: Next) -> Outcome {
    match server.loading() {
        Some(part) => Err(ApiError::unavailable(format!("the server is starting: loading {part}")).with_retry_after(1)),
        None => next.run(request).await,
    }
}

async fn deadline(_: Arc<Server>, request: Request, next: Next) -> Outcome {
    within_deadline(&request.context.clone(), next.run(request)).await
}

/// Gives up on `work` when it has taken as long as its request may.
pub async fn within_deadline<T>(
    context: &request::Context,
    work: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let asked = context.parameter("timeout").and_then(|text| crate::config::duration(&text).ok());
    let allowed = asked.filter(|asked| !asked.is_zero()).map_or(REQUEST_TIMEOUT, |asked| asked.min(REQUEST_TIMEOUT));
    let late = |_| ApiError::timeout("request did not complete within the allotted timeout", 0);
    tokio::time::timeout(allowed, work).await.map_err(late)?
}

async fn authenticate(server: Arc<Server>, mut request: Request, next: Next) -> Outcome {
    let headers = &request.context.head.headers;
    let user = server.authenticator.authenticate(&request.peer, headers).await?;
    // Ignoring the header would run the request with more rights than its sender meant.
    if headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Err(ApiError::new(403, "Forbidden", "impersonation works only through kube-apiserver"));
    }
    request.context.user = Arc::new(user);
    next.run(request).await
}

async fn authorize(server: Arc<Server>, request: Request, next: Next) -> Outcome {
    server.authorizer.authorize(&request.context).await?;
    next.run(request).await
}
