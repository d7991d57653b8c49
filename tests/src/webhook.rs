//! Webhook servers on loopback, with real TLS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{Cluster, Identity, Kind, Reply, wait_until};

/// The Service in `default` that a hook's certificate names.
pub const SERVICE: &str = "hook";

/// What a hook does with one request.
pub enum Behaviour {
    /// The fields of a response, to which the request's uid is added.
    Respond(Value),
    /// A status code and a body.
    Raw(u16, String),
    /// Says nothing until the caller gives up.
    Hang,
    /// Closes the connection.
    Die,
}

fn with(mut fields: Value, more: Value) -> Value {
    json_patch::merge(&mut fields, &more);
    fields
}

/// Allows, with more fields in the response.
pub fn allow(more: Value) -> Behaviour {
    Behaviour::Respond(with(json!({"allowed": true}), more))
}

/// In base64.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Allows, with a JSON patch.
pub fn patch(operations: Value) -> Behaviour {
    allow(json!({"patchType": "JSONPatch", "patch": encode(operations.to_string())}))
}

/// A webhook server, which runs until the process ends.
pub struct Hook {
    /// The port that it listens on.
    pub port: u16,
    ca: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Hook {
    /// `answer` gets the AdmissionRequest.
    pub fn start(cluster: &Cluster, answer: impl Fn(&Value) -> Behaviour + Send + Sync + 'static) -> Self {
        Self::start_as(cluster, &cluster.pki.serving_ca.server(&[&format!("{SERVICE}.default.svc")]), answer)
    }

    /// Likewise, with this serving certificate.
    pub fn start_as(
        cluster: &Cluster,
        identity: &Identity,
        answer: impl Fn(&Value) -> Behaviour + Send + Sync + 'static,
    ) -> Self {
        let chain = vec![CertificateDer::from_pem_slice(identity.cert.as_bytes()).expect("a certificate")];
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("a key");
        #[expect(deprecated, reason = "the build has one provider, so there is none to choose")]
        let config =
            Arc::new(ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).expect("they match"));
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let hook = Self {
            port: listener.local_addr().expect("it is bound").port(),
            ca: cluster.pki.serving_ca.pem(),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&hook.requests);
        let answer = Arc::new(move |request: &Value| {
            requests.lock().expect("no holder panics").push(request.clone());
            answer(request)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (config, answer) = (Arc::clone(&config), Arc::clone(&answer));
                std::thread::spawn(move || serve(stream, config, &*answer));
            }
        });
        hook
    }

    /// Has kube-apiserver call it for an operation on a resource in one namespace, and waits until it does for `probe`,
    /// which must be a dry run.
    pub fn validate(
        &self,
        cluster: &Cluster,
        kind: &Kind,
        operation: &str,
        namespace: &str,
        probe: impl Fn() -> Reply,
    ) {
        let rule = json!({"apiGroups": [kind.group], "apiVersions": ["*"], "resources": [kind.plural], "operations": [operation]});
        cluster.apply(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": format!("hook-{}", self.port)},
            "webhooks": [{
                "name": "hook.example.io",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": self.client_config(),
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [rule],
            }],
        }));
        wait_until("the webhook to be called", || probe().code < 300 && !self.take_requests().is_empty());
    }

    /// Its `clientConfig` in a webhook configuration.
    pub fn client_config(&self) -> Value {
        json!({"url": format!("https://127.0.0.1:{}/review", self.port), "caBundle": encode(&self.ca)})
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.requests.lock().expect("no holder panics"))
    }
}

fn serve(stream: TcpStream, config: Arc<ServerConfig>, answer: &dyn Fn(&Value) -> Behaviour) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(config).map_err(io::Error::other)?, stream));
    loop {
        let head: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?];
        stream.read_exact(&mut body)?;
        let review: Value = serde_json::from_slice(&body)?;
        let (code, body) = match answer(&review["request"]) {
            Behaviour::Respond(fields) => {
                let response = with(json!({"uid": review["request"]["uid"]}), fields);
                (
                    200,
                    json!({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response})
                        .to_string(),
                )
            }
            Behaviour::Raw(code, body) => (code, body),
            Behaviour::Hang => return stream.read_to_end(&mut body).map(drop),
            Behaviour::Die => return Ok(()),
        };
        let media_type = if code == 200 { "application/json" } else { "text/plain" };
        let head =
            format!("HTTP/1.1 {code} Done\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all((head + &body).as_bytes())?;
    }
}
