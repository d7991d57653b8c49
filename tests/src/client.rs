//! A blocking HTTP client that hides nothing of the protocol.

use std::sync::Arc;

use serde_json::Value;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Body, http};

use crate::{Authority, DEADLINE, Identity, Reply, Watch};

/// One user's connection to one server. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    url: String,
    ca: String,
    agent: Agent,
    headers: Vec<(String, String)>,
}

impl Client {
    /// A client of `url` that trusts the authority `ca`, in PEM, and shows `identity`.
    pub fn new(url: &str, ca: &str, identity: Option<&Identity>) -> Self {
        let certificate = |pem: &str| Certificate::from_pem(pem.as_bytes()).expect("a certificate in PEM");
        let client_cert = identity.map(|identity| {
            let key = PrivateKey::from_pem(identity.key.as_bytes()).expect("a key in PEM");
            ClientCert::new_with_certs(&[certificate(&identity.cert)], key)
        });
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(RootCerts::new_with_certs(&[certificate(ca)]))
            .client_cert(client_cert);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(0)
            .max_response_header_size(1 << 20)
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .timeout_per_read(Some(DEADLINE))
            .timeout_per_write(Some(DEADLINE))
            .user_agent("apps-tests");
        Self { url: url.into(), ca: ca.into(), agent: config.build().new_agent(), headers: Vec::new() }
    }

    /// A client of a loopback port that speaks plain HTTP.
    pub fn plain(port: u16) -> Self {
        Self::new(&format!("http://127.0.0.1:{port}"), &Authority::new("unused").pem(), None)
    }

    /// The scheme, host and port.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The same headers, on connections of its own with this client certificate.
    pub fn with_identity(&self, identity: &Identity) -> Self {
        Self { headers: self.headers.clone(), ..Self::new(&self.url, &self.ca, Some(identity)) }
    }

    /// This client with one more header on every request.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    /// This client with a bearer token.
    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("Authorization", &format!("Bearer {token}"))
    }

    /// This client with the headers by which the front proxy names a user.
    pub fn with_remote_user(&self, user: &str, groups: &[&str]) -> Self {
        let named = self.with_header("X-Remote-User", user);
        groups.iter().fold(named, |client, group| client.with_header("X-Remote-Group", group))
    }

    /// This client, impersonating a user.
    pub fn impersonating(&self, user: &str, groups: &[&str]) -> Self {
        let named = self.with_header("Impersonate-User", user);
        groups.iter().fold(named, |client, group| client.with_header("Impersonate-Group", group))
    }

    /// A request to build on. `path` includes the query, in which spaces and the like are escaped for you.
    pub fn request(&self, method: &str, path: &str) -> Request {
        let escape = |byte: u8| match byte {
            b'"' | b'<' | b'>' | b'#' | ..=b' ' | 0x7f.. => format!("%{byte:02X}"),
            _ => char::from(byte).to_string(),
        };
        let path: String = path.bytes().map(escape).collect();
        let head = http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        Request { agent: self.agent.clone(), what: format!("{method} {path}"), head, body: None }
    }

    /// GET.
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path).send()
    }

    /// POST, with JSON.
    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.request("POST", path).json(body).send()
    }

    /// PUT, with JSON.
    #[track_caller]
    pub fn put(&self, path: &str, body: &Value) -> Reply {
        self.request("PUT", path).json(body).send()
    }

    /// DELETE, without a body.
    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.request("DELETE", path).send()
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn merge_patch(&self, path: &str, patch: &Value) -> Reply {
        self.request("PATCH", path).body("application/merge-patch+json", patch.to_string()).send()
    }

    /// A JSON patch.
    #[track_caller]
    pub fn json_patch(&self, path: &str, patch: &Value) -> Reply {
        self.request("PATCH", path).body("application/json-patch+json", patch.to_string()).send()
    }

    /// A server-side apply. `path` may have a query, such as `?force=true`.
    #[track_caller]
    pub fn apply(&self, path: &str, manager: &str, object: &Value) -> Reply {
        let path = with_parameter(path, &format!("fieldManager={manager}"));
        self.request("PATCH", &path).body("application/apply-patch+yaml", object.to_string()).send()
    }

    /// Opens a watch on a collection. `path` may have a query. Panics unless the answer is 200.
    #[track_caller]
    pub fn watch(&self, path: &str) -> Watch {
        match self.request("GET", &with_parameter(path, "watch=true")).try_watch() {
            Ok(Ok(watch)) => watch,
            Ok(Err(reply)) => panic!("the watch was refused: {reply:?}"),
            Err(error) => panic!("cannot watch {path}: {error}"),
        }
    }
}

fn with_parameter(path: &str, parameter: &str) -> String {
    format!("{path}{}{parameter}", if path.contains('?') { '&' } else { '?' })
}

/// A request that is not sent yet.
#[must_use]
pub struct Request {
    agent: Agent,
    what: String,
    head: http::request::Builder,
    body: Option<Vec<u8>>,
}

impl Request {
    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head = self.head.header(name, value);
        self
    }

    /// Sets the body and its type.
    pub fn body(mut self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self.header("Content-Type", content_type)
    }

    /// Sets a JSON body.
    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    /// Sends it, and panics if no reply comes.
    #[track_caller]
    pub fn send(self) -> Reply {
        let what = self.what.clone();
        match self.try_send() {
            Ok(reply) => reply,
            Err(error) => panic!("{what}: {error}"),
        }
    }

    /// Sends it, asserts 200, and reads the body without keeping it.
    pub fn discard(self) {
        let (what, response) = self.open().expect("a reply comes");
        assert_eq!(response.status(), 200, "{what}");
        let mut body = std::io::BufReader::with_capacity(1 << 16, response.into_body().into_reader());
        std::io::copy(&mut body, &mut std::io::sink()).expect("the whole body comes");
    }

    /// Sends it, where the connection may fail.
    pub fn try_send(self) -> Result<Reply, ureq::Error> {
        let (what, response) = self.open()?;
        Reply::read(what, response)
    }

    /// Sends it and streams the events, or gives the reply when that is not 200. The path must say `watch=true`.
    pub fn try_watch(self) -> Result<Result<Watch, Reply>, ureq::Error> {
        let (what, response) = self.open()?;
        Ok(if response.status() == 200 { Ok(Watch::new(response)) } else { Err(Reply::read(what, response)?) })
    }

    fn open(self) -> Result<(String, http::Response<Body>), ureq::Error> {
        let response = match self.body {
            Some(body) => self.agent.run(self.head.body(body)?),
            None => self.agent.run(self.head.body(())?),
        };
        Ok((self.what, response?))
    }
}
