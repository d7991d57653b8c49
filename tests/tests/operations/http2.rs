//! A connection such as kube-apiserver makes: HTTP/2, with the front proxy's certificate and many users' streams.

use std::convert::Infallible;
use std::sync::Arc;

use http::{Request, Response, request};
use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Site;

pub type Body = BoxBody<Bytes, Infallible>;

pub struct Connection(SendRequest<Body>);

/// The head of a request by a user who may do everything.
pub fn request(user: &str, method: &str, path: &str) -> request::Builder {
    let head = Request::builder().method(method).uri(format!("https://localhost{path}"));
    head.header("X-Remote-User", user).header("X-Remote-Group", "system:masters")
}

impl Connection {
    pub async fn open(site: &Site) -> Self {
        let pki = &site.cluster.pki;
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let key = PrivateKeyDer::from_pem_slice(pki.front_proxy.key.as_bytes()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate(&pki.serving_ca.pem())).unwrap();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let config = rustls::ClientConfig::builder().with_root_certificates(roots);
        let mut config = config.with_client_auth_cert(vec![certificate(&pki.front_proxy.cert)], key).unwrap();
        config.alpn_protocols = vec![b"h2".to_vec()];

        let tcp = tokio::net::TcpStream::connect(("127.0.0.1", site.replica().port)).await.unwrap();
        tcp.set_nodelay(true).unwrap();
        let tls = tokio_rustls::TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), tcp);
        let mut builder = Builder::new(TokioExecutor::new());
        // A stream that is not read soon stalls, and the connection never does.
        builder.initial_stream_window_size(64 << 10).initial_connection_window_size(1 << 30);
        let (sender, connection) = builder.handshake(TokioIo::new(tls.await.unwrap())).await.unwrap();
        tokio::spawn(connection);
        Self(sender)
    }

    pub fn send(&self, head: request::Builder, body: Body) -> impl Future<Output = Response<Incoming>> + use<> {
        let response = self.0.clone().send_request(head.body(body).unwrap());
        async { tokio::time::timeout(apps_tests::DEADLINE, response).await.unwrap().unwrap() }
    }

    pub async fn get(&self, user: &str, path: &str) -> Response<Incoming> {
        self.send(request(user, "GET", path), Body::default()).await
    }
}
