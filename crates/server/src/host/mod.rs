//! The host cluster: the client, and the requests that we make for releases.

mod lists;
mod metadata;
mod releases;
mod retell;
mod slices;
mod token;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use apps_api::Layout;
use futures::{Stream, StreamExt};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::{WatchStreamExt, watcher};
#[cfg(test)]
pub use lists::End;
pub use lists::{Part, Scope, WatchEvent};
pub use metadata::Versions;
use serde::de::DeserializeOwned;
use tower::{BoxError, ServiceBuilder};

/// How long the host has to answer. Above its admission webhooks' own limit of 30 s.
const TIMEOUT: Duration = Duration::from_secs(35);

/// The cluster that stores the releases.
pub struct Host {
    client: kube::Client,
    layout: Layout,
    keeps_snapshots: AtomicBool,
}

/// Why a request to the host failed.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("the host refused: {} {}", .0.code.unwrap_or_default(), .0.reason.as_deref().unwrap_or_default())]
    Refused(Box<Status>),
    #[error("the host did not answer within {TIMEOUT:?}")]
    Timeout,
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl HostError {
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Refused(status) => status.code,
            _ => None,
        }
    }

    /// The host's own words, for operators. They can quote what we sent.
    pub fn detail(&self) -> String {
        match self {
            Self::Refused(status) => status.message.clone().unwrap_or_default(),
            other => other.to_string(),
        }
    }

    fn failed(error: impl Into<anyhow::Error>) -> Self {
        Self::Failed(error.into())
    }
}

impl From<kube::Error> for HostError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(Box::new(Status {
                code: Some(status.code.into()),
                reason: Some(status.reason),
                message: Some(status.message),
                ..Status::default()
            })),
            other => Self::failed(other),
        }
    }
}

impl Host {
    pub async fn connect(kubeconfig: Option<&Path>, layout: Layout) -> anyhow::Result<Self> {
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?;
                kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => kube::Config::incluster().context("not in a pod, and no --kubeconfig was given")?,
        };
        // As in client-go, a token file counts for more than a token beside it.
        let token = config.auth_info.token_file.take().map(|path| token::TokenFile::load(path.into())).transpose()?;
        let token = token.map(Arc::new);
        // kube's own stack retries refusals, which is for our clients to decide, and leaves Nagle's algorithm on.
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(Duration::from_secs(10)));
        // A watch on a host that vanished is silent, like a watch on an idle one.
        tcp.set_keepalive(Some(Duration::from_secs(15)));
        tcp.set_keepalive_interval(Some(Duration::from_secs(5)));
        tcp.set_keepalive_retries(Some(3));
        let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(Duration::from_secs(60))
            // Each idle connection keeps its buffers at the largest size that they have had. client-go keeps as many.
            .pool_max_idle_per_host(25)
            .http1_max_buf_size(64 << 10)
            .build(config.rustls_https_connector_with_connector(tcp)?);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service_fn(move |request| token::send(token.clone(), http.clone(), request));
        Ok(Self {
            client: kube::Client::new(service, config.default_namespace),
            layout,
            keeps_snapshots: AtomicBool::new(false),
        })
    }

    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }
}

/// Gives a request to the host its time limit.
pub async fn within_timeout<T, E: Into<HostError>>(
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, HostError> {
    tokio::time::timeout(TIMEOUT, request).await.map_err(|_| HostError::Timeout)?.map_err(Into::into)
}

/// The pauses between attempts to reach the host. They stay short, since what we serve goes stale meanwhile.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Iterator for Backoff {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        self.failures = (self.failures + 1).min(5);
        Some(Duration::from_millis(50 << self.failures).mul_f64(1.0 + fastrand::f64() / 2.0))
    }
}

impl kube::runtime::utils::Backoff for Backoff {
    fn reset(&mut self) {
        self.failures = 0;
    }
}

/// Lists and watches without end. Failures are logged and tried again.
pub fn follow<K>(
    api: kube::Api<K>,
    config: watcher::Config,
    what: &'static str,
) -> impl Stream<Item = watcher::Event<K>>
where
    K: kube::Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    watcher(api, config).backoff(Backoff::default()).filter_map(move |event| {
        std::future::ready(event.inspect_err(|error| tracing::warn!(%error, "cannot watch {what}")).ok())
    })
}
