//! Webhook servers on loopback, with real TLS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use apps_tests::Identity;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::twins::{CLUSTER, with};

pub const SERVICE: &str = "hook";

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

pub fn allow(more: Value) -> Behaviour {
    Behaviour::Respond(with(json!({"allowed": true}), more))
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn patch(operations: Value) -> Behaviour {
    allow(json!({"patchType": "JSONPatch", "patch": encode(operations.to_string())}))
}

pub struct Hook {
    pub port: u16,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Hook {
    /// `answer` gets the AdmissionRequest.
    pub fn start(answer: impl Fn(&Value) -> Behaviour + Send + Sync + 'static) -> Self {
        Self::start_as(&CLUSTER.pki.serving_ca.server(&[&format!("{SERVICE}.default.svc")]), answer)
    }

    pub fn start_as(identity: &Identity, answer: impl Fn(&Value) -> Behaviour + Send + Sync + 'static) -> Self {
        let chain = vec![CertificateDer::from_pem_slice(identity.cert.as_bytes()).expect("a certificate")];
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("a key");
        #[expect(deprecated, reason = "the build has one provider, so there is none to choose")]
        let config =
            Arc::new(ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).expect("they match"));
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let hook = Self { port: listener.local_addr().expect("it is bound").port(), requests: Arc::default() };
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

    pub fn client_config(&self) -> Value {
        json!({"url": format!("https://127.0.0.1:{}/review", self.port), "caBundle": encode(CLUSTER.pki.serving_ca.pem())})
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
