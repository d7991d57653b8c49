//! `make run`: a local control plane with the server, Flux and the examples, until Ctrl-C.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use apps_tests::{Access, ChartRepository, Cluster, Process, examples, find_program, program, repository};

/// The port that the README and the example definitions name.
const REGISTRY_PORT: u16 = 5050;

const WITH_FLUX: &str = "Flux installs the charts. kwok stands in for the kubelet: pods get ready, but run nothing.";

fn main() -> Result<()> {
    let port = std::env::var("REGISTRY_PORT").map_or(Ok(REGISTRY_PORT), |port| port.parse());
    let port = port.ok().filter(|port| *port != 0).context("REGISTRY_PORT must be a port, from 1 to 65535")?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
        format!("the registry cannot have port {port}. Stop what has it, or choose another with REGISTRY_PORT")
    })?;

    let script = repository().join("hack/install-flux.sh");
    let has_flux = Command::new(&script).arg("--check").status()?.success();
    eprintln!("Starting the control plane and apps-apiserver...");
    let flags: Vec<String> = std::env::args().skip(1).collect();
    let options = Cluster::options().server_args(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    let mut cluster = if has_flux { options.flux() } else { options.reading_all_kinds() }.start();

    let registry =
        find_program("docker-registry").map(|_| ChartRepository::oci_at(&cluster.sandbox, Access::Public, port));
    registry.iter().for_each(examples::publish);
    let url = format!("oci://127.0.0.1:{port}/charts");
    cluster.define_all(&examples::definitions(&url));
    cluster.installer("default");
    announce(&cluster)?;
    match &registry {
        Some(_) => println!("The example charts are in {url}."),
        None => println!("No registry is installed, so the example charts cannot be had."),
    }

    let mut compiler = None;
    if has_flux {
        println!("{WITH_FLUX}");
    } else {
        println!("Flux is not installed yet. Applications stay pending until it joins.");
        // Go's own scratch files then go with the sandbox.
        compiler = Some(cluster.sandbox.user_command(script).env("GOTMPDIR", cluster.sandbox.folder()).spawn()?);
    }

    // Ctrl-C needs no handler: the sandbox cleans up however this process ends.
    loop {
        if let Some(status) = compiler.as_mut().map(Child::try_wait).transpose()?.flatten() {
            compiler = None;
            if status.success() {
                cluster.add_flux();
                println!("Flux has joined. {WITH_FLUX}");
            } else {
                println!(
                    "Flux cannot be installed, for the reason above. The API works, but applications stay pending."
                );
            }
        }
        let mut processes = cluster.processes().chain(registry.as_ref().and_then(ChartRepository::process));
        if let Some(log) = processes.find(|process| !process.is_running()).map(Process::log_tail) {
            bail!("a program of the cluster has exited. Its log ends:\n{log}");
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

fn announce(cluster: &Cluster) -> Result<()> {
    // A path that stays the same from run to run, so that another terminal's KUBECONFIG stays right.
    let run = repository().join(".run");
    std::fs::create_dir_all(&run)?;
    std::fs::copy(&cluster.kubeconfig, run.join("kubeconfig"))?;
    let folder = |mut file: PathBuf| {
        file.pop();
        file.display().to_string()
    };
    println!(
        "\nReady. In another terminal:\n
  export KUBECONFIG=\"{kubeconfig}\" PATH=\"{tools}:{ours}:$PATH\"
  kubectl api-resources --api-group={group}
  kubectl explain cache.spec
  kubectl apply -f examples/cache.yaml
  kubectl get caches,pods

Logs are in {logs}. Ctrl-C stops everything and discards the cluster.",
        kubeconfig = run.join("kubeconfig").display(),
        tools = folder(program("kubectl")),
        ours = folder(std::env::current_exe()?),
        group = cluster.group,
        logs = cluster.sandbox.folder().display(),
    );
    Ok(())
}
