//! A work queue keyed by object. Each key is worked on by one task at a time, so a slow one holds up no other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;

/// Before a key whose work has panicked is tried again.
const AFTER_PANIC: Duration = Duration::from_secs(30);

/// Clones share the queue.
#[derive(Clone)]
pub struct Queue<K>(Arc<(Mutex<Schedule<K>>, Notify)>);

struct Schedule<K> {
    due: BTreeMap<K, Instant>,
    /// Those of `due` that are not active.
    order: BTreeSet<(Instant, K)>,
    active: BTreeSet<K>,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        let schedule = Schedule { due: BTreeMap::new(), order: BTreeSet::new(), active: BTreeSet::new() };
        Self(Arc::new((Mutex::new(schedule), Notify::new())))
    }
}

impl<K: Clone + Ord + Send + 'static> Queue<K> {
    pub fn add(&self, key: K) {
        self.add_after(key, Duration::ZERO);
    }

    /// A key that is due sooner stays so. One that is being worked on is worked on again afterwards.
    pub fn add_after(&self, key: K, delay: Duration) {
        let (mut schedule, at) = (self.0.0.lock(), Instant::now() + delay);
        if schedule.due.get(&key).is_some_and(|due| *due <= at) {
            return;
        }
        if let Some(later) = schedule.due.insert(key.clone(), at) {
            schedule.order.remove(&(later, key.clone()));
        }
        if !schedule.active.contains(&key) {
            schedule.order.insert((at, key));
            self.0.1.notify_one();
        }
    }

    /// Works on up to `at_once` keys, without end. `work` may say when to look at its key again.
    pub async fn run<F>(self, at_once: usize, work: impl Fn(K) -> F)
    where
        F: Future<Output = Option<Duration>> + Send + 'static,
    {
        let mut tasks = JoinSet::new();
        loop {
            let next = self.0.0.lock().order.first().map(|(at, _)| *at).filter(|_| tasks.len() < at_once);
            if let Some(key) = next.filter(|at| *at <= Instant::now()).and_then(|_| self.begin()) {
                let work = std::panic::AssertUnwindSafe(work(key.clone())).catch_unwind();
                tasks.spawn(async { (work.await.unwrap_or(Some(AFTER_PANIC)), key) });
                continue;
            }
            tokio::select! {
                () = self.0.1.notified() => {}
                () = tokio::time::sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
                Some(Ok((again, key))) = tasks.join_next() => self.finish(key, again),
            }
        }
    }

    fn begin(&self) -> Option<K> {
        let mut schedule = self.0.0.lock();
        let (_, key) = schedule.order.pop_first()?;
        schedule.due.remove(&key);
        schedule.active.insert(key.clone());
        Some(key)
    }

    fn finish(&self, key: K, again: Option<Duration>) {
        again.into_iter().for_each(|delay| self.add_after(key.clone(), delay));
        let mut schedule = self.0.0.lock();
        schedule.active.remove(&key);
        if let Some(at) = schedule.due.get(&key).copied() {
            schedule.order.insert((at, key));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Each key takes as many seconds as it says. Gives the second at which each began, over one minute.
    async fn beginnings(at_once: usize, script: impl AsyncFnOnce(&Queue<u32>)) -> Vec<(u64, u32)> {
        let (queue, start, log) = (Queue::default(), Instant::now(), Arc::new(Mutex::new(Vec::new())));
        let work = |key| {
            log.lock().push((start.elapsed().as_secs(), key));
            tokio::time::sleep(key * SECOND).map(move |()| (key == 25).then_some(SECOND))
        };
        let _ = tokio::join!(tokio::time::timeout(60 * SECOND, queue.clone().run(at_once, work)), script(&queue));
        log.lock().clone()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_key_holds_up_no_other_and_is_never_worked_on_twice_at_once() {
        let script = async |queue: &Queue<u32>| {
            for _ in 0..3 {
                [30, 1].into_iter().for_each(|key| queue.add(key));
                tokio::time::sleep(2 * SECOND).await;
            }
        };
        assert_eq!(beginnings(4, script).await, [(0, 1), (0, 30), (2, 1), (4, 1), (30, 30)]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_soonest_time_counts_and_work_can_ask_to_come_again() {
        let script = async |queue: &Queue<u32>| {
            [9, 3, 5].into_iter().for_each(|seconds| queue.add_after(1, seconds * SECOND));
            queue.add_after(25, 2 * SECOND);
        };
        assert_eq!(beginnings(1, script).await, [(2, 25), (27, 1), (28, 25), (54, 25)]);
    }
}
