//! A control plane with the server on it.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::control_plane::{self, certificate_user, https, kubeconfig};
use crate::{
    Client, Flux, Options, Pki, Process, Relay, Replica, Run, Sandbox, corpus, program, read_yaml, wait_for,
    wait_until, yaml_documents,
};

/// etcd, kube-apiserver, kube-controller-manager and replicas of the server, on loopback.
pub struct Cluster {
    /// The API group of applications.
    pub group: String,
    /// The API group of definitions.
    pub definitions_group: String,
    /// To kube-apiserver, as `admin` in `system:masters`.
    pub admin: Client,
    /// To kube-apiserver, with no credentials.
    pub anonymous: Client,
    /// The path of `admin`'s kubeconfig.
    pub kubeconfig: String,
    /// The certificate authorities.
    pub pki: Pki,
    /// The replicas of the server.
    pub replicas: Vec<Replica>,
    /// With several replicas, what spreads kube-apiserver's connections over those that listen.
    pub service: Option<Relay>,
    pub(crate) flux: Option<Flux>,
    /// kube-controller-manager.
    pub controller_manager: Process,
    /// kube-apiserver.
    pub apiserver: Process,
    /// etcd. Its port speaks plain HTTP.
    pub etcd: Process,
    /// The scratch folder, ports and process group.
    pub sandbox: Arc<Sandbox>,
}

impl Cluster {
    /// Starts a cluster with one replica.
    pub fn start() -> Self {
        Self::options().start()
    }

    /// The options for starting any other cluster.
    pub fn options() -> Options {
        Options::default()
    }

    pub(crate) fn start_with(options: &Options) -> Self {
        let (sandbox, pki) = (Arc::new(Sandbox::new()), Pki::generate());
        sandbox.write("serving-ca.crt", pki.serving_ca.pem());
        let etcd = control_plane::etcd(&sandbox, options);
        let apiserver = control_plane::apiserver(&sandbox, &pki, options, etcd.port);
        let controller_manager = control_plane::controller_manager(&sandbox, &pki, options, apiserver.port);
        etcd.start();
        apiserver.start();

        let anonymous = Client::new(&https(apiserver.port), &pki.serving_ca.pem(), None);
        let user = certificate_user(&sandbox, "admin", &pki.admin);
        let mut cluster = Self {
            group: options.group.clone(),
            definitions_group: options.definitions_group.clone(),
            admin: anonymous.with_identity(&pki.admin),
            anonymous,
            kubeconfig: kubeconfig(&sandbox, "admin", apiserver.port, &user, "default"),
            pki,
            replicas: Vec::new(),
            service: None,
            flux: None,
            controller_manager,
            apiserver,
            etcd,
            sandbox,
        };
        if options.flux {
            cluster.install_flux_crds(options);
        } else {
            let of_corpus = || corpus::configured().map(|corpus| corpus.join("data/flux/helmreleases.yaml"));
            let file = options.release_crd.clone().or_else(of_corpus);
            cluster.install_crd(&read_yaml(file.unwrap_or_else(|| "hack/helmrelease-crd.yaml".into())));
        }
        if options.replicas > 0 {
            cluster.install_server(options);
        }
        if options.flux {
            cluster.start_flux(options);
        } else {
            cluster.controller_manager.start();
        }
        cluster
    }

    /// Every program of the cluster.
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        let flux = self.flux.iter().flat_map(|flux| {
            [&flux.helm_controller, &flux.source_controller, &flux.node.kubelet, &flux.node.scheduler]
        });
        let replicas = self.replicas.iter().map(|replica| &**replica);
        [&self.etcd, &self.apiserver, &self.controller_manager].into_iter().chain(replicas).chain(flux)
    }

    /// Any program, with `admin`'s kubeconfig in `KUBECONFIG`.
    pub fn run(&self, program: &Path, args: &[&str]) -> Run {
        // Each run has a discovery cache of its own, as kinds come and go far faster than in real use.
        let cache = self.sandbox.folder().join(self.sandbox.unique("cache"));
        Run::new(self.sandbox.command(program))
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", cache)
            .args(args)
    }

    /// kubectl, as `admin`.
    pub fn kubectl(&self, args: &[&str]) -> Run {
        self.run(&program("kubectl"), args)
    }

    /// helm, as `admin`.
    pub fn helm(&self, args: &[&str]) -> Run {
        self.run(&program("helm"), args)
    }

    /// The path of any object, found by discovery. Waits until its kind is served.
    #[track_caller]
    pub fn path_of(&self, object: &Value) -> String {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let api_version = text("/apiVersion").expect("the object has an apiVersion");
        let base = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let resource = wait_for(&format!("{} in {base}", object["kind"]), || {
            let list = Some(self.admin.get(&base)).filter(|reply| reply.code == 200)?.json();
            let is_it = |entry: &&Value| entry["kind"] == object["kind"] && !entry["name"].to_string().contains('/');
            list["resources"].as_array()?.iter().find(is_it).cloned()
        });
        let scope = match resource["namespaced"].as_bool() {
            Some(true) => format!("/namespaces/{}", text("/metadata/namespace").unwrap_or("default")),
            _ => String::new(),
        };
        let plural = resource["name"].as_str().expect("a resource has a name");
        format!("{base}{scope}/{plural}/{}", text("/metadata/name").expect("the object has a name"))
    }

    /// Creates or updates any object as `admin`, by server-side apply, and returns it.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        self.admin.apply(&format!("{}?force=true", self.path_of(object)), "harness", object).ok()
    }

    /// Applies every document of a YAML stream.
    #[track_caller]
    pub fn apply_yaml(&self, text: &str) {
        for object in yaml_documents(text) {
            self.apply(&object);
        }
    }

    /// Applies a CRD, and waits until its first version is served.
    #[track_caller]
    pub fn install_crd(&self, crd: &Value) {
        self.apply(crd);
        let [group, version, plural] = ["/spec/group", "/spec/versions/0/name", "/spec/names/plural"]
            .map(|pointer| crd.pointer(pointer).and_then(Value::as_str).expect("the host accepted the CRD"));
        let path = format!("/apis/{group}/{version}/{plural}?limit=1");
        wait_until(&path, || self.admin.get(&path).code == 200);
    }

    /// Creates a namespace that no other test uses.
    pub fn namespace(&self) -> String {
        let name = self.sandbox.unique("test");
        self.admin.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).ok();
        name
    }

    /// Creates a service account and binds a ClusterRole to it, by a `RoleBinding` or a `ClusterRoleBinding`.
    pub(crate) fn account_with_role(&self, namespace: &str, name: &str, role: &str, binding_kind: &str) {
        self.apply(
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}),
        );
        self.apply(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": binding_kind,
            "metadata": {"name": name, "namespace": namespace},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }));
        let user = format!("system:serviceaccount:{namespace}:{name}");
        self.wait_allowed(&user, "create", namespace, "apps", "deployments");
    }

    /// A token of a service account, which must exist.
    pub fn token(&self, namespace: &str, account: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let issued = self.admin.post(&path, &json!({"spec": {"expirationSeconds": 30 * 24 * 3600}})).ok();
        issued["status"]["token"].as_str().expect("a token was issued").to_owned()
    }
}
