//! A Kubernetes aggregated API server that serves Helm charts as kinds. `docs/architecture.md` is the map.

mod auth;
mod catalog;
mod certificate;
mod config;
mod controller;
mod discovery;
mod handlers;
mod host;
mod http;
mod inspect;
mod limits;
mod metrics;
mod outputs;
mod storage;
mod waves;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use apps_admission::Admission;
pub use config::Config;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::http::{listener, tls};

/// What requests and background tasks share.
struct Server {
    config: Config,
    client: kube::Client,
    installation: Arc<host::Installation>,
    certificate: Arc<certificate::Certificate>,
    authenticator: auth::Authenticator,
    authorizer: Arc<auth::Authorizer>,
    admission: Admission,
    limits: limits::Limits,
    definitions: catalog::Definitions,
    discovery: discovery::Discovery,
    store: Arc<storage::Store>,
    inspector: inspect::Inspector,
    metrics: metrics::Metrics,
    /// Cancelled at SIGTERM, when readiness drops.
    terminating: CancellationToken,
    /// Cancelled after the shutdown delay, when watches end and connections close.
    draining: CancellationToken,
}

impl Server {
    /// What has yet to be loaded. Until it all is, "not found" and "allowed" could both be wrong.
    fn loading(&self) -> Option<&'static str> {
        let parts = [
            ("the serving certificate", self.certificate.is_loaded()),
            ("the cluster's client CAs", self.authenticator.is_loaded()),
            ("definitions", self.definitions.is_loaded()),
            ("releases", self.store.cache.is_loaded()),
            ("the names of Helm releases", self.store.helm_releases.is_loaded()),
            ("the cluster's admission rules", self.admission.is_ready()),
        ];
        parts.into_iter().find(|(_, loaded)| !loaded).map(|(part, _)| part)
    }
}

/// The runtime that [`run`] needs.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    // Every thread has a heap of its own, so a worker for each core of a large node would cost more than it gives.
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(64)
        .thread_keep_alive(Duration::from_secs(1))
        .thread_stack_size(8 << 20)
        .on_thread_park(return_memory)
        .enable_all()
        .build()
}

/// mimalloc gives freed memory back only in the course of later allocations, which an idle server does not make.
fn return_memory() {
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    if LAST.get().elapsed() >= Duration::from_secs(1) {
        mimalloc::collect(true);
        LAST.set(Instant::now());
    }
}

/// Serves until SIGTERM or SIGINT, then drains. A second signal cuts the shutdown delay short.
pub async fn run(mut config: Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = host::connect(config.kubeconfig.as_deref()).await?;
    let socket = listener::listen(config.bind_address, config.secure_port).await;
    let socket = socket.with_context(|| format!("cannot listen on port {}", config.secure_port))?;
    let (address, group) = (socket.local_addr()?, config.settings.group.clone());

    let namespace = config.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    config.settings.server_namespace = namespace.clone();
    let apiservice = config.apiservice_name.clone().unwrap_or_else(|| format!("{}.{group}", apps_api::VERSION));
    let installation = Arc::new(host::Installation::new(client.clone(), namespace, apiservice));
    let (certificate, keep_certificate) = certificate::Certificate::start(&config, &client, &installation)?;
    let (authorizer, mut metrics) = (Arc::new(auth::Authorizer::new(client.clone())), metrics::Metrics::new());
    let server = Arc::new(Server {
        certificate: certificate.clone(),
        authenticator: auth::Authenticator::new(client.clone()),
        admission: Admission::start(&client, &group, authorizer.clone(), &mut metrics.registry),
        authorizer,
        limits: limits::Limits::default(),
        definitions: catalog::Definitions::new(client.clone(), &config.settings),
        discovery: discovery::Discovery::new(&group),
        store: Arc::new(storage::Store::new(&client, &config, &installation, &mut metrics.registry)),
        inspector: inspect::Inspector::new(client.clone(), &group),
        metrics,
        terminating: CancellationToken::new(),
        draining: CancellationToken::new(),
        installation,
        client,
        config,
    });

    let mut tasks = JoinSet::new();
    tasks.spawn(keep_certificate);
    tasks.spawn(auth::follow_trust(server.clone()));
    // Compiling would hold up a worker's requests. On one thread, what it leaves also lies close together in memory.
    let (served, following) = (CancellationToken::new(), server.clone());
    let definitions = async move { following.definitions.follow(&following.config.settings).await };
    let definitions = served.clone().run_until_cancelled_owned(definitions);
    tasks.spawn_blocking(|| Handle::current().block_on(definitions).unwrap_or_default());
    tasks.spawn(server.store.clone().follow());
    tasks.spawn(discovery::announce_changes(server.clone()));
    let mut leading = tokio::spawn(controller::run(server.clone(), address.port()));
    let serving = tokio::spawn(listener::serve(server.clone(), socket, tls::acceptor(certificate)?));
    tracing::info!(%address, group, "listening");

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        // Serving on without it would mean stale answers for good. The next process starts clean.
        ended = tasks.join_next() => anyhow::bail!("a background task ended: {ended:?}"),
        ended = &mut leading => anyhow::bail!("the controllers ended: {ended:?}"),
    }
    tracing::info!("shutting down");
    server.terminating.cancel();
    tokio::select! {
        () = tokio::time::sleep(server.config.shutdown_delay_duration) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    server.draining.cancel();
    serving.await?;
    leading.await?;
    // A thread cannot be aborted, and its timers would panic once the runtime is gone.
    served.cancel();
    tasks.shutdown().await;
    Ok(())
}
