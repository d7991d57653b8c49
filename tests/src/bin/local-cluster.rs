//! `make run`: a local control plane with the server and the example definitions, until Ctrl-C.

use apps_tests::{Cluster, program, repository, yaml_documents};

fn main() -> anyhow::Result<()> {
    eprintln!("Starting etcd, kube-apiserver, kube-controller-manager and apps-apiserver...");
    let flags: Vec<String> = std::env::args().skip(1).collect();
    let cluster = Cluster::options().server_args(&flags.iter().map(String::as_str).collect::<Vec<_>>()).start();
    let mut definitions = Vec::new();
    for file in std::fs::read_dir(repository().join("examples/definitions"))? {
        definitions.extend(yaml_documents(&std::fs::read_to_string(file?.path())?));
    }
    cluster.define_all(&definitions);
    // The examples name this account, and a create warns when it is missing.
    cluster.apply_yaml("{apiVersion: v1, kind: ServiceAccount, metadata: {name: installer}}");

    // A path that stays the same from run to run, so that another terminal's KUBECONFIG stays right.
    let run = repository().join(".run");
    std::fs::create_dir_all(&run)?;
    std::fs::copy(&cluster.kubeconfig, run.join("kubeconfig"))?;
    let folder = |mut file: std::path::PathBuf| {
        file.pop();
        file.display().to_string()
    };
    println!(
        "\nReady. In another terminal:\n
  export KUBECONFIG=\"{kubeconfig}\" PATH=\"{tools}:{ours}:$PATH\"
  kubectl api-resources --api-group={group}
  kubectl explain cache.spec
  kubectl apply -f examples/cache.yaml
  kubectl get caches
  kubectl get helmreleases

Flux does not run here, so nothing is installed and applications stay pending.
Logs are in {logs}. Ctrl-C stops everything and discards the cluster.",
        kubeconfig = run.join("kubeconfig").display(),
        tools = folder(program("kubectl")),
        ours = folder(std::env::current_exe()?),
        group = cluster.group,
        logs = cluster.sandbox.folder().display(),
    );

    // Ctrl-C needs no handler: the sandbox cleans up however this process ends.
    let processes = [&cluster.etcd, &cluster.apiserver, &cluster.controller_manager, &*cluster.replicas[0]];
    loop {
        if let Some(process) = processes.iter().find(|process| !process.is_running()) {
            anyhow::bail!("a program of the cluster has exited. Its log ends:\n{}", process.log_tail());
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}
