//! What makes a cluster busy: Flux's status on each release, and writes that never end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use apps_tests::Kind;
use serde_json::{Value, json};

use crate::rig::{Rig, in_parallel, succeed};

impl Rig {
    /// Gives each release the status that Flux would, and each native object the status that ours then shows.
    pub fn install_all(&self) {
        let report = |path: String, status: &Value| succeed(&self.write_status(&path, status));
        in_parallel(8, self.objects, |index| {
            report(self.release(index), &installed(&self.namespace, &format!("postgres-db-{index}")))
        });
        let shown = self.admin().wait_condition(&self.sides[1].path(&self.namespace, "db-0"), "Ready", "True");
        in_parallel(8, self.objects, |index| report(self.twin(index), &shown["status"]));
    }

    /// Runs `work` beside 50 writes a second to a ConfigMap, and 5 to the status of random objects on each side.
    pub fn while_busy(&self, work: impl FnOnce()) {
        let noise = || {
            let path = format!("/api/v1/namespaces/{}/configmaps/noise", self.namespace);
            let data = json!({"tick": fastrand::u64(..).to_string()});
            let noise = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "noise"}, "data": data});
            succeed(&self.admin().apply(&path, "noise", &noise));
        };
        let reconcile = || {
            let (index, status) =
                (fastrand::usize(..self.objects), json!({"lastHandledReconcileAt": jiff::Timestamp::now()}));
            [self.release(index), self.twin(index)].iter().for_each(|path| succeed(&self.write_status(path, &status)));
        };
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| repeat(50, &done, noise));
            scope.spawn(|| repeat(5, &done, reconcile));
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            done.store(true, Ordering::Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }

    fn release(&self, index: usize) -> String {
        Kind::releases().path(&self.namespace, &format!("postgres-db-{index}"))
    }

    fn twin(&self, index: usize) -> String {
        self.sides[0].path(&self.namespace, &format!("db-{index}"))
    }

    fn write_status(&self, path: &str, status: &Value) -> apps_tests::Reply {
        self.admin().merge_patch(&format!("{path}/status?fieldManager=helm-controller"), &json!({"status": status}))
    }
}

fn repeat(per_second: u32, done: &AtomicBool, write: impl Fn()) {
    let started = Instant::now();
    for tick in (1..u32::MAX).take_while(|_| !done.load(Ordering::Relaxed)) {
        write();
        std::thread::sleep((Duration::from_secs(tick.into()) / per_second).saturating_sub(started.elapsed()));
    }
}

/// After an install and one upgrade. It has no inventory, or the leader would keep looking for workloads that are not there.
pub fn installed(namespace: &str, name: &str) -> Value {
    let (time, digest) = ("2020-01-01T00:00:00Z", format!("sha256:{:064x}", fastrand::u128(..)));
    let message = format!("Helm upgrade succeeded for release {namespace}/{name}.v2 with chart postgres@1.0.0");
    let condition = |kind| {
        json!({
            "type": kind, "status": "True", "reason": "UpgradeSucceeded", "message": message,
            "lastTransitionTime": time, "observedGeneration": 1,
        })
    };
    let revision = |(version, status)| {
        json!({
            "name": name, "namespace": namespace, "version": version, "status": status,
            "chartName": "postgres", "chartVersion": "1.0.0", "appVersion": "17.0",
            "digest": digest, "configDigest": digest, "firstDeployed": time, "lastDeployed": time,
        })
    };
    json!({
        "conditions": (["Ready", "Released"].map(condition)),
        "history": ([(2, "deployed"), (1, "superseded")].map(revision)),
        "observedGeneration": 1,
        "storageNamespace": namespace,
        "lastAttemptedGeneration": 1,
        "lastAttemptedRevision": "1.0.0",
        "lastAttemptedConfigDigest": digest,
        "lastAttemptedReleaseAction": "upgrade",
    })
}
