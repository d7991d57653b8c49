//! What an operator relies on: start and shutdown, reloads, limits, a failing host, metrics and logs.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod fairness;
mod host;
mod http2;
mod lifecycle;
mod limits;
mod memory;
mod reloads;
mod silence;
mod telemetry;

use std::sync::{LazyLock, Mutex, MutexGuard};

use apps_tests::{Cluster, Kind, Replica, definition};
use serde_json::json;

/// The resident code of a release build. A debug build has about three times as much, which no installation pays for.
const RELEASE_CODE_MEBIBYTES: u64 = 16;

/// A cluster with one replica and one kind.
struct Site {
    cluster: Cluster,
    kind: Kind,
}

/// For tests that leave the replica and the host alone.
static SHARED: LazyLock<Site> = LazyLock::new(Site::start);

/// For tests that restart or break something. Each puts it right again.
fn exclusive() -> MutexGuard<'static, Site> {
    static SITE: LazyLock<Mutex<Site>> = LazyLock::new(|| Mutex::new(Site::start()));
    SITE.lock().unwrap_or_else(|failed| {
        let mut site = failed.into_inner();
        *site = Site::start();
        SITE.clear_poison();
        site
    })
}

impl Site {
    fn start() -> Self {
        let cluster = Cluster::options().relayed().start();
        let port = json!({"type": "object", "properties": {"tls": {"type": "object", "default": {}}}});
        let schema = json!({"properties": {"size": {"type": "integer"}, "ports": {"type": "array", "items": port}}});
        Self { kind: cluster.define(&definition("Cache", &schema)), cluster }
    }

    fn replica(&self) -> &Replica {
        &self.cluster.replicas[0]
    }

    /// Creates an object in a namespace of its own, and returns the paths of the collection and the object.
    fn object(&self) -> (String, String) {
        let namespace = self.cluster.namespace();
        let collection = self.kind.collection(&namespace);
        self.replica().admin.post(&collection, &self.kind.object("one", json!({"size": 1}))).expect(201);
        (collection, self.kind.path(&namespace, "one"))
    }

    /// Restarts the replica with one more flag, which its next start no longer has.
    fn restart_with(&self, flag: &str) {
        self.replica().edit_args(|args| args.push(flag.into()));
        self.replica().restart();
        self.replica().edit_args(|args| drop(args.pop()));
    }

    /// The value of a series, written as in the exposition.
    fn metric(&self, series: &str) -> f64 {
        let text = self.replica().admin.get("/metrics").text();
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in:\n{text}")).parse().unwrap()
    }

    /// Asserts that the replica has never had 256 MiB resident. Only Linux keeps that figure.
    fn assert_memory_is_bounded(&self) {
        #[cfg(target_os = "linux")]
        {
            let status = std::fs::read_to_string(format!("/proc/{}/status", self.replica().pid())).unwrap();
            let of = |name| {
                let kibibytes = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB")).unwrap();
                kibibytes.trim().parse::<u64>().unwrap() >> 10
            };
            let mebibytes = of("VmHWM:") - of("RssFile:").saturating_sub(RELEASE_CODE_MEBIBYTES);
            println!("peak resident memory: {mebibytes} MiB");
            assert!(mebibytes < 256, "the server took {mebibytes} MiB");
        }
    }
}
