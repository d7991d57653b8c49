//! The command lines of etcd, kube-apiserver, kube-controller-manager and kube-scheduler.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::pki::new_key;
use crate::{Client, Identity, Options, Pki, Process, Sandbox, program};

/// The controllers that deal with an aggregated API. The others would only cost time.
const CONTROLLERS: &str = "garbage-collector-controller,namespace-controller,resourcequota-controller,\
    serviceaccount-controller,clusterrole-aggregation-controller,validatingadmissionpolicy-status-controller";

pub(crate) fn https(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// Writes a kubeconfig beside the sandbox's `serving-ca.crt`, and returns its path.
pub(crate) fn kubeconfig(sandbox: &Sandbox, name: &str, port: u16, user: &Value, namespace: &str) -> String {
    let ca = sandbox.folder().join("serving-ca.crt");
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": {"server": https(port), "certificate-authority": ca}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": name, "namespace": namespace}}],
    });
    sandbox.write(&format!("{name}.kubeconfig"), config.to_string())
}

/// The `user` of a kubeconfig, for a client certificate.
pub(crate) fn certificate_user(sandbox: &Sandbox, name: &str, identity: &Identity) -> Value {
    let (cert, key) = identity.write(sandbox, name);
    json!({"client-certificate": cert, "client-key": key})
}

/// The flags by which Kubernetes' servers, and ours, are told where to listen.
pub(crate) fn serving_args(sandbox: &Sandbox, name: &str, identity: &Identity, port: u16) -> Vec<String> {
    let (cert, key) = identity.write(sandbox, name);
    vec![
        "--bind-address=127.0.0.1".into(),
        format!("--secure-port={port}"),
        format!("--tls-cert-file={cert}"),
        format!("--tls-private-key-file={key}"),
    ]
}

pub(crate) fn etcd(sandbox: &Arc<Sandbox>, options: &Options) -> Process {
    let port = sandbox.port();
    let (url, peer) = (format!("http://127.0.0.1:{port}"), format!("http://127.0.0.1:{}", sandbox.port()));
    let mut args = vec![
        format!("--data-dir={}", sandbox.folder().join("etcd").display()),
        format!("--listen-client-urls={url}"),
        format!("--advertise-client-urls={url}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
        // A single member waits out one election at every start.
        "--heartbeat-interval=20".into(),
        "--election-timeout=200".into(),
        // As kubeadm sets it. Watch bookmarks depend on it.
        "--experimental-watch-progress-notify-interval=5s".into(),
        "--unsafe-no-fsync".into(),
        "--log-level=warn".into(),
    ];
    args.extend(options.etcd_args.clone());
    Process::new(sandbox, program("etcd"), args, port, (Client::plain(port), "/health"))
}

pub(crate) fn apiserver(sandbox: &Arc<Sandbox>, pki: &Pki, options: &Options, etcd_port: u16) -> Process {
    let port = sandbox.port();
    let signing_key = new_key();
    let (proxy_cert, proxy_key) = pki.front_proxy.write(sandbox, "front-proxy");
    let mut args = serving_args(sandbox, "kube-apiserver", &pki.serving_ca.server(&[]), port);
    args.extend([
        format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        "--advertise-address=127.0.0.1".into(),
        "--endpoint-reconciler-type=none".into(),
        // A webhook or an APIService that names a Service must not dial off this machine.
        "--service-cluster-ip-range=127.96.0.0/16".into(),
        "--kubelet-preferred-address-types=InternalIP".into(),
        "--authorization-mode=RBAC".into(),
        format!("--client-ca-file={}", sandbox.write("client-ca.crt", pki.client_ca.pem())),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        format!("--service-account-key-file={}", sandbox.write("accounts.pub", signing_key.public_key_pem())),
        format!("--service-account-signing-key-file={}", sandbox.write("accounts.key", signing_key.serialize_pem())),
        format!("--requestheader-client-ca-file={}", sandbox.write("front-proxy-ca.crt", pki.front_proxy_ca.pem())),
        format!("--requestheader-allowed-names={}", Pki::FRONT_PROXY_NAME),
        "--requestheader-username-headers=X-Remote-User".into(),
        "--requestheader-group-headers=X-Remote-Group".into(),
        "--requestheader-extra-headers-prefix=X-Remote-Extra-".into(),
        format!("--proxy-client-cert-file={proxy_cert}"),
        format!("--proxy-client-key-file={proxy_key}"),
    ]);
    args.extend(options.apiserver_args.clone());
    let admin = Client::new(&https(port), &pki.serving_ca.pem(), Some(&pki.admin));
    Process::new(sandbox, program("kube-apiserver"), args, port, (admin, "/readyz"))
}

pub(crate) fn controller_manager(sandbox: &Arc<Sandbox>, pki: &Pki, options: &Options, host_port: u16) -> Process {
    let mut args = vec![format!("--controllers={CONTROLLERS}"), "--use-service-account-credentials".into()];
    args.extend(options.controller_manager_args.clone());
    component(sandbox, pki, "kube-controller-manager", host_port, args)
}

/// kube-controller-manager or kube-scheduler, as the user that Kubernetes' own roles are bound to.
pub(crate) fn component(sandbox: &Arc<Sandbox>, pki: &Pki, name: &str, host_port: u16, more: Vec<String>) -> Process {
    let port = sandbox.port();
    let user =
        certificate_user(sandbox, &format!("{name}-user"), &pki.client_ca.client(&format!("system:{name}"), None));
    let mut args = serving_args(sandbox, name, &pki.serving_ca.server(&[]), port);
    args.extend([
        format!("--kubeconfig={}", kubeconfig(sandbox, name, host_port, &user, "default")),
        "--leader-elect=false".into(),
        "--kube-api-qps=200".into(),
        "--kube-api-burst=400".into(),
    ]);
    args.extend(more);
    let anonymous = Client::new(&https(port), &pki.serving_ca.pem(), None);
    Process::new(sandbox, program(name), args, port, (anonymous, "/healthz"))
}
