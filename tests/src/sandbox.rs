//! A scratch folder, ports and a process group that go away with this process, however it ends.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Holds the files, ports and processes of one cluster.
///
/// Statics are never dropped and SIGKILL runs no destructor, so two shells do the cleaning. The reaper leads the
/// process group, and kills it when its pipe from this process closes. The sweeper then removes the folder.
pub struct Sandbox {
    folder: PathBuf,
    reaper: Child,
    sweeper: Child,
    reservations: Mutex<Vec<UdpSocket>>,
    serial: AtomicUsize,
}

impl Sandbox {
    /// An empty sandbox.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("apps-cluster-").tempdir().expect("a scratch folder").keep();
        let mut sweep = r#"read -r _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }"#;
        if std::env::var_os("KEEP_CLUSTER").is_some() {
            eprintln!("keeping {}", folder.display());
            sweep = "read -r _";
        }
        let shell = |script: &str, stdin: Stdio, stdout: Stdio| {
            let mut command = Command::new("sh");
            command.args(["-c", script]).arg(&folder).process_group(0);
            command.stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn().expect("sh starts")
        };
        // A group with a stopped member is sent SIGHUP when its parent dies.
        let mut reaper = shell("trap '' HUP; read -r _; kill -KILL 0", Stdio::piped(), Stdio::piped());
        let sweeper = shell(sweep, reaper.stdout.take().expect("it is piped").into(), Stdio::null());
        Self { folder, reaper, sweeper, reservations: Mutex::default(), serial: AtomicUsize::new(1) }
    }

    /// The scratch folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Writes a file in the scratch folder, atomically, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let (path, draft) = (self.folder.join(name), self.folder.join(self.unique(".draft")));
        std::fs::create_dir_all(path.parent().expect("it is inside the folder"))
            .and_then(|()| std::fs::write(&draft, contents))
            .and_then(|()| std::fs::rename(&draft, &path))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path.display().to_string()
    }

    /// `<prefix>-<n>`, with a number that this sandbox has not given before.
    pub fn unique(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.serial.fetch_add(1, Ordering::Relaxed))
    }

    /// A free loopback port that stays ours while its program is down.
    ///
    /// It is below the range of outgoing connections. Holding the UDP port of the same number keeps other
    /// sandboxes, in any process, from choosing it.
    pub fn port(&self) -> u16 {
        loop {
            let address = (Ipv4Addr::LOCALHOST, fastrand::u16(12_000..32_000));
            if let Ok(reservation) = UdpSocket::bind(address)
                && TcpListener::bind(address).is_ok()
            {
                self.reservations.lock().expect("no holder panics").push(reservation);
                return address.1;
            }
        }
    }

    /// A command whose process dies with the sandbox, in the user's own environment.
    pub fn user_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.reaper.id().cast_signed()).stdin(Stdio::null());
        command
    }

    /// A command whose process dies with the sandbox. Its home is the scratch folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.user_command(program);
        command.env("HOME", &self.folder);
        for inherited in ["KUBECONFIG", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "KUBERNETES_SERVICE_HOST"]
        {
            command.env_remove(inherited);
        }
        command
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the reaper's pipe first.
        let _ = self.reaper.wait();
        let _ = self.sweeper.wait();
    }
}
