//! What makes a cluster busy: Flux's status on each release, their workloads, and writes that never end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use apps_tests::Kind;
use serde_json::{Value, json};

use crate::rig::{Rig, in_parallel, succeed};

pub const WORKLOADS: [(&str, &str, &str); 3] =
    [("apps", "Deployment", "deployments"), ("", "Service", "services"), ("", "ConfigMap", "configmaps")];
/// How many releases are installed before the server has to catch up.
const BATCH: usize = 1000;

impl Rig {
    /// Writes what Flux would for `db-0` and on, which would take it too long, and waits until they are `Ready`.
    pub fn install(&self, namespace: &str, count: usize) {
        let objects = |index| self.sides[1].path(namespace, &format!("db-{index}"));
        for start in (0..count).step_by(BATCH) {
            let length = BATCH.min(count - start);
            in_parallel(8, length, |offset| {
                let name = format!("postgres-db-{}", start + offset);
                WORKLOADS.iter().for_each(|kind| self.create_workload(namespace, &name, *kind));
                succeed(&self.write_status(&Kind::releases().path(namespace, &name), &installed(namespace, &name)));
            });
            (start..start + length)
                .for_each(|index| drop(self.admin().wait_condition(&objects(index), "Ready", "True")));
        }
    }

    /// One that is healthy with no controller.
    pub fn create_workload(&self, namespace: &str, name: &str, (group, kind, plural): (&str, &str, &str)) {
        let labels = json!({"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": namespace});
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "db"}]}});
        let spec = match kind {
            "Deployment" => json!({"paused": true, "selector": {"matchLabels": labels}, "template": template}),
            "Service" => json!({"clusterIP": "None"}),
            _ => Value::Null,
        };
        let api = if group.is_empty() { "api/v1".to_owned() } else { format!("apis/{group}/v1") };
        let object = json!({"metadata": {"name": name, "labels": labels}, "spec": spec});
        succeed(&self.admin().post(&format!("/{api}/namespaces/{namespace}/{plural}"), &object));
    }

    /// Gives each native object the status that ours shows.
    pub fn copy_status_to_twins(&self) {
        let shown = self.admin().get(&self.sides[1].path(&self.namespace, "db-0")).ok();
        in_parallel(8, self.objects, |index| succeed(&self.write_status(&self.twin(index), &shown["status"])));
    }

    /// Runs `work` beside 50 writes a second to a ConfigMap, and 5 to the status of random objects on each side.
    pub fn while_busy(&self, work: fn(&Self)) {
        let noise = || {
            let path = format!("/api/v1/namespaces/{}/configmaps/noise", self.namespace);
            let data = json!({"tick": fastrand::u64(..).to_string()});
            let noise = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "noise"}, "data": data});
            succeed(&self.admin().apply(&path, "noise", &noise));
        };
        let reconcile = || {
            let (index, status) =
                (fastrand::usize(..self.objects), json!({"lastHandledReconcileAt": jiff::Timestamp::now()}));
            // An earlier part may have deleted a few.
            let codes = [self.release(index), self.twin(index)].map(|path| self.write_status(&path, &status).code);
            assert!(codes.iter().all(|code| [200, 404].contains(code)), "{codes:?}");
        };
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| repeat(50, &done, noise));
            scope.spawn(|| repeat(5, &done, reconcile));
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(self)));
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

/// After an install and one upgrade.
fn installed(namespace: &str, name: &str) -> Value {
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
    let entry = |(group, kind, _)| json!({"id": format!("{namespace}_{name}_{group}_{kind}"), "v": "v1"});
    json!({
        "inventory": {"entries": WORKLOADS.map(entry)},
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
