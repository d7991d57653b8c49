//! The faults, for this suite and for the one with Flux.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use apps_tests::{Cluster, Kind, NAME, NAMESPACE, wait_until};
use fastrand::Rng;
use serde_json::json;

/// A number from the environment.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Stops the clients, also when a panic unwinds: their scope waits for them.
pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillReplica,
    KillBothReplicas,
    TerminateReplica,
    /// SIGSTOP. The replica wakes with requests to answer and a cache that is behind.
    FreezeReplica,
    /// One replica loses the host, while writes go on through the other.
    CutLink,
    Compact,
    /// The revision that the replica would resume from is gone when it comes back.
    CompactWhileCut,
    KillEtcd,
    KillApiserver,
    /// Lists fall back on the host's list of metadata.
    ForbidBarrier,
    DeleteBarrier,
    /// It stays down until the other leads.
    KillLeader,
    /// One replica's connections to the host carry nothing more and do not end, while new ones work.
    SilenceLink,
}

impl Fault {
    pub const ALL: [Self; 13] = [
        Self::KillReplica,
        Self::KillBothReplicas,
        Self::TerminateReplica,
        Self::FreezeReplica,
        Self::CutLink,
        Self::Compact,
        Self::CompactWhileCut,
        Self::KillEtcd,
        Self::KillApiserver,
        Self::ForbidBarrier,
        Self::DeleteBarrier,
        Self::KillLeader,
        Self::SilenceLink,
    ];

    /// Rounds without end, each with every fault once.
    pub fn schedule(mut rng: Rng) -> impl Iterator<Item = Self> {
        std::iter::repeat(Self::ALL).flat_map(move |mut round| {
            rng.shuffle(&mut round);
            round
        })
    }

    /// Causes the fault, lets it last a moment, and undoes it.
    pub fn inject(self, cluster: &Cluster, mut compact: impl FnMut(), rng: &mut Rng) {
        let (replica, length) = (&cluster.replicas[rng.usize(..2)], Duration::from_millis(rng.u64(100..800)));
        let last = || std::thread::sleep(length);
        let crash = |processes: &[&apps_tests::Process]| {
            processes.iter().for_each(|process| process.kill());
            last();
            processes.iter().for_each(|process| process.spawn());
            processes.iter().for_each(|process| process.wait_ready());
        };
        match self {
            Self::KillReplica => crash(&[replica]),
            Self::KillBothReplicas => crash(&[&cluster.replicas[0], &cluster.replicas[1]]),
            Self::KillEtcd => crash(&[&cluster.etcd]),
            Self::KillApiserver => crash(&[&cluster.apiserver]),
            Self::TerminateReplica => {
                assert!(replica.stop().success(), "{}", replica.log_tail());
                replica.start();
            }
            Self::FreezeReplica => {
                replica.signal("STOP");
                last();
                replica.signal("CONT");
            }
            Self::ForbidBarrier => {
                let role = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/roles/{NAME}");
                let set_rules = |rules| cluster.admin.merge_patch(&role, &json!({"rules": rules})).ok();
                let rules = cluster.admin.get(&role).ok()["rules"].take();
                let others =
                    rules.as_array().unwrap().iter().filter(|rule| rule["resources"][0] != "helmreleases/status");
                let failures = || replica.log().matches("the read barrier failed").count();
                let before = failures();
                set_rules(others.cloned().collect());
                wait_until("a barrier to fail", || failures() > before);
                last();
                set_rules(rules);
            }
            Self::DeleteBarrier => {
                let barrier = Kind::releases().path(NAMESPACE, "read-barrier.apps.example.io");
                wait_until("a barrier to delete", || cluster.admin.delete(&barrier).code == 200);
            }
            Self::KillLeader => {
                let leader = cluster.leader();
                leader.kill();
                assert_ne!(cluster.leader().port, leader.port);
                leader.start();
            }
            Self::SilenceLink => replica.link().silence(),
            Self::Compact => compact(),
            Self::CutLink | Self::CompactWhileCut => {
                replica.link().cut();
                last();
                if matches!(self, Self::CompactWhileCut) {
                    compact();
                }
                replica.link().heal();
            }
        }
    }
}
