//! Connections: accepting them, serving them, and draining them at shutdown.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;
use tower::{BoxError, ServiceExt};

use crate::auth::Peer;
use crate::filters::{self, Next};
use crate::{Server, batch, request};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Also how long an HTTP/1.1 connection may be idle. Above the 90 s after which Go's clients close theirs, so that
/// they never send a write into a connection that we are closing.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
const PING_EVERY: Duration = Duration::from_secs(30);
const MAX_CONNECTIONS: usize = 8192;
const MAX_HEADER_BYTES: u32 = 256 << 10;

/// Serves until the server drains, then waits for the requests under way.
pub async fn serve(server: Arc<Server>, socket: TcpListener, acceptor: TlsAcceptor) {
    let stack = filters::stack(&server);
    let connections = TaskTracker::new();
    while let Some(accepted) = server.draining.run_until_cancelled(socket.accept()).await {
        match accepted {
            Ok(_) if connections.len() >= MAX_CONNECTIONS => tracing::debug!("too many connections"),
            Ok((stream, peer)) => {
                let served = connection(server.clone(), stream, acceptor.clone(), stack.clone());
                connections.spawn(async move {
                    if let Err(error) = served.await {
                        tracing::debug!(%peer, %error, "connection failed");
                    }
                });
            }
            Err(error) => {
                // Out of file descriptors, as a rule. Trying again at once would spin.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(socket);
    connections.close();
    if timeout(filters::REQUEST_TIMEOUT, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "closing connections that did not finish in time");
    }
}

async fn connection(server: Arc<Server>, stream: TcpStream, tls: TlsAcceptor, stack: Next) -> Result<(), BoxError> {
    stream.set_nodelay(true)?;
    // Ends a connection whose client has stopped reading.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_secs(60)))?;
    let handshake = server.draining.run_until_cancelled(timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)));
    let Some(stream) = handshake.await.transpose()?.transpose()? else { return Ok(()) };

    let session = stream.get_ref().1;
    let peer = Arc::new(Peer::new(session.peer_certificates().unwrap_or_default().to_vec()));
    let builder = Builder::new(TokioExecutor::new());
    let mut builder = if session.alpn_protocol() == Some(b"h2") { builder.http2_only() } else { builder.http1_only() };
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES as usize);
    // kube-apiserver multiplexes every client's requests and watches on few connections. The connection's window
    // holds many streams' windows, so that uploads that wait in a queue do not stall the others.
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_EVERY)
        .max_concurrent_streams(1000)
        .max_header_list_size(MAX_HEADER_BYTES)
        .initial_stream_window_size(64 << 10)
        .initial_connection_window_size(32 << 20);

    let service = stack.map_request(move |http| request::Request::new(http, peer.clone()));
    let serve = async |stream| {
        let mut served = pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
        if let Some(outcome) = server.draining.run_until_cancelled(served.as_mut()).await {
            return outcome;
        }
        served.as_mut().graceful_shutdown();
        served.await
    };
    batch::batched(stream, serve).await
}
