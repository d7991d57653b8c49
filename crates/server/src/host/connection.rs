//! The connections to kube-apiserver.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use apps_api::release::FIELD_MANAGER;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::config::read_text;

/// A request that is given up after this long may have been on a connection that has gone silent.
const SUSPECT_AFTER: Duration = Duration::from_secs(2);
const RENEW_AT_MOST_EVERY: Duration = Duration::from_secs(1);

type Stack = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

/// A client with the pod's account or a kubeconfig's. Its default namespace is theirs.
pub async fn connect(kubeconfig: Option<&Path>) -> anyhow::Result<kube::Client> {
    let mut config = match kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
        }
        None => kube::Config::incluster().context("not in a pod, and no --kubeconfig was given")?,
    };
    config.headers.push((USER_AGENT, HeaderValue::from_static(FIELD_MANAGER)));
    let namespace = config.default_namespace.clone();
    let pool = Arc::new(Pool { current: Mutex::new((stack(config.clone())?, Instant::now())), config });
    Ok(kube::Client::new(tower::service_fn(move |request| pool.clone().send(request)), namespace))
}

/// Connections and credentials, which are replaced together when either fails. Behind one silent connection there are
/// many idle ones, and each would cost a request its whole time limit.
struct Pool {
    config: kube::Config,
    current: Mutex<(Stack, Instant)>,
}

/// A request that has no answer yet.
struct Pending<'a>(Option<(&'a Pool, Instant)>);

impl Pool {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let (stack, mut pending) = (self.current.lock().0.clone(), Pending(Some((&self, Instant::now()))));
        let response = stack.oneshot(request).await;
        pending.0.take();
        if response.as_ref().is_ok_and(|response| response.status() == StatusCode::UNAUTHORIZED) {
            self.renew();
        }
        response
    }

    fn renew(&self) {
        let (current, renewed_at) = &mut *self.current.lock();
        if renewed_at.elapsed() >= RENEW_AT_MOST_EVERY {
            *renewed_at = Instant::now();
            match stack(self.config.clone()) {
                Ok(new) => *current = new,
                Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the previous credentials"),
            }
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some((pool, _)) = self.0.filter(|(_, sent_at)| sent_at.elapsed() >= SUSPECT_AFTER) {
            pool.renew();
        }
    }
}

/// kube's own stack retries refusals, which is for our clients to decide, and leaves Nagle's algorithm on.
fn stack(mut config: kube::Config) -> anyhow::Result<Stack> {
    if let Some(path) = &config.auth_info.token_file {
        // kube refreshes the token from its file, but would send the line break that an editor leaves there.
        let token = read_text(path.as_ref()).with_context(|| format!("cannot read the token {path}"))?;
        let is_bare = std::fs::metadata(path)?.len() == token.len() as u64;
        config.auth_info.token = (!is_bare).then(|| token.into());
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(Duration::from_secs(60))
        // Each idle connection keeps its buffers at the largest size that they have had. client-go keeps as many.
        .pool_max_idle_per_host(25)
        .http1_max_buf_size(64 << 10)
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let layers = ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(config.auth_layer()?);
    Ok(Stack::new(layers.layer(config.extra_headers_layer()?).map_err(BoxError::from).service(http)))
}
