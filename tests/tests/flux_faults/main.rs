//! Tenants create, edit, break and delete applications, and an operator ships versions, while everything around them fails.
//! Flux really installs.
//!
//! `FAULTS` and `SEED` are as in the suite `faults`, but by default there are only a few.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../faults/fault.rs"]
mod fault;
mod fleet;
#[path = "../faults/gateway.rs"]
mod gateway;
mod owner;
mod verdict;

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use apps_tests::{Cluster, wait_until};
use fastrand::Rng;

use crate::fault::{Fault, Stop, setting};
use crate::fleet::Fleet;
use crate::gateway::Gateway;
use crate::owner::Owner;

const OWNERS: usize = 6;
/// In faults.
const VERSION_EVERY: u64 = 4;
const KILL_FLUX_EVERY: u64 = 7;

#[test]
fn every_application_ends_ready_on_what_was_acknowledged() {
    let (faults, seed) = (setting("FAULTS", 3), setting("SEED", 1));
    let options = Cluster::options().flux().replicas(2).relayed().etcd_args(&["--unsafe-no-fsync=false"]);
    let cluster = &options.apiserver_args(&["--etcd-compaction-interval=0"]).start();
    let (fleet, etcd) = (&Fleet::new(cluster), Gateway::new(cluster));
    let (mut rng, started, mut version) = (Rng::with_seed(seed), Instant::now(), String::new());
    let wait_for_writes = |count| {
        let before = fleet.writes.load(SeqCst);
        wait_until("more writes", || fleet.writes.load(SeqCst) >= before + count);
    };

    let records = std::thread::scope(|scope| {
        let stop = Stop(&fleet.stopped);
        let owners = Vec::from_iter((0..OWNERS).map(|index| {
            let owner = Owner::new(fleet, index, rng.fork());
            scope.spawn(|| owner.run())
        }));
        scope.spawn(|| fleet.read_until_stopped());
        wait_for_writes(OWNERS);
        for (number, fault) in (0..faults).zip(Fault::schedule(rng.fork())) {
            if number % VERSION_EVERY == 0 {
                version = format!("2.{number}.0");
                fleet.ship(&version);
            }
            println!("{:5.0} s: fault {}, {fault:?}", started.elapsed().as_secs_f64(), number + 1);
            fault.inject(cluster, || etcd.compact(etcd.revision()), &mut rng);
            if number % KILL_FLUX_EVERY == 1 {
                cluster.flux().helm_controller.restart();
            }
            wait_for_writes(OWNERS);
        }
        drop(stop);
        Vec::from_iter(owners.into_iter().flat_map(|owner| owner.join().unwrap()))
    });

    verdict::check(fleet, &records, &version);
    let (seconds, deleted) = (started.elapsed().as_secs(), records.iter().filter(|it| it.is_delete_asked).count());
    println!("seed {seed}: {faults} faults and {} versions in {seconds} s", faults.div_ceil(VERSION_EVERY));
    println!("{:8} applications, of which {deleted} were deleted", records.len());
    println!("{:8} writes acknowledged", fleet.writes.load(SeqCst));
    println!("{:8} sightings of a broken application, none of them Ready", fleet.seen_broken.load(SeqCst));
    for replica in &cluster.replicas {
        assert!(!replica.log().contains("panicked"), "{}", replica.log());
    }
}
