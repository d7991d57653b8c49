//! Writers, readers and watchers on two replicas, while everything around them fails.
//!
//! `FAULTS` is the number of faults, by default one of each kind. `SEED` chooses their order, lengths and targets, and
//! the clients' requests. The interleaving is the machine's. `--nocapture` shows the figures.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod checker;
mod checker_tests;
mod etcd;
mod fault;
mod gateway;
mod history;
mod readers;
mod workload;
mod writers;

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use apps_tests::{Cluster, definition, wait_for, wait_until};
use fastrand::Rng;
use serde_json::json;

use crate::etcd::Etcd;
use crate::fault::{Fault, Stop, setting};
use crate::history::History;
use crate::workload::{Route, Workload};

const WRITERS: usize = 4;
const READERS: usize = 2;
const WATCHERS: usize = 4;

/// Waits until each of the routes has acknowledged more writes, and every watcher has got past them.
fn wait_for_recovery(workload: &Workload, routes: &[Route], cursors: &[AtomicU64], rng: &mut Rng) {
    let before: Vec<_> = routes.iter().map(|route| route.writes.load(SeqCst)).collect();
    for (route, before) in routes.iter().zip(before) {
        wait_until(&format!("writes through {}", route.name), || route.writes.load(SeqCst) >= before + 3);
    }
    let revision = wait_for("a list", || workload.list(&routes[0], 0, rng));
    wait_until("the watchers to catch up", || cursors.iter().all(|cursor| cursor.load(SeqCst) >= revision));
}

#[test]
fn nothing_is_lost_stale_or_skipped_under_faults() {
    let (faults, seed) = (setting("FAULTS", Fault::ALL.len() as u64), setting("SEED", 1));
    let options = Cluster::options().replicas(2).relayed().etcd_args(&["--unsafe-no-fsync=false"]);
    // History is compacted only by the faults, which record it first.
    let cluster = options.apiserver_args(&["--etcd-compaction-interval=0"]).start();
    let schema = json!({"properties": {"log": {"type": "array", "items": {"type": "integer"}}}});
    let kind = cluster.define(&definition("Ledger", &schema));
    let workload = &Workload::new(&cluster, kind.clone(), &cluster.tenant(&[&kind]));
    let mut etcd = Etcd::new(&cluster, &workload.namespace, writers::PREFIX);
    workload.create_resting_objects();
    let (mut rng, started) = (Rng::with_seed(seed), Instant::now());
    let cursors = [const { AtomicU64::new(0) }; WATCHERS];

    std::thread::scope(|scope| {
        let _stop = Stop(&workload.stopped);
        for rng in [(); WRITERS].map(|()| rng.fork()) {
            scope.spawn(move || workload.repeat(rng, |route, rng| workload.write(route, rng)));
        }
        for rng in [(); READERS].map(|()| rng.fork()) {
            scope.spawn(move || workload.repeat(rng, |route, rng| workload.read(route, rng)));
        }
        for (cursor, rng) in cursors.iter().map(|cursor| (cursor, rng.fork())) {
            scope.spawn(move || workload.repeat(rng, |route, rng| workload.watch(route, cursor, rng).unwrap_or(())));
        }
        wait_for_recovery(workload, &workload.routes, &cursors, &mut rng.fork());
        for (number, fault) in (1..=faults).zip(Fault::schedule(rng.fork())) {
            println!("{:5.0} s: fault {number}, {fault:?}", started.elapsed().as_secs_f64());
            fault.inject(&cluster, || etcd.compact(), &mut rng);
            workload.count(format!("faults: {fault:?}"), 1);
            // kube-apiserver takes its own time to find the APIService available again.
            let routes = &workload.routes[..if number < faults { 2 } else { 3 }];
            wait_for_recovery(workload, routes, &cursors, &mut rng.fork());
        }
    });

    etcd.catch_up();
    let history = History { stored: etcd.changes, operations: workload.operations.lock().unwrap().split_off(0) };
    let violations = checker::check(&history);
    println!("seed {seed}: {faults} faults in {:.0} s", started.elapsed().as_secs_f64());
    for (what, count) in workload.figures.lock().unwrap().iter() {
        println!("{count:8} {what}");
    }
    println!("{:8} changes stored\n{:8} violations", history.stored.len(), violations.len());
    assert!(violations.is_empty(), "{:#?}", &violations[..violations.len().min(10)]);
    for replica in &cluster.replicas {
        assert!(!replica.log().contains("panicked"), "{}", replica.log());
    }
}
