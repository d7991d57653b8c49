//! Connections: accepting them, serving them, and draining them at shutdown.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;
use tower::{BoxError, ServiceExt};

use super::filters::{self, Next};
use super::{batch, request, stall};
use crate::Server;
use crate::auth::Peer;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Also how long an HTTP/1.1 connection may be idle. Above the 90 s after which Go's clients close theirs, so that
/// they never send a write into a connection that we are closing.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
const PING_EVERY: Duration = Duration::from_secs(30);
const MAX_CONNECTIONS: usize = 8192;
const MAX_HEADER_BYTES: u32 = 256 << 10;

/// Without an address it listens on both IP families, or on IPv4 alone where the kernel has no other.
pub async fn listen(address: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    match (address, TcpSocket::new_v6()) {
        (None, Ok(socket)) => {
            socket2::SockRef::from(&socket).set_only_v6(false)?;
            socket.set_reuseaddr(true)?;
            socket.bind(SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), port))?;
            socket.listen(1024)
        }
        _ => TcpListener::bind((address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), port)).await,
    }
}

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
    let builder = Builder::new(stall::Executor);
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
    // Over HTTP/1.1 this task sends the replies itself.
    stall::unless_stalled(Box::pin(batch::batched(stream, serve))).await.ok_or("the client stopped reading")?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn by_default_it_listens_on_every_family_that_loopback_has() {
        let socket = listen(None, 0).await.unwrap();
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        for address in loopback.into_iter().filter(|address| std::net::TcpListener::bind((*address, 0)).is_ok()) {
            TcpStream::connect((address, socket.local_addr().unwrap().port())).await.unwrap();
        }
        assert_eq!(socket.local_addr().unwrap().is_ipv6(), TcpSocket::new_v6().is_ok());
    }
}
