//! What the clients share: their routes to the objects, the clock, and the record.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use apps_tests::{Client, Cluster, Kind, Reply, Request, Tenant};
use fastrand::Rng;
use serde_json::json;

use crate::history::{Operation, Seen};

/// Few, so that writers collide.
pub const OBJECTS: usize = 8;
/// Never written, and listed after the others. With this many, a list waits for a barrier.
const RESTING: usize = 260;

/// One way to the objects, as the tenant.
pub struct Route {
    pub name: &'static str,
    pub client: Client,
    /// How many writes it has acknowledged.
    pub writes: AtomicU64,
}

pub struct Workload {
    pub kind: Kind,
    pub namespace: String,
    /// Straight to each replica, then through kube-apiserver.
    pub routes: [Route; 3],
    /// For writes on the releases themselves.
    pub admin: Client,
    pub stopped: AtomicBool,
    pub operations: Mutex<Vec<Operation>>,
    /// How often each thing happened.
    pub figures: Mutex<BTreeMap<String, u64>>,
    clock: AtomicU64,
}

impl Workload {
    pub fn new(cluster: &Cluster, kind: Kind, tenant: &Tenant<'_>) -> Self {
        let direct = |index: usize| cluster.replicas[index].front_proxy.with_remote_user(&tenant.name, &[]);
        let routes = [("replica 0", direct(0)), ("replica 1", direct(1)), ("kube-apiserver", tenant.client.clone())];
        Self {
            kind,
            namespace: tenant.namespace.clone(),
            routes: routes.map(|(name, client)| Route { name, client, writes: AtomicU64::new(0) }),
            admin: cluster.admin.clone(),
            stopped: AtomicBool::new(false),
            operations: Mutex::default(),
            figures: Mutex::default(),
            clock: AtomicU64::new(1),
        }
    }

    pub fn create_resting_objects(&self) {
        for index in 0..RESTING {
            self.admin
                .post(&self.collection(), &self.kind.object(&format!("resting-{index}"), json!({"log": []})))
                .ok();
        }
    }

    /// Runs a client's steps, each on any route, until the workload stops. The pause leaves the cluster some CPU.
    pub fn repeat(&self, mut rng: Rng, mut step: impl FnMut(&Route, &mut Rng)) {
        while !self.stopped.load(SeqCst) {
            step(&self.routes[rng.usize(..self.routes.len())], &mut rng);
            std::thread::sleep(Duration::from_millis(rng.u64(..80)));
        }
    }

    /// A number that is higher than every earlier one.
    pub fn tick(&self) -> u64 {
        self.clock.fetch_add(1, SeqCst)
    }

    pub fn any_name(rng: &mut Rng) -> String {
        format!("object-{}", rng.usize(..OBJECTS))
    }

    pub fn collection(&self) -> String {
        self.kind.collection(&self.namespace)
    }

    pub fn path(&self, name: &str) -> String {
        self.kind.path(&self.namespace, name)
    }

    pub fn record(&self, route: &'static str, start: u64, seen: Seen) {
        let operation = Operation { route, start, end: self.tick(), seen };
        self.operations.lock().unwrap().push(operation);
    }

    pub fn count(&self, what: impl Into<String>, times: usize) {
        *self.figures.lock().unwrap().entry(what.into()).or_default() += times as u64;
    }

    /// Sends a request about an object, or about the collection. Gives no reply when the connection fails.
    pub fn send(&self, route: &'static str, name: &str, request: Request) -> Option<Reply> {
        let start = self.tick();
        let reply = request.try_send().ok();
        self.note(route, start, name, reply.as_ref());
        reply
    }

    /// Counts an answer, and records it if it is a 404.
    pub fn note(&self, route: &'static str, start: u64, name: &str, reply: Option<&Reply>) {
        self.count(reply.map_or("answers: none".into(), |reply| format!("answers: {}", reply.code)), 1);
        if reply.is_some_and(|reply| reply.code == 404) {
            self.record(route, start, Seen::NotFound { name: name.into() });
        }
    }
}
