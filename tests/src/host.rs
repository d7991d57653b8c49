//! What an older Kubernetes cannot be compared on.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::program;

static MINOR: LazyLock<u32> = LazyLock::new(|| {
    let output = Command::new(program("kube-apiserver")).arg("--version").output().expect("kube-apiserver runs");
    let version = String::from_utf8_lossy(&output.stdout);
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).expect("kube-apiserver prints its version")
});

/// Whether the control plane is older than Kubernetes 1.`minor`. If so, prints once what the caller leaves out.
///
/// The server follows 1.34 on any host, and a native twin follows its own version.
pub fn host_before(minor: u32, not_compared: &str) -> bool {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let older = *MINOR < minor;
    if older && PRINTED.lock().expect("no holder panics").insert(not_compared.to_owned()) {
        // Unlike `eprintln!`, this shows when the test passes.
        let line = format!("not compared on Kubernetes 1.{}: {not_compared}\n", *MINOR);
        std::io::stderr().write_all(line.as_bytes()).expect("stderr is open");
    }
    older
}
