//! `helm install`, and then by hand what a kubelet and kube-proxy would do.

use std::sync::LazyLock;

use apps_tests::{Client, Cluster, Kind, NAME, NAMESPACE, Process, Run, built, definition, program, repository};
use base64::Engine;
use serde_json::{Value, json};

/// For the tests that leave the installation standing.
pub static SHARED: LazyLock<Installation> = LazyLock::new(Installation::new);

pub struct Installation {
    pub server: Process,
    pub caches: Kind,
    pub cluster: Cluster,
}

/// A helm command on the chart, which has the release's name and namespace.
pub fn helm(cluster: &Cluster, verb: &str, args: &[&str]) -> Run {
    cluster.helm(&[verb, NAME, "--namespace", NAMESPACE]).args(&[repository().join("charts/apps-apiserver")]).args(args)
}

pub fn get(cluster: &Cluster, api_version: &str, kind: &str, name: &str) -> Value {
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}});
    cluster.admin.get(&cluster.path_of(&object)).ok()
}

pub fn delete_namespace(cluster: &Cluster, namespace: &str) {
    let path = format!("/api/v1/namespaces/{namespace}");
    cluster.admin.delete(&path).ok();
    apps_tests::wait_until("the namespace to go", || cluster.admin.get(&path).code == 404);
}

impl Installation {
    pub fn new() -> Self {
        let cluster = Cluster::options().replicas(0).start();
        let port = cluster.sandbox.port();
        let values = format!(
            "--set=port={port},releases.serviceAccount=installer,rbac.aggregateToDefaultRoles=true,\
             guard.exemptUsers={{exempt}},guard.exemptGroups={{exempted}},extraArgs={{--bind-address=127.0.0.1}}"
        );
        helm(&cluster, "install", &["--create-namespace", &values]).ok();

        let server = run_pod(&cluster, &get(&cluster, "apps/v1", "Deployment", NAME)["spec"]["template"]["spec"], port);
        let loopback = json!({"spec": {"type": "ExternalName", "externalName": "localhost"}});
        cluster.admin.merge_patch(&format!("/api/v1/namespaces/{NAMESPACE}/services/{NAME}"), &loopback).ok();
        server.wait_ready();
        let caches = cluster.define(&definition("Cache", &Value::Null));
        Self { server, caches, cluster }
    }

    /// Creates an application in a namespace, and returns the path of its release.
    pub fn create(&self, namespace: &str, name: &str) -> String {
        self.cluster.admin.post(&self.caches.collection(namespace), &self.caches.object(name, json!({}))).expect(201);
        Kind::releases().path(namespace, &format!("cache-{name}"))
    }
}

/// Starts the server with the pod's arguments, Secret and account, and nothing else.
fn run_pod(cluster: &Cluster, pod: &Value, port: u16) -> Process {
    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let container = &pod["containers"][0];
    let secret = get(cluster, "v1", "Secret", &text(&pod["volumes"][0]["secret"]["secretName"]));
    for (name, data) in secret["data"].as_object().expect("the Secret has data") {
        let bytes = base64::engine::general_purpose::STANDARD.decode(text(data)).expect("base64");
        cluster.sandbox.write(&format!("volume/{name}"), bytes);
    }
    let volume = cluster.sandbox.folder().join("volume").display().to_string();
    let mount = text(&container["volumeMounts"][0]["mountPath"]);

    let mut config = apps_tests::read_yaml(&cluster.kubeconfig);
    config["users"][0]["user"] = json!({"token": cluster.token(NAMESPACE, &text(&pod["serviceAccountName"]))});
    let config = cluster.sandbox.write("pod.kubeconfig", config.to_string());

    // The image has no certificate authorities of its own.
    let mut args = ["-i", "SSL_CERT_FILE=/dev/null"].map(String::from).to_vec();
    args.extend([built(NAME).display().to_string(), format!("--kubeconfig={config}")]);
    args.extend(container["args"].as_array().expect("a list").iter().map(|arg| text(arg).replace(&mount, &volume)));

    // The certificate is only for the Service's name, so the probe goes through kube-apiserver, which verifies it.
    let probe: (Client, _) = (cluster.admin.clone(), "/apis/apps.example.io/v1alpha1");
    let server = Process::new(&cluster.sandbox, program("env"), args, port, probe);
    server.spawn();
    server
}
