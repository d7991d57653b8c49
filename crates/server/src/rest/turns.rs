//! Taking turns to ask the host, so that requests that want the same list of versions share one answer.

use std::sync::Arc;
use std::time::Instant;

use super::recent::Question;
use crate::host::{HostError, Versions};
use crate::in_use::InUse;

/// Which answers a request can take from another.
#[derive(Clone, Copy)]
pub enum Need {
    /// Those at this revision.
    At(u64),
    /// Those that were asked for after this, when the request arrived. So all that arrive during one turn share the next.
    AskedAfter(Instant),
}

impl Need {
    pub fn revision(self) -> Option<u64> {
        match self {
            Self::At(revision) => Some(revision),
            Self::AskedAfter(_) => None,
        }
    }

    fn takes(self, asked: Instant) -> bool {
        !matches!(self, Self::AskedAfter(arrived) if asked <= arrived)
    }
}

/// Held while the host is asked. It keeps the last answer, and when that was asked for.
type Turn = tokio::sync::Mutex<Option<(Instant, Arc<Versions>)>>;

/// By question, and by revision if one is asked for.
#[derive(Default)]
pub struct Turns(InUse<(Question, Option<u64>), Turn>);

impl Turns {
    /// `ask` must wait for nothing but the host: other tenants wait for it. A failure is only its own request's.
    pub(super) async fn share(
        &self,
        question: Question,
        need: Need,
        ask: impl Future<Output = Result<Versions, HostError>>,
    ) -> Result<Arc<Versions>, HostError> {
        let turn = self.0.get_or(&(question, need.revision()), Arc::default);
        let mut last = turn.lock().await;
        if let Some((_, versions)) = last.as_ref().filter(|(asked, _)| need.takes(*asked)) {
            return Ok(versions.clone());
        }
        let asked = Instant::now();
        Ok(last.insert((asked, Arc::new(ask.await?))).1.clone())
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use futures::poll;
    use tokio::sync::oneshot;

    use super::*;
    use crate::host::End;

    fn at(revision: u64) -> Result<Versions, HostError> {
        Ok(Versions { items: Vec::new(), end: End { revision, next: None } })
    }

    /// The revisions that four requests get when three arrive while the first asks, and the second's own asking would fail.
    async fn answers(need: impl Fn() -> Need) -> Vec<Option<u64>> {
        let (turns, (finish, finished)) = (Turns::default(), oneshot::channel());
        let mut first = Box::pin(turns.share(Question::default(), need(), async { finished.await.unwrap() }));
        assert!(poll!(&mut first).is_pending());

        let late = |answer| turns.share(Question::default(), need(), async { answer });
        let mut others = join_all([late(Err(HostError::Timeout)), late(at(2)), late(at(3))]);
        assert!(poll!(&mut others).is_pending());
        finish.send(at(1)).unwrap();
        let (first, others) = tokio::join!(first, others);
        [first].into_iter().chain(others).map(|answer| Some(answer.ok()?.end.revision)).collect()
    }

    #[tokio::test]
    async fn a_consistent_request_takes_only_what_was_asked_for_after_it_arrived() {
        assert_eq!(answers(|| Need::AskedAfter(Instant::now())).await, [Some(1), None, Some(2), Some(2)]);
    }

    #[tokio::test]
    async fn a_request_for_a_revision_takes_the_answer_under_way() {
        assert_eq!(answers(|| Need::At(1)).await, [Some(1); 4]);
    }
}
