//! The read barrier: a write to a HelmRelease of the server's own. Once our watch has delivered it, the cache has every
//! write that finished before it, however many objects there are.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use apps_api::Layout;
use apps_api::release::API_VERSION;
use apps_client::HostError;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify};
use tokio::time::Instant;

use super::Store;
use super::barrier_budget::Budget;
use crate::host::Installation;
use crate::limits::Flow;

/// In its identity label, which puts it into our watch. No kind can have this name.
pub const KIND: &str = "read_barrier";
/// After this long the host's list of metadata is the better bet.
const TIMEOUT: Duration = Duration::from_secs(2);
/// How long lists do without a barrier that has failed.
const REST: Duration = Duration::from_secs(5);

pub struct Barrier {
    installation: Arc<Installation>,
    name: String,
    turns: Turns,
    writes: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Barrier {
    pub fn new(installation: Arc<Installation>, layout: &Layout, metrics: &mut Registry) -> Self {
        let writes = Family::default();
        metrics.register("apps_read_barriers", "Writes of the read barrier by outcome", writes.clone());
        Self { installation, name: format!("read-barrier.{}", layout.group), turns: Turns::new(), writes }
    }

    async fn manifest(&self, layout: &Layout) -> Value {
        json!({
            "apiVersion": API_VERSION,
            "kind": "HelmRelease",
            "metadata": {
                "name": self.name,
                "labels": {&layout.kind_label: KIND, &layout.group_label: layout.group},
                "annotations": {
                    "kubernetes.io/description": "apps-apiserver writes this to make lists consistent. It installs nothing.",
                },
                "ownerReferences": Vec::from_iter(self.installation.owner().await),
            },
            "spec": {"suspend": true, "interval": "24h", "chartRef": {"kind": "HelmChart", "name": self.name}},
        })
    }
}

impl Store {
    /// Waits until the cache has every write that finished before this call. False if a barrier cannot show that, or
    /// if the flow would have to wait for one and is not `patient`.
    pub(super) async fn pass_barrier(&self, flow: &Flow, patient: bool) -> bool {
        let Some(barrier) = &self.barrier else { return false };
        let write = |is_in_doubt| async move {
            let written = tokio::time::timeout(TIMEOUT, self.write_barrier(barrier, is_in_doubt)).await;
            let written = written.unwrap_or(Err(HostError::Timeout));
            barrier.writes.get_or_create(&[("outcome", if written.is_ok() { "passed" } else { "failed" })]).inc();
            let warn =
                |error: &HostError| tracing::warn!(error = error.detail(), "the read barrier failed; lists are slower");
            written.inspect_err(warn).is_ok()
        };
        barrier.turns.pass(&flow.name, patient, write).await
    }

    async fn write_barrier(&self, barrier: &Barrier, is_in_doubt: bool) -> Result<(), HostError> {
        let (releases, namespace, before) = (&self.releases, &barrier.installation.namespace, self.cache.revision());
        let apply = async || releases.apply(namespace, &barrier.name, &barrier.manifest(&releases.layout).await).await;
        // A write that changes nothing is no event.
        let status = || json!({"lastHandledReconcileAt": uuid::Uuid::new_v4().to_string()});
        if is_in_doubt {
            apply().await?;
        }
        let revision = match releases.patch_status(namespace, &barrier.name, status()).await {
            Err(error) if error.code() == Some(404) && !is_in_doubt => {
                apply().await?;
                releases.patch_status(namespace, &barrier.name, status()).await?
            }
            written => written?,
        };
        if revision <= before {
            self.relist.notify_one();
            return Err(HostError::failed(anyhow::anyhow!("the cache is ahead of the host, as after a restore")));
        }
        self.cache.reach(revision).await;
        Ok(())
    }
}

/// Decides who writes a barrier, and who shares it.
struct Turns {
    begun: AtomicU64,
    /// Held while a barrier is in flight.
    last: Mutex<Last>,
    finished: Notify,
}

struct Last {
    /// Counts the barriers that have begun, with this one.
    number: u64,
    passed: bool,
    resting_until: Option<Instant>,
    budget: Budget,
}

impl Turns {
    fn new() -> Self {
        let last = Last { number: 0, passed: false, resting_until: None, budget: Budget::new(Instant::now()) };
        Self { begun: AtomicU64::new(0), last: Mutex::new(last), finished: Notify::new() }
    }

    /// `write` is told whether the release may be missing or damaged: the first time, and after a failure.
    async fn pass<F: Future<Output = bool>>(&self, flow: &Arc<str>, patient: bool, write: impl Fn(bool) -> F) -> bool {
        let begun_before = self.begun.load(SeqCst);
        loop {
            let mut last = self.last.lock().await;
            // One that began before we came may have missed a write that our client has seen.
            if last.number > begun_before {
                return last.passed;
            }
            if last.resting_until.is_some_and(|until| Instant::now() < until) {
                return false;
            }
            let Err(wait) = last.budget.take(flow, Instant::now()) else {
                let number = self.begun.fetch_add(1, SeqCst) + 1;
                let passed = write(!last.passed).await;
                (last.number, last.passed) = (number, passed);
                last.resting_until = (!passed).then(|| Instant::now() + REST);
                self.finished.notify_waiters();
                return passed;
            };
            if !patient {
                return false;
            }
            let anothers = self.finished.notified();
            drop(last);
            let _either = tokio::time::timeout(wait, anothers).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    const WRITE: Duration = Duration::from_millis(3);

    /// Lets requests arrive at these milliseconds. Gives whether each passed, and when the barriers began.
    async fn run(arrivals: &[u64], passes: bool) -> (Vec<bool>, Vec<u128>) {
        let (turns, start, flow, writes) =
            (Turns::new(), Instant::now(), "flow".into(), std::sync::Mutex::new(Vec::new()));
        let write = |_| async {
            writes.lock().unwrap().push(start.elapsed().as_millis());
            tokio::time::sleep(WRITE).await;
            passes
        };
        let request = async |at: &u64| {
            tokio::time::sleep_until(start + Duration::from_millis(*at)).await;
            turns.pass(&flow, true, write).await
        };
        (join_all(arrivals.iter().map(request)).await, writes.into_inner().unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn requests_share_only_a_barrier_that_began_after_they_came() {
        assert_eq!(run(&[0, 1, 2, 2, 4], true).await, (vec![true; 5], vec![0, 3, 6]));
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_failure_requests_do_without_for_a_while() {
        assert_eq!(run(&[0, 1, 4000, 6000], false).await, (vec![false; 4], vec![0, 6000]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_is_served_by_a_bounded_rate_of_writes() {
        let (passed, writes) = run(&Vec::from_iter((0..10_000).step_by(4)), true).await;
        assert!(passed.iter().all(|passed| *passed) && writes.len() <= 200 + 10 * 20, "{}", writes.len());
    }
}
