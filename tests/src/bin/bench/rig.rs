//! One cluster with the same objects on both sides.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use apps_tests::{Client, Cluster, Kind, Reply, corpus, crd_schema, definition, repository, wait_until};
use serde_json::{Value, json};

use crate::report::{self, seconds};

/// A native kind, and ours with the same schema.
pub type Sides = [Kind; 2];

pub struct Rig {
    pub cluster: Cluster,
    pub sides: Sides,
    /// Holds `db-0` and on.
    pub namespace: String,
    pub objects: usize,
    pub rounds: usize,
    runs: usize,
    /// The server's resident KiB before there were objects.
    pub resident_when_empty: f64,
}

impl Rig {
    pub fn start(objects: usize, rounds: usize, runs: usize) -> Self {
        let cluster = Cluster::start();
        // As in an installation, every write to a release passes the chart's admission policy.
        let guard = ["template", "--set=releases.useFluxRights=true", "--show-only=templates/guard.yaml"];
        cluster.apply_yaml(&cluster.helm(&guard).args(&[repository().join("charts/apps-apiserver")]).ok());
        let postgres = match corpus::configured() {
            Some(_) => {
                cluster.define_all(&corpus::definitions());
                corpus::definition("postgres")
            }
            None => definition("Postgres", &own_schema()),
        };
        let schema = postgres["spec"]["application"]["openAPISchema"].as_str().expect("the definition has a schema");
        let schema = serde_json::from_str(schema).expect("the schema is JSON");
        let sides = [cluster.twin("Postgres", &crd_schema(&schema)), cluster.define(&postgres)];
        for path in ["/openapi/v2", "/openapi/v3"] {
            succeed(&cluster.replicas[0].admin.get(path));
        }
        // The garbage collector would find the kinds within 30 s, and list them in the middle of some case.
        cluster.controller_manager.restart();
        let kinds = cluster.admin.get(&cluster.definition_path("")).ok()["items"].as_array().map_or(0, Vec::len);
        wait_until("the garbage collector watches every kind", || {
            let metrics = cluster.replicas[0].admin.get("/metrics").text();
            let watches = metrics.lines().find_map(|line| line.strip_prefix("apiserver_longrunning_requests "));
            watches.and_then(|count| count.parse::<f64>().ok()).is_some_and(|count| count >= kinds as f64)
        });
        let resident_when_empty = report::resident_at_rest(cluster.replicas[0].pid());
        let rig = Self { namespace: cluster.namespace(), cluster, sides, objects, rounds, runs, resident_when_empty };
        eprintln!("creating {objects} objects on each side");
        rig.fill(&rig.sides, objects, |index| (rig.namespace.clone(), database(index)));
        rig
    }

    pub fn admin(&self) -> &Client {
        &self.cluster.admin
    }

    /// A size that is `full` with 5,000 objects, and less in a smaller run.
    pub fn scaled(&self, full: usize) -> usize {
        (full * self.objects.min(5000) / 5000).max(2)
    }

    /// Creates `db-0` and on, each in the namespace and with the spec that `make` gives.
    pub fn fill(&self, sides: &Sides, count: usize, make: impl Fn(usize) -> (String, Value) + Sync) {
        for kind in sides {
            in_parallel(8, count, |index| {
                let (namespace, spec) = make(index);
                let mut object = kind.object(&format!("db-{index}"), spec);
                object["metadata"]["labels"] = json!({"team": format!("team-{}", index % 100)});
                succeed(&self.admin().post(&kind.collection(&namespace), &object));
            });
        }
    }

    /// Prints a row for `measure`, which returns seconds. The sides take turns, after a round that does not count.
    pub fn compare(&self, case: &str, sides: &Sides, measure: impl Fn(&Kind) -> f64) {
        let cluster = &self.cluster;
        let pids = [cluster.replicas[0].pid(), cluster.apiserver.pid(), cluster.etcd.pid()];
        let (mut rounds, mut spent) = (vec![[0.0; 2]; self.rounds + 1], [0.0; 3]);
        for (round, times) in rounds.iter_mut().enumerate() {
            for side in [round % 2, 1 - round % 2] {
                let before = pids.map(report::processor_time);
                times[side] = measure(&sides[side]);
                for process in (0..pids.len()).filter(|_| side == 1 && round > 0) {
                    let since = |(thread, now)| now - before[process].get(&thread).unwrap_or(&0.0);
                    spent[process] += report::processor_time(pids[process]).into_iter().map(since).sum::<f64>();
                }
            }
        }
        report::ratio(case, &rounds[1..], spent);
    }

