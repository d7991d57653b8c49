//! What can differ between clusters.

use std::path::PathBuf;

use serde_json::Value;

use crate::Cluster;

/// How to start a [`Cluster`]. The default has one replica, with no flags but the five that the server needs.
#[must_use]
pub struct Options {
    pub(crate) replicas: usize,
    pub(crate) group: String,
    pub(crate) definitions_group: String,
    pub(crate) etcd_args: Vec<String>,
    pub(crate) apiserver_args: Vec<String>,
    pub(crate) controller_manager_args: Vec<String>,
    pub(crate) server_args: Vec<String>,
    pub(crate) chart_values: Vec<String>,
    pub(crate) relayed: bool,
    pub(crate) flux: bool,
    pub(crate) helm_controller_args: Vec<String>,
    pub(crate) source_controller_args: Vec<String>,
    pub(crate) release_crd: Option<PathBuf>,
    pub(crate) edit_definition_crd: fn(&mut Value),
}

pub(crate) const GROUP: &str = "apps.example.io";
pub(crate) const DEFINITIONS_GROUP: &str = "example.io";

impl Default for Options {
    fn default() -> Self {
        Self {
            replicas: 1,
            group: GROUP.into(),
            definitions_group: DEFINITIONS_GROUP.into(),
            etcd_args: Vec::new(),
            apiserver_args: Vec::new(),
            controller_manager_args: Vec::new(),
            server_args: Vec::new(),
            // So that every suite without workloads also shows that the narrow role is enough.
            chart_values: strings(&["rbac.readAllKinds=false"]),
            relayed: false,
            flux: false,
            helm_controller_args: Vec::new(),
            source_controller_args: Vec::new(),
            release_crd: None,
            edit_definition_crd: |_| (),
        }
    }
}

pub(crate) fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

impl Options {
    /// How many replicas run. With none, nothing of ours is installed but the HelmRelease CRD.
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas, ..self }
    }

    /// The API groups of applications and of definitions.
    pub fn groups(self, group: &str, definitions_group: &str) -> Self {
        let mut options = Self { group: group.into(), definitions_group: definitions_group.into(), ..self };
        options.server_args.extend([format!("--group={group}"), format!("--definitions-group={definitions_group}")]);
        options
    }

    /// More flags for etcd. `--unsafe-no-fsync=false` makes it write as it does in production.
    pub fn etcd_args(mut self, args: &[&str]) -> Self {
        self.etcd_args.extend(strings(args));
        self
    }

    /// More flags for kube-apiserver.
    pub fn apiserver_args(mut self, args: &[&str]) -> Self {
        self.apiserver_args.extend(strings(args));
        self
    }

    /// More flags for kube-controller-manager.
    pub fn controller_manager_args(mut self, args: &[&str]) -> Self {
        self.controller_manager_args.extend(strings(args));
        self
    }

    /// More flags for each replica.
    pub fn server_args(mut self, args: &[&str]) -> Self {
        self.server_args.extend(strings(args));
        self
    }

    /// Values for rendering the chart's RBAC, each as `path=JSON`.
    pub fn chart_values(mut self, values: &[&str]) -> Self {
        self.chart_values.extend(strings(values));
        self
    }

    /// Each replica reaches kube-apiserver through a relay of its own, which a test can cut.
    pub fn relayed(self) -> Self {
        Self { relayed: true, ..self }
    }

    /// Runs [`crate::Flux`] and a [`crate::Node`], so that charts install, and installs the chart's guard.
    pub fn flux(self) -> Self {
        Self { flux: true, ..self.reading_all_kinds() }
    }

    /// Lets the server read every kind, as the chart does by default.
    pub fn reading_all_kinds(self) -> Self {
        self.chart_values(&["rbac.readAllKinds=true"])
    }

    /// As [`Self::flux`], with more flags for helm-controller.
    pub fn helm_controller_args(mut self, args: &[&str]) -> Self {
        self.helm_controller_args.extend(strings(args));
        self.flux()
    }

    /// As [`Self::flux`], with more flags for source-controller.
    pub fn source_controller_args(mut self, args: &[&str]) -> Self {
        self.source_controller_args.extend(strings(args));
        self.flux()
    }

    /// Takes the HelmRelease CRD from this file, with or without Flux.
    pub fn release_crd(self, file: impl Into<PathBuf>) -> Self {
        Self { release_crd: Some(file.into()), ..self }
    }

    /// Changes the ApplicationDefinition CRD before it is installed, for instance to take its status away.
    pub fn edit_definition_crd(self, edit: fn(&mut Value)) -> Self {
        Self { edit_definition_crd: edit, ..self }
    }

    /// Starts the cluster, and returns when the group is served through kube-apiserver.
    pub fn start(self) -> Cluster {
        Cluster::start_with(&self)
    }
}
