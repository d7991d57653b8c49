//! Where charts are published: an OCI registry or a classic Helm repository, on loopback. Neither needs a cluster.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::replica::base64;
use crate::{Authority, Client, Process, Run, Sandbox, http_server, program, read_yaml, repository};

/// The credentials of [`Access::Private`], as `htpasswd -B` writes them.
const HTPASSWD: &str = "operator:$2b$04$xwHj73Pk2RAhkowYdh.L/uwMq1Hm5.bkuq2tjZ2VpIaa.WV/Y7hCC";

/// Who may read a repository.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Anyone.
    Public,
    /// Those who show [`Access::USERNAME`] and [`Access::PASSWORD`] by basic authentication.
    Private,
}

impl Access {
    /// The one user of a private repository.
    pub const USERNAME: &str = "operator";
    /// That user's password.
    pub const PASSWORD: &str = "secret";

    fn basic() -> String {
        base64(&format!("{}:{}", Self::USERNAME, Self::PASSWORD))
    }
}

/// Starts a bare OCI registry. With an authority it uses TLS.
pub fn registry(sandbox: &Arc<Sandbox>, port: u16, access: Access, authority: Option<&Authority>) -> Process {
    let (host, name) = (format!("127.0.0.1:{port}"), format!("registry-{port}"));
    // On disk, so that charts outlast a restart.
    let storage = json!({"filesystem": {"rootdirectory": sandbox.folder().join(&name)}});
    let mut config = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
    let mut client = Client::plain(port);
    if let Some(authority) = authority {
        let (certificate, key) = authority.server(&[]).write(sandbox, &name);
        config["http"]["tls"] = json!({"certificate": certificate, "key": key});
        client = Client::new(&format!("https://{host}"), &authority.pem(), None);
    }
    if access == Access::Private {
        config["auth"] = json!({"htpasswd": {"realm": "charts", "path": sandbox.write("htpasswd", HTPASSWD)}});
    }
    let args = vec!["serve".into(), sandbox.write(&format!("{name}.json"), config.to_string())];
    let process = Process::new(sandbox, program("docker-registry"), args, port, (client, "/"));
    process.start();
    process
}

/// A repository of charts, over plain HTTP. It stops when it is dropped.
pub struct ChartRepository {
    /// `oci://127.0.0.1:<port>/charts` or `http://127.0.0.1:<port>`.
    pub url: String,
    sandbox: Arc<Sandbox>,
    server: Server,
}

enum Server {
    Oci(Box<Process>),
    Classic { folder: Mutex<PathBuf>, _runtime: tokio::runtime::Runtime },
}

impl ChartRepository {
    /// An OCI registry.
    pub fn oci(sandbox: &Arc<Sandbox>, access: Access) -> Self {
        Self::oci_at(sandbox, access, sandbox.port())
    }

    /// An OCI registry on this port.
    pub fn oci_at(sandbox: &Arc<Sandbox>, access: Access, port: u16) -> Self {
        let server = Server::Oci(Box::new(registry(sandbox, port, access, None)));
        Self { url: format!("oci://127.0.0.1:{port}/charts"), sandbox: sandbox.clone(), server }
    }

    /// A classic repository, with an `index.yaml` from its first chart on.
    pub fn classic(sandbox: &Arc<Sandbox>, access: Access) -> Self {
        let port = sandbox.port();
        let folder = sandbox.folder().join(format!("repository-{port}"));
        let authorization = (access == Access::Private).then(|| format!("Basic {}", Access::basic()));
        let _runtime = http_server::serve(port, folder.clone(), authorization);
        let server = Server::Classic { folder: Mutex::new(folder), _runtime };
        Self { url: format!("http://127.0.0.1:{port}"), sandbox: sandbox.clone(), server }
    }

    /// The registry's process, unless the repository is a classic one.
    pub fn process(&self) -> Option<&Process> {
        match &self.server {
            Server::Oci(process) => Some(process),
            Server::Classic { .. } => None,
        }
    }

    /// Publishes a chart of these files, each a path and its text. A `Chart.yaml` is added unless there is one.
    ///
    /// Returns what a definition's `release.chart` says for it, without `secretRef`.
    #[track_caller]
    pub fn publish(&self, name: &str, version: &str, files: &[(&str, &str)]) -> Value {
        let folder = self.sandbox.unique("chart");
        let metadata = json!({"apiVersion": "v2", "name": name, "version": version}).to_string();
        for (path, text) in [("Chart.yaml", metadata.as_str())].iter().chain(files) {
            self.sandbox.write(&format!("{folder}/{path}"), text);
        }
        self.publish_folder(self.sandbox.folder().join(folder), version)
    }

    /// As [`Self::publish`], from a chart's folder. A relative path starts at the repository's root.
    #[track_caller]
    pub fn publish_folder(&self, chart: impl AsRef<Path>, version: &str) -> Value {
        let chart = repository().join(chart);
        let metadata = read_yaml(chart.join("Chart.yaml"));
        let name = metadata["name"].as_str().expect("a chart has a name");
        let helm = |args: &[&str]| Run::new(self.sandbox.command(program("helm"))).args(args);
        let package = |to: &Path| helm(&["package", "--version", version, "--destination"]).args(&[to, &chart]).ok();
        let mut address = json!({"repository": self.url, "name": name, "version": version});
        match &self.server {
            Server::Oci(_) => {
                let folder = self.sandbox.folder().join(self.sandbox.unique("package"));
                package(&folder);
                let archive = folder.join(format!("{name}-{version}.tgz")).display().to_string();
                let login = ["--username", Access::USERNAME, "--password", Access::PASSWORD];
                helm(&["push", "--plain-http", &archive, &self.url]).args(&login).ok();
                address["insecure"] = true.into();
            }
            Server::Classic { folder, .. } => {
                let folder = folder.lock().unwrap_or_else(PoisonError::into_inner);
                package(&folder);
                helm(&["repo", "index", "--url", &self.url]).args(&[&*folder]).ok();
            }
        }
        address
    }

    /// A Secret with which Flux can read the repository if it is private.
    pub fn secret(&self, namespace: &str, name: &str) -> Value {
        let (kind, data) = match &self.server {
            Server::Oci(registry) => {
                let config = json!({"auths": {format!("127.0.0.1:{}", registry.port): {"auth": Access::basic()}}});
                ("kubernetes.io/dockerconfigjson", json!({".dockerconfigjson": config.to_string()}))
            }
            Server::Classic { .. } => ("Opaque", json!({"username": Access::USERNAME, "password": Access::PASSWORD})),
        };
        let metadata = json!({"name": name, "namespace": namespace});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind, "stringData": data})
    }
}