    /// As [`Self::compare`], for the median of a few runs of `measure`. kube-apiserver collects garbage about once in four
    /// long lists, and with one in each turn that would always fall on the same side.
    pub fn compare_runs(&self, case: &str, sides: &Sides, measure: impl Fn(&Kind) -> f64) {
        self.compare(case, sides, |kind| report::median((0..self.runs).map(|_| measure(kind))));
    }

    /// As [`Self::compare`], for the median of many requests, one at a time.
    pub fn compare_requests(&self, case: &str, sides: &Sides, count: usize, request: impl Fn(&Kind, usize) -> Reply) {
        self.compare(case, sides, |kind| {
            report::median((0..count).map(|index| seconds(|| succeed(&request(kind, index)))))
        });
    }

    /// As Flux does all the time. kube-apiserver drops its snapshots of releases some minutes after the last change.
    pub fn touch_a_release(&self) {
        let patch = json!({"metadata": {"annotations": {"touched": fastrand::u64(..).to_string()}}});
        succeed(&self.admin().merge_patch(&Kind::releases().path(&self.namespace, "postgres-db-1"), &patch));
        self.write_noise();
    }

    /// Moves the host's revision with a write to a ConfigMap.
    fn write_noise(&self) {
        let path = format!("/api/v1/namespaces/{}/configmaps/noise", self.namespace);
        let data = json!({"tick": fastrand::u64(..).to_string()});
        let noise = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "noise"}, "data": data});
        succeed(&self.admin().apply(&path, "noise", &noise));
    }

    /// Makes one unrelated write, once kube-apiserver may ask etcd for progress again, which it does every 100 ms at most.
    pub fn move_on(&self) {
        std::thread::sleep(Duration::from_millis(110));
        self.write_noise();
    }

    /// Runs `work` beside 50 unrelated writes a second.
    pub fn while_busy(&self, work: impl FnOnce()) {
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let started = Instant::now();
                for tick in (0..50 * 3600).take_while(|_| !done.load(Ordering::Relaxed)) {
                    self.write_noise();
                    std::thread::sleep((Duration::from_millis(20) * (tick + 1)).saturating_sub(started.elapsed()));
                }
            });
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            done.store(true, Ordering::Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }
}

/// A figure for a request that failed would mean nothing.
pub fn succeed(reply: &Reply) {
    assert!(reply.code < 300, "{reply:?}");
}

/// Runs `work` for each index below `count`, on this many threads.
pub fn in_parallel(threads: usize, count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let indices = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|index| *index < count);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| indices().for_each(&work)))));
}

/// The spec of a typical database.
pub fn database(index: usize) -> Value {
    json!({
        "replicas": 1 + index % 3,
        "size": "20Gi",
        "users": {"app": {"password": format!("secret-{index}")}, "reports": {"replication": false}},
        "databases": {"main": {"extensions": ["hstore"], "roles": {"admin": ["app"], "readonly": ["reports"]}}},
    })
}

/// A schema that [`database`] meets.
pub fn own_schema() -> Value {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let texts = json!({"type": "array", "items": text});
    let object = |properties| json!({"type": "object", "properties": properties});
    let map = |properties| json!({"type": "object", "additionalProperties": object(properties)});
    object(json!({
        "replicas": {"type": "integer", "minimum": 0, "default": 2},
        "size": {"type": "string", "pattern": "^[0-9]+[MG]i$", "default": "10Gi"},
        "users": map(json!({"password": text, "replication": flag})),
        "databases": map(json!({"extensions": texts, "roles": object(json!({"admin": texts, "readonly": texts}))})),
    }))
}
