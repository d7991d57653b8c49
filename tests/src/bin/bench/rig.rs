//! One cluster with the same objects on both sides.

use std::sync::atomic::{AtomicUsize, Ordering};

use apps_tests::{Client, Cluster, Kind, Reply, corpus, crd_schema, definition, wait_until};
use serde_json::{Value, json};

use crate::report::{self, seconds};

/// A native kind, and ours with the same schema.
pub type Sides = [Kind; 2];

#[derive(Clone, Copy, clap::Args)]
pub struct Size {
    /// How many objects the main namespace holds, on each side. Other sizes follow from it.
    #[arg(long, default_value_t = 5000)]
    pub objects: usize,
    /// How many turns each side gets in each case.
    #[arg(long, default_value_t = 5)]
    pub rounds: usize,
    /// How many long lists make a turn, and how often other slow things are done.
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
}

impl Size {
    /// A size that is `full` with 5,000 objects, and less in a smaller run.
    pub fn scaled(&self, full: usize) -> usize {
        (full * self.objects.min(5000) / 5000).max(2)
    }
}

pub struct Rig {
    pub cluster: Cluster,
    /// Has rights on the kinds of both sides, and on nothing else.
    pub tenant: Client,
    pub sides: Sides,
    /// Every kind of each side, `sides` among them.
    pub kinds: [Vec<Kind>; 2],
    /// Holds `db-0` and on.
    pub namespace: String,
    /// The server's resident KiB before there were objects.
    pub resident_when_empty: f64,
    size: Size,
}

impl std::ops::Deref for Rig {
    type Target = Size;

    fn deref(&self) -> &Size {
        &self.size
    }
}

impl Rig {
    /// Unless `both_sides`, the native one stays empty, which makes a large run shorter.
    pub fn start(size: Size, both_sides: bool) -> Self {
        // The default, unless the objects need more: each takes less than 10 KiB.
        let storage = format!("--max-namespace-storage={}", (size.objects / 100).max(64));
        let options = Cluster::options().reading_all_kinds().etcd_args(&["--quota-backend-bytes=8000000000"]);
        let cluster = options.server_args(&[&storage]).start();
        // As in an installation, every write to a release passes the chart's admission policy.
        cluster.guard();
        let (postgres, mut definitions) = match corpus::configured() {
            Some(_) => (corpus::definition("postgres"), corpus::definitions()),
            None => {
                let other = |index| definition(&format!("Other{index}"), &own_schema());
                (definition("Postgres", &own_schema()), (1..size.scaled(31)).map(other).collect())
            }
        };
        definitions.retain(|definition| *definition != postgres);
        let schema = postgres["spec"]["application"]["openAPISchema"].as_str().expect("the definition has a schema");
        let schema = serde_json::from_str(schema).expect("the schema is JSON");
        let sides = [cluster.twin("Postgres", &crd_schema(&schema)), cluster.define(&postgres)];
        let twins = (0..definitions.len()).map(|index| cluster.twin(&format!("Other{index}"), &own_schema()));
        let mut kinds = [twins.collect(), cluster.define_all(&definitions)];
        kinds.iter_mut().zip(&sides).for_each(|(kinds, main)| kinds.push(main.clone()));
        for path in ["/openapi/v2", "/openapi/v3"] {
            succeed(&cluster.replicas[0].admin.get(path));
        }
        // The garbage collector would find the kinds within 30 s, and list them in the middle of some case.
        cluster.controller_manager.restart();
        wait_until("the garbage collector watches every kind", || {
            let metrics = cluster.replicas[0].admin.get("/metrics").text();
            let watches = metrics.lines().find_map(|line| line.strip_prefix("apiserver_longrunning_requests "));
            watches.and_then(|count| count.parse::<f64>().ok()).is_some_and(|count| count >= kinds[1].len() as f64)
        });
        let resident_when_empty = report::resident_at_rest(cluster.replicas[0].pid());
        let rig = Self {
            namespace: cluster.namespace(),
            tenant: tenant(&cluster),
            cluster,
            sides,
            kinds,
            resident_when_empty,
            size,
        };
        eprintln!("Creating {} applications", size.objects);
        rig.fill(&rig.sides[usize::from(!both_sides)..], size.objects, |index| {
            (rig.namespace.clone(), database(index))
        });
        rig.install(&rig.namespace, size.objects);
        if both_sides {
            rig.copy_status_to_twins();
        }
        rig
    }

    pub fn admin(&self) -> &Client {
        &self.cluster.admin
    }

    /// Creates `db-0` and on, each in the namespace and with the spec that `make` gives.
    pub fn fill(&self, sides: &[Kind], count: usize, make: impl Fn(usize) -> (String, Value) + Sync) {
        for kind in sides {
            in_parallel(8, count, |index| {
                let (namespace, spec) = make(index);
                let mut object = kind.object(&format!("db-{index}"), spec);
                object["metadata"]["labels"] = json!({"team": format!("team-{}", index % 100)});
                succeed(&self.admin().post(&kind.collection(&namespace), &object));
            });
        }
    }

    /// What the server, kube-apiserver and etcd spend during `work`.
    pub fn processor_seconds(&self, work: impl FnOnce()) -> [f64; 3] {
        let Cluster { replicas, apiserver, etcd, .. } = &self.cluster;
        report::processor_seconds([replicas[0].pid(), apiserver.pid(), etcd.pid()], work)
    }

    /// Prints a row for `measure`, which returns seconds. The sides take turns, after a round that does not count.
    pub fn compare(&self, case: &str, sides: &Sides, measure: impl Fn(&Kind) -> f64) {
        let (mut rounds, mut spent) = (vec![[0.0; 2]; self.rounds + 1], [0.0; 3]);
        for (round, times) in rounds.iter_mut().enumerate() {
            for side in [round % 2, 1 - round % 2] {
                let turn = self.processor_seconds(|| times[side] = measure(&sides[side]));
                if side == 1 && round > 0 {
                    spent = std::array::from_fn(|process| spent[process] + turn[process]);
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
}

fn tenant(cluster: &Cluster) -> Client {
    cluster.apply_yaml(&format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: tenant}},
          rules: [{{apiGroups: [{}, {}], resources: ['*'], verbs: ['*']}}]}}",
        cluster.group,
        Cluster::TWIN_GROUP
    ));
    cluster.kubectl(&["create", "clusterrolebinding", "tenant", "--clusterrole=tenant", "--user=tenant"]).ok();
    cluster.wait_allowed("tenant", "list", "", &cluster.group, "postgreses");
    cluster.user("tenant")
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
