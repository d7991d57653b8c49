//! Proofs that are recent or under way, so that the host is not asked the same thing twice. They only save work: any
//! replica can get any of them again, from its history or from the host's.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use apps_machinery::ApiError;

use super::selection::Selection;
use super::snapshot::Snapshot;
use crate::host::Part;

const ROOM_KIB: usize = 128 << 10;

/// What a snapshot answers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    selection: String,
    part: Part,
}

impl Question {
    pub fn new(selection: &Selection, part: &Part) -> Self {
        Self { selection: selection.identity(), part: part.clone() }
    }
}

/// Held while the host is asked. It keeps the last answer, and when that was asked for.
type Turn = tokio::sync::Mutex<Option<(Instant, Snapshot)>>;

pub struct Recent {
    by_revision: moka::future::Cache<(Question, u64), Snapshot>,
    turns: parking_lot::Mutex<HashMap<Question, Weak<Turn>>>,
}

impl Default for Recent {
    fn default() -> Self {
        // A snapshot keeps its versions alive after the cache has let go of them. As a rule it has not, so the largest
        // still counts as a quarter of the room.
        let kibibytes = |(question, _): &(Question, u64), snapshot: &Snapshot| {
            let asked = question.selection.len() + question.part.from.as_ref().map_or(0, String::len);
            let bytes = asked + snapshot.entries.iter().map(|entry| entry.weight()).sum::<usize>();
            (1 + bytes / 1024).min(ROOM_KIB / 4) as u32
        };
        let cache = moka::future::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        let cache = cache.weigher(kibibytes).max_capacity(ROOM_KIB as u64).time_to_idle(Duration::from_secs(20));
        Self { by_revision: cache.build(), turns: parking_lot::Mutex::default() }
    }
}

impl Recent {
    pub(super) async fn get(&self, question: Question, revision: u64) -> Option<Snapshot> {
        self.by_revision.get(&(question, revision)).await
    }

    pub(super) async fn keep(&self, question: Question, snapshot: &Snapshot) {
        self.by_revision.entry((question, snapshot.revision)).or_insert_with(async { snapshot.clone() }).await;
        self.evict().await;
    }

    /// The answer at a revision. Of the requests that want it at one time, one runs its `proof`.
    pub(super) async fn get_or_prove(
        &self,
        question: Question,
        revision: u64,
        proof: impl Future<Output = Result<Snapshot, ApiError>>,
    ) -> Result<Snapshot, ApiError> {
        let answer = self.by_revision.try_get_with((question, revision), proof).await;
        self.evict().await;
        answer.map_err(Arc::unwrap_or_clone)
    }

    /// The answer now. Any proof that began after a request arrived is consistent for it, so all that arrive during one
    /// proof share the next.
    pub(super) async fn share(
        &self,
        question: Question,
        arrived: Instant,
        proof: impl Future<Output = Result<Snapshot, ApiError>>,
    ) -> Result<Snapshot, ApiError> {
        let turn = self.turn(&question);
        let mut last = turn.lock().await;
        if let Some((_, snapshot)) = last.as_ref().filter(|(began, _)| *began > arrived) {
            return Ok(snapshot.clone());
        }
        let began = Instant::now();
        let snapshot = proof.await?;
        self.keep(question, &snapshot).await;
        *last = Some((began, snapshot.clone()));
        Ok(snapshot)
    }

    fn turn(&self, question: &Question) -> Arc<Turn> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        turns.get(question).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turn = Arc::default();
            turns.insert(question.clone(), Arc::downgrade(&turn));
            turn
        })
    }

    /// Without this, what has expired would stay until many more lists have come.
    async fn evict(&self) {
        self.by_revision.run_pending_tasks().await;
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use futures::poll;
    use tokio::sync::oneshot;

    use super::*;

    fn at(revision: u64) -> Result<Snapshot, ApiError> {
        Ok(Snapshot { revision, entries: Arc::default(), next: None })
    }

    #[tokio::test]
    async fn requests_share_only_a_proof_that_began_after_they_arrived() {
        let (recent, question) = (Recent::default(), Question { selection: String::new(), part: Part::WHOLE });
        let (finish, finished) = oneshot::channel();
        let mut first = Box::pin(recent.share(question.clone(), Instant::now(), async { finished.await.unwrap() }));
        assert!(poll!(&mut first).is_pending());

        let late = |answer| recent.share(question.clone(), Instant::now(), async { answer });
        let mut others = join_all([late(Err(ApiError::unavailable("down"))), late(at(2)), late(at(3))]);
        assert!(poll!(&mut others).is_pending());
        assert!(finish.send(at(1)).is_ok());
        let (first, others) = tokio::join!(first, others);
        let revisions: Vec<_> = [first].into_iter().chain(others).map(|it| it.ok().map(|it| it.revision)).collect();
        assert_eq!(revisions, [Some(1), None, Some(2), Some(2)]);
    }
}
