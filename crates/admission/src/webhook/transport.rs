//! HTTPS to a webhook, by URL or by Service.

use std::error::Error;
use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use apps_machinery::text::quote;
use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use k8s_openapi::api::core::v1::Service;
use serde::Deserialize;
use tokio::net::TcpStream;

use super::tls;
use crate::host_error::describe;

/// Room for a patch that replaces the largest object, in base64.
const MAX_RESPONSE_BYTES: usize = 5 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClientConfig {
    url: String,
    service: Option<ServiceReference>,
    ca_bundle: ByteString,
}

pub(super) struct Transport {
    url: String,
    client: Client<HttpsConnector<Dialer>, Full<Bytes>>,
}

impl Transport {
    pub fn new(config: &ClientConfig, host: &kube::Client) -> Result<Self, String> {
        let url = config.service.as_ref().map_or(config.url.clone(), |service| {
            let (port, path) = (service.port.unwrap_or(443), service.path.as_deref().unwrap_or("/"));
            format!("https://{}.{}.svc:{port}{path}", service.name, service.namespace)
        });
        let dialer = Dialer { host: host.clone(), service: config.service.clone() };
        // With HTTP/1.1, concurrent calls get connections of their own and so spread over a Service's pods.
        let https = HttpsConnectorBuilder::new().with_tls_config(tls::config(&config.ca_bundle.0)?).https_only();
        let mut builder = Client::builder(TokioExecutor::new());
        let client = builder
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(25)
            .build(https.enable_http1().wrap_connector(dialer));
        Ok(Self { url, client })
    }

    /// The body of a successful response. Redirects are not followed.
    pub async fn post(&self, body: String, timeout_seconds: u64) -> Result<Bytes, String> {
        let url = format!("{}?timeout={timeout_seconds}s", self.url);
        let exchange = async {
            let request =
                http::Request::post(&url).header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
            let (head, body) = self.client.request(request.body(body.into())?).await?.into_parts();
            Ok::<_, Box<dyn Error + Send + Sync>>((
                head.status,
                Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes(),
            ))
        };
        let cause = match tokio::time::timeout(Duration::from_secs(timeout_seconds), exchange).await {
            Ok(Ok((status, body))) if status.is_success() => return Ok(body),
            Ok(Ok((status, body))) => return Err(describe_status(status, &body)),
            Ok(Err(error)) => root_cause(&*error),
            Err(_) => "context deadline exceeded".to_owned(),
        };
        Err(format!("Post {url:?}: {cause}"))
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn describe_status(status: StatusCode, body: &[u8]) -> String {
    match status.as_u16() {
        404 => "the server could not find the requested resource".to_owned(),
        500.. => {
            let body = quote(String::from_utf8_lossy(body).trim());
            format!("an error on the server ({body}) has prevented the request from succeeding")
        }
        code => format!("the server responded with the status code {code} but did not return more information"),
    }
}

/// Opens connections. A Service is looked up for each, as kube-apiserver does, rather than through DNS.
#[derive(Clone)]
struct Dialer {
    host: kube::Client,
    service: Option<ServiceReference>,
}

impl Dialer {
    async fn dial(self, uri: Uri) -> Result<TokioIo<TcpStream>, String> {
        let port = uri.port_u16().unwrap_or(443);
        let address = match &self.service {
            Some(service) => self.resolve(service, port).await?,
            None => uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned(),
        };
        let failed = |error: io::Error| format!("dial tcp {address}:{port}: {error}");
        let stream = TcpStream::connect((address.as_str(), port)).await.map_err(failed)?;
        stream.set_nodelay(true).map_err(failed)?;
        Ok(TokioIo::new(stream))
    }

    async fn resolve(
        &self,
        ServiceReference { namespace, name, .. }: &ServiceReference,
        port: u16,
    ) -> Result<String, String> {
        let service = kube::Api::<Service>::namespaced(self.host.clone(), namespace).get_opt(name).await;
        let service =
            service.map_err(|error| describe(&error))?.ok_or_else(|| format!("service {name:?} not found"))?;
        let spec = service.spec.unwrap_or_default();
        if spec.type_.as_deref() == Some("ExternalName") {
            return Ok(spec.external_name.unwrap_or_default());
        }
        if !spec.ports.iter().flatten().any(|it| it.port == i32::from(port)) {
            return Err(format!("no service port {port} found for service {name:?}"));
        }
        spec.cluster_ip
            .filter(|ip| ip != "None")
            .ok_or_else(|| r#"cannot route to service with ClusterIP "None""#.to_owned())
    }
}

impl tower::Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = String;
    type Future = BoxFuture<'static, Result<Self::Response, String>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), String>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().dial(uri))
    }
}
