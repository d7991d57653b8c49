//! The faults.

use std::time::Duration;

use apps_tests::Cluster;
use fastrand::Rng;

use crate::etcd::Etcd;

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
}

impl Fault {
    pub const ALL: [Self; 9] = [
        Self::KillReplica,
        Self::KillBothReplicas,
        Self::TerminateReplica,
        Self::FreezeReplica,
        Self::CutLink,
        Self::Compact,
        Self::CompactWhileCut,
        Self::KillEtcd,
        Self::KillApiserver,
    ];

    /// Rounds without end, each with every fault once.
    pub fn schedule(mut rng: Rng) -> impl Iterator<Item = Self> {
        std::iter::repeat(Self::ALL).flat_map(move |mut round| {
            rng.shuffle(&mut round);
            round
        })
    }

    /// Causes the fault, lets it last a moment, and undoes it.
    pub fn inject(self, cluster: &Cluster, etcd: &mut Etcd, rng: &mut Rng) {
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
            Self::Compact => etcd.compact(),
            Self::CutLink | Self::CompactWhileCut => {
                replica.link().cut();
                last();
                if matches!(self, Self::CompactWhileCut) {
                    etcd.compact();
                }
                replica.link().heal();
            }
        }
    }
}
