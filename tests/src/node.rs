//! A node whose kubelet is kwok, with kube-scheduler and the workload controllers. Its pods run nothing.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use crate::control_plane::component;
use crate::files::{entries, go_tool, read};
use crate::{Client, Cluster, Process, read_yaml, repository, wait_until};

/// Images that choose a pod's fate. What counts is the last word, anywhere in the image's name or tag.
///
/// With any other image a pod is ready at once, or has succeeded if it is not to be restarted always, as a Job's.
pub mod image {
    /// Waits in `ImagePullBackOff`.
    pub const UNPULLABLE: &str = "registry.example/unpullable";
    /// Exits with 1. It is in `CrashLoopBackOff` after 6 restarts, or with `restartPolicy: Never` its pod has failed.
    /// Either way a Job with `backoffLimit: 0` fails at once.
    pub const CRASHING: &str = "registry.example/crashing";
    /// Runs, and neither gets ready nor ends.
    pub const UNREADY: &str = "registry.example/unready";
    /// Works, but takes its whole grace period to terminate. A delete with `gracePeriodSeconds=0` ends it.
    pub const LINGERING: &str = "registry.example/lingering";
}

const NAME: &str = "kwok";

/// No node lifecycle controller: on a busy machine it would only evict pods.
const CONTROLLERS: &str = "deployment-controller,replicaset-controller,statefulset-controller,daemonset-controller,\
    job-controller,cronjob-controller,ttl-after-finished-controller,disruption-controller,endpoints-controller,\
    endpointslice-controller,persistentvolume-binder-controller,persistentvolume-protection-controller,\
    persistentvolumeclaim-protection-controller,ephemeral-volume-controller";

const DEFAULT_LOG: &str = "kwok stands in for the kubelet: this pod runs nothing";

/// The cluster's one node.
pub struct Node {
    /// kwok.
    pub kubelet: Process,
    /// kube-scheduler.
    pub scheduler: Process,
}

impl Node {
    pub(crate) fn start(cluster: &Cluster) -> Self {
        let Cluster { sandbox, pki, apiserver, controller_manager, admin, .. } = cluster;
        controller_manager.kill();
        controller_manager.edit_args(|args| args.push(format!("--controllers={CONTROLLERS}")));
        controller_manager.spawn();
        let scheduler = component(sandbox, pki, "kube-scheduler", apiserver.port, Vec::new());
        scheduler.spawn();

        entries(&go_tool("kwok", "crds")).iter().for_each(|file| cluster.install_crd(&read_yaml(file)));
        cluster.apply_yaml(&read(&go_tool("kwok", "storage-class.yaml")));
        let room = json!({"cpu": "100k", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "60000"});
        let labels =
            json!({"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        let node =
            json!({"metadata": {"name": NAME, "labels": labels}, "status": {"capacity": room, "allocatable": room}});
        admin.post("/api/v1/nodes", &node).ok();
        // Admission taints a new node as not ready, for the node lifecycle controller to undo.
        let path = format!("/api/v1/nodes/{NAME}");
        admin.merge_patch(&path, &json!({"spec": {"taints": null}})).ok();

        let kubelet = kubelet(cluster);
        kubelet.start();
        admin.wait_object(&path, "the node to run", |node| node["status"]["phase"] == "Running");
        scheduler.wait_ready();
        controller_manager.wait_ready();
        Self { kubelet, scheduler }
    }
}

fn kubelet(cluster: &Cluster) -> Process {
    let (sandbox, port) = (&cluster.sandbox, cluster.sandbox.port());
    let (cert, key) = cluster.pki.serving_ca.server(&[]).write(sandbox, NAME);
    let log = sandbox.write("pod-logs/default", log_records(DEFAULT_LOG));
    let logs = json!({
        "apiVersion": "kwok.x-k8s.io/v1alpha1",
        "kind": "ClusterLogs",
        "metadata": {"name": "default"},
        "spec": {"logs": [{"logsFile": log, "previousLogsFile": log}]},
    });
    let mut args = vec![
        format!("--kubeconfig={}", cluster.kubeconfig),
        "--manage-all-nodes".into(),
        "--node-lease-duration-seconds=0".into(),
        "--node-ip=127.0.0.1".into(),
        format!("--node-port={port}"),
        format!("--server-address=127.0.0.1:{port}"),
        format!("--tls-cert-file={cert}"),
        format!("--tls-private-key-file={key}"),
        // Endpoints refuse loopback addresses. These are reserved, and routed nowhere.
        "--cidr=240.0.0.1/16".into(),
        "--enable-crds=Logs".into(),
    ];
    let configs: [PathBuf; 4] = [
        go_tool("kwok", "node-initialize.yaml"),
        go_tool("kwok", "pv-delete.yaml"),
        repository().join("hack/kwok-stages.yaml"),
        sandbox.write("cluster-logs.yaml", logs.to_string()).into(),
    ];
    args.extend(configs.map(|file| format!("--config={}", file.display())));
    Process::new(sandbox, go_tool("kwok", "kwok"), args, port, (Client::plain(port), "/healthz"))
}

/// Lines as a container runtime writes them.
fn log_records(text: &str) -> String {
    let now = jiff::Timestamp::now();
    text.lines().map(|line| format!("{now:.9} stdout F {line}\n")).collect()
}

impl Cluster {
    /// Adds lines to a container's log, also for those who follow it. The first call for a pod empties its logs.
    pub fn append_log(&self, namespace: &str, pod: &str, container: &str, text: &str) {
        self.append_to_log_file(namespace, pod, &format!("{container}.log"), text);
    }

    /// As [`Self::append_log`], for what `kubectl logs --previous` shows.
    pub fn append_previous_log(&self, namespace: &str, pod: &str, container: &str, text: &str) {
        self.append_to_log_file(namespace, pod, &format!("{container}.previous"), text);
    }

    fn append_to_log_file(&self, namespace: &str, pod: &str, file: &str, text: &str) {
        let folder = format!("pod-logs/{namespace}_{pod}");
        if !self.sandbox.folder().join(&folder).exists() {
            self.make_log_files(namespace, pod, &folder);
        }
        let file = File::options().append(true).open(self.sandbox.folder().join(folder).join(file));
        file.expect("the pod has this container").write_all(log_records(text).as_bytes()).expect("the log is writable");
    }

    fn make_log_files(&self, namespace: &str, pod: &str, folder: &str) {
        let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}");
        let spec = &self.admin.wait_object(&path, "a node", |pod| pod["spec"]["nodeName"].is_string())["spec"];
        let containers = ["containers", "initContainers"].iter().filter_map(|key| spec[key].as_array()).flatten();
        let names: Vec<_> = containers.filter_map(|container| container["name"].as_str()).collect();
        let entry = |name: &&str| {
            let [log, previous] =
                ["log", "previous"].map(|end| self.sandbox.write(&format!("{folder}/{name}.{end}"), ""));
            json!({"containers": [name], "logsFile": log, "previousLogsFile": previous})
        };
        self.apply(&json!({
            "apiVersion": "kwok.x-k8s.io/v1alpha1",
            "kind": "Logs",
            "metadata": {"name": pod, "namespace": namespace},
            "spec": {"logs": names.iter().map(entry).collect::<Vec<_>>()},
        }));
        let log = format!("{path}/log?container={}", names[0]);
        wait_until("kwok to serve the pod's own log", || self.admin.get(&log).body.is_empty());
    }
}
