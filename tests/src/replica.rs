//! Installing the server on a control plane, and its replicas.

use std::ops::Deref;

use serde_json::json;

use crate::control_plane::{https, kubeconfig, serving_args};
use crate::files::{entries, read};
use crate::options::DEFINITIONS_GROUP;
use crate::{Client, Cluster, Options, Process, Relay, built, repository, wait_until, yaml_documents};

/// The namespace of the server's account and Service.
pub const NAMESPACE: &str = "apps-system";
/// The name of the server's account and Service.
pub const NAME: &str = "apps-apiserver";

const CHART: &str = "charts/apps-apiserver";

/// One `apps-apiserver`. It derefs to its [`Process`].
///
/// Replica `n` has its serving certificate in `replica-<n>.crt` and `.key` in the sandbox, and all read their
/// token from `server.token`.
pub struct Replica {
    /// Straight to this replica, with no credentials.
    pub anonymous: Client,
    /// Straight to this replica, with the front proxy's certificate. It names no user yet.
    pub front_proxy: Client,
    /// Straight to this replica, as kube-apiserver forwards an administrator's request.
    pub admin: Client,
    process: Process,
    link: Option<Relay>,
}

impl Replica {
    /// Its connection to kube-apiserver, on a cluster started with [`Options::relayed`].
    pub fn link(&self) -> &Relay {
        self.link.as_ref().expect("the cluster was started with Options::relayed")
    }

    fn spawn(cluster: &Cluster, options: &Options, index: usize, token_file: &str) -> Self {
        let Cluster { sandbox, pki, apiserver, .. } = cluster;
        let (name, port) = (format!("replica-{index}"), sandbox.port());
        let link = options.relayed.then(|| Relay::start(sandbox.port(), vec![apiserver.port]));
        let host_port = link.as_ref().map_or(apiserver.port, |link| link.port);
        let config = kubeconfig(sandbox, &name, host_port, &json!({"tokenFile": token_file}), NAMESPACE);

        let identity = pki.serving_ca.server(&[&format!("{NAME}.{NAMESPACE}.svc")]);
        let mut args = serving_args(sandbox, &name, &identity, port);
        args.push(format!("--kubeconfig={config}"));
        args.extend(options.server_args.clone());

        let anonymous = Client::new(&https(port), &pki.serving_ca.pem(), None);
        let front_proxy = anonymous.with_identity(&pki.front_proxy);
        let admin = front_proxy.with_remote_user("admin", &["system:masters", "system:authenticated"]);
        let process = Process::new(sandbox, built(NAME), args, port, (anonymous.clone(), "/readyz"));
        process.spawn();
        Self { anonymous, front_proxy, admin, process, link }
    }
}

impl Deref for Replica {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Cluster {
    /// Installs the chart's CRD and RBAC, starts the replicas and registers them.
    pub(crate) fn install_server(&mut self, options: &Options) {
        for file in entries(&repository().join(CHART).join("crds")) {
            for mut crd in yaml_documents(&read(&file).replace(DEFINITIONS_GROUP, &self.definitions_group)) {
                (options.edit_definition_crd)(&mut crd);
                self.install_crd(&crd);
            }
        }
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}));
        self.apply_template(options, "rbac.yaml");
        self.apply_template(options, "flowcontrol.yaml");
        let account = format!("system:serviceaccount:{NAMESPACE}:{NAME}");
        self.wait_allowed(&account, "watch", "", "helm.toolkit.fluxcd.io", "helmreleases");
        let authentication = ("", "configmaps", "extension-apiserver-authentication");
        wait_until("the binding in kube-system", || self.is_allowed(&account, "watch", "kube-system", authentication));

        let token_file = self.sandbox.write("server.token", self.token(NAMESPACE, NAME));
        self.replicas = (0..options.replicas).map(|index| Replica::spawn(self, options, index, &token_file)).collect();
        self.replicas.iter().for_each(|replica| replica.wait_ready());

        let ports: Vec<_> = self.replicas.iter().map(|replica| replica.port).collect();
        self.service = (ports.len() > 1).then(|| Relay::start(self.sandbox.port(), ports.clone()));
        self.register(self.service.as_ref().map_or(ports[0], |service| service.port));
    }

    /// Renders one template of the server's chart, and applies it.
    pub(crate) fn apply_template(&self, options: &Options, template: &str) {
        let render =
            self.helm(&["template", NAME, "--namespace", NAMESPACE]).args(&[repository().join(CHART)]).args(&[
                format!("--show-only=templates/{template}"),
                "--set=releases.useFluxRights=true".into(),
                format!("--set=group={},definitionsGroup={}", self.group, self.definitions_group),
            ]);
        let render = options.chart_values.iter().fold(render, |render, value| render.args(&["--set-json", value]));
        self.apply_yaml(&render.ok());
    }

    /// Points the APIService at a loopback port, since no ClusterIP is reachable.
    fn register(&self, port: u16) {
        self.apply(&json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": NAME, "namespace": NAMESPACE},
            "spec": {"type": "ExternalName", "externalName": "localhost"},
        }));
        self.apply(&json!({
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": format!("v1alpha1.{}", self.group)},
            "spec": {
                "group": self.group,
                "version": "v1alpha1",
                "groupPriorityMinimum": 1000,
                "versionPriority": 15,
                "service": {"name": NAME, "namespace": NAMESPACE, "port": port},
                "caBundle": base64(&self.pki.serving_ca.pem()),
            },
        }));
        self.wait_available();
    }

    /// Installs the chart's admission policies, which a cluster with Flux has from the start.
    pub fn guard(&self) {
        self.apply_template(&Options::default(), "guard.yaml");
    }

    /// Waits until a running replica holds the Lease, and returns it.
    pub fn leader(&self) -> &Replica {
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/{}", self.group);
        crate::wait_for("a leader", || {
            let lease = self.admin.request("GET", &path).try_send().ok()?.json();
            let holder = lease["spec"]["holderIdentity"].as_str()?;
            self.replicas.iter().find(|replica| holder.ends_with(&format!("_{}", replica.port)) && replica.is_running())
        })
    }

    /// Waits until kube-apiserver forwards requests for the group.
    pub fn wait_available(&self) {
        let path = format!("/apis/{}/v1alpha1", self.group);
        wait_until("the APIService to be available", || self.admin.get(&path).code == 200);
    }
}

pub(crate) fn base64(text: &str) -> String {
    use base64::Engine;
    base64::engine::general_purpose::STANDARD.encode(text)
}
