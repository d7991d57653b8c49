//! `helm install`, and then by hand what a kubelet and kube-proxy would do.

use std::sync::LazyLock;

use apps_tests::{Cluster, Kind, NAME, NAMESPACE, Process, Run, definition, repository};
use serde_json::{Value, json};

use crate::image::pod;

pub const API_SERVICE: &str = "/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.apps.example.io";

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
        Self::with(|cluster, values| drop(helm(cluster, "install", &["--create-namespace", values]).ok()))
    }

    /// `install` gets the flag with the chart's values.
    pub fn with(install: impl FnOnce(&Cluster, &str)) -> Self {
        let cluster = Cluster::options().replicas(0).start();
        let values = format!(
            "--set=port={},releases.serviceAccount=installer,rbac.aggregateToDefaultRoles=true,rbac.readAllKinds=false,\
             guard.exemptUsers={{exempt}},guard.exemptGroups={{exempted}},extraArgs={{--bind-address=127.0.0.1}}",
            cluster.sandbox.port()
        );
        install(&cluster, &values);

        let server = pod(&cluster);
        server.spawn();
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
