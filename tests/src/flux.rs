//! Flux's helm-controller and source-controller, as plain processes.

use serde_json::json;

use crate::control_plane::kubeconfig;
use crate::files::{entries, go_tool};
use crate::{Client, Cluster, Node, Options, Process, read_yaml};

/// The service account that [`Cluster::installer`] makes.
pub const INSTALLER: &str = "installer";

const NAMESPACE: &str = "flux-system";

/// What installs charts and runs their pods.
pub struct Flux {
    /// helm-controller, as `flux-system/helm-controller`, which is a `cluster-admin`.
    pub helm_controller: Process,
    /// source-controller, likewise.
    pub source_controller: Process,
    /// Where pods go.
    pub node: Node,
}

impl Cluster {
    /// Flux, on a cluster started with [`Options::flux`].
    pub fn flux(&self) -> &Flux {
        self.flux.as_ref().expect("the cluster was started with Options::flux")
    }

    /// Adds Flux to a cluster that runs without it.
    pub fn add_flux(&mut self) {
        let options = Options::default();
        self.install_flux_crds(&options);
        self.start_flux(&options);
    }

    /// Makes the account [`INSTALLER`], with the role `admin` in this namespace.
    pub fn installer(&self, namespace: &str) {
        self.account_with_role(namespace, INSTALLER, "admin", "RoleBinding");
    }

    pub(crate) fn install_flux_crds(&self, options: &Options) {
        let releases =
            options.release_crd.clone().map_or_else(|| entries(&go_tool("helm-controller", "crds")), |it| vec![it]);
        for file in releases.into_iter().chain(entries(&go_tool("source-controller", "crds"))) {
            self.install_crd(&read_yaml(file));
        }
    }

    pub(crate) fn start_flux(&mut self, options: &Options) {
        if options.replicas > 0 && !options.chart_values.iter().any(|value| value == "guard.enabled=false") {
            self.apply_template(options, "guard.yaml");
        }
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}));
        let (artifacts, address) =
            (self.sandbox.folder().join("artifacts"), format!("127.0.0.1:{}", self.sandbox.port()));
        std::fs::create_dir(&artifacts).expect("the sandbox is writable");
        let mut source_args = vec![
            format!("--storage-path={}", artifacts.display()),
            format!("--storage-addr={address}"),
            format!("--storage-adv-addr={address}"),
        ];
        source_args.extend(options.source_controller_args.clone());
        let source_controller = self.spawn_controller("source-controller", source_args);
        let helm_controller = self.spawn_controller("helm-controller", options.helm_controller_args.clone());
        let node = Node::start(self);
        source_controller.wait_ready();
        helm_controller.wait_ready();
        self.flux = Some(Flux { helm_controller, source_controller, node });
    }

    fn spawn_controller(&self, name: &str, more: Vec<String>) -> Process {
        self.account_with_role(NAMESPACE, name, "cluster-admin", "ClusterRoleBinding");
        let user = json!({"token": self.token(NAMESPACE, name)});
        let port = self.sandbox.port();
        let mut args = vec![
            format!("--health-addr=127.0.0.1:{port}"),
            format!("--metrics-addr=127.0.0.1:{}", self.sandbox.port()),
        ];
        args.extend(more);
        let process = Process::new(&self.sandbox, go_tool(name, name), args, port, (Client::plain(port), "/readyz"))
            .with_env("KUBECONFIG", kubeconfig(&self.sandbox, name, self.apiserver.port, &user, NAMESPACE))
            .with_env("RUNTIME_NAMESPACE", NAMESPACE.into())
            .with_env("TMPDIR", self.sandbox.folder().display().to_string());
        process.spawn();
        process
    }
}
