//! Ending a reply that its client has stopped reading.
//!
//! hyper does not poll a body that it cannot send, so a body cannot end itself. The task that sends it can: dropping that
//! resets an HTTP/2 stream or closes an HTTP/1.1 connection, and frees what is buffered for it.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use apps_machinery::ApiError;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::time::Instant;

use super::reply::Body;
use crate::limits::{Ticket, holding};

/// A client that takes no chunk in this time is dropped.
const MAX_STALL: Duration = Duration::from_secs(15);

tokio::task_local!(static PROGRESS: Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    /// The chunks that hyper has taken and not yet written.
    unsent: usize,
    /// Since when they have waited, while there are any.
    since: Option<Instant>,
    /// The body, waiting to end.
    waiting: Option<Waker>,
    stalls: Option<Counter>,
}

/// Runs hyper's task for each HTTP/2 stream under [`unless_stalled`].
#[derive(Clone)]
pub struct Executor;

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, stream: F) {
        tokio::spawn(unless_stalled(Box::pin(stream)));
    }
}

/// Runs a task that sends replies, and drops it when one of them that is [`watched`] stalls.
pub async fn unless_stalled<F: Future + Unpin>(mut sending: F) -> Option<F::Output> {
    let progress = Arc::<Mutex<Progress>>::default();
    let mut timer = pin!(tokio::time::sleep(MAX_STALL));
    let guarded = std::future::poll_fn(|context| {
        if let Poll::Ready(output) = Pin::new(&mut sending).poll(context) {
            return Poll::Ready(Some(output));
        }
        let progress = progress.lock();
        let Some(since) = progress.since else { return Poll::Pending };
        timer.as_mut().reset(since + MAX_STALL);
        ready!(timer.as_mut().poll(context));
        progress.stalls.as_ref().map(Counter::inc);
        Poll::Ready(None)
    });
    PROGRESS.scope(progress.clone(), guarded).await
}

/// `body`, which keeps `ticket` until its last byte is written or it stalls. A stall is counted in `stalls`.
pub fn watched(body: Body, ticket: Arc<Ticket>, stalls: Option<Counter>) -> Body {
    let progress = PROGRESS.get();
    progress.lock().stalls = stalls;
    Watched { size: hyper::body::Body::size_hint(&body), body: Some(body), progress, ticket }.boxed_unsync()
}

struct Watched {
    /// Until it has ended.
    body: Option<Body>,
    size: SizeHint,
    progress: Arc<Mutex<Progress>>,
    ticket: Arc<Ticket>,
}

/// One chunk on its way.
struct Unsent(Arc<Mutex<Progress>>);

impl Drop for Unsent {
    fn drop(&mut self) {
        let mut progress = self.0.lock();
        progress.unsent -= 1;
        progress.since = (progress.unsent > 0).then(Instant::now);
        progress.waiting.take().into_iter().for_each(Waker::wake);
    }
}

impl hyper::body::Body for Watched {
    type Data = Bytes;
    type Error = ApiError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, ApiError>>> {
        let frame = match &mut self.body {
            Some(body) => ready!(Pin::new(body).poll_frame(context)).transpose()?,
            None => None,
        };
        let progress = self.progress.clone();
        let mut state = progress.lock();
        let Some(frame) = frame else {
            self.body = None;
            // With the end of the body the task would end, and nobody could drop the last chunks.
            state.waiting = Some(context.waker().clone());
            return if state.unsent == 0 { Poll::Ready(None) } else { Poll::Pending };
        };
        let track = |chunk| {
            state.unsent += 1;
            state.since.get_or_insert_with(Instant::now);
            holding(chunk, (Unsent(progress.clone()), self.ticket.clone()))
        };
        Poll::Ready(Some(Ok(frame.map_data(track))))
    }

    fn size_hint(&self) -> SizeHint {
        self.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::reply;
    use crate::limits::Limits;

    /// Sends three chunks to a client that takes this long over each. Returns whether it got them all.
    async fn is_sent(limits: &Limits, pace: Duration) -> bool {
        let ticket = Arc::new(limits.flow("user").turn(0).await.unwrap());
        let send = async {
            let chunks = futures::stream::iter([(); 3].map(|()| Ok(Bytes::from_static(b"chunk"))));
            let mut body = watched(reply::stream(reply::TEXT, chunks).into_body(), ticket, None);
            while let Some(_chunk) = body.frame().await {
                assert_eq!(limits.requests_in_flight(), 1);
                tokio::time::sleep(pace).await;
            }
        };
        unless_stalled(Box::pin(send)).await.is_some()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_client_gets_all_and_a_stalled_one_gives_its_turn_back() {
        let limits = Limits::default();
        assert!(is_sent(&limits, MAX_STALL - Duration::from_secs(1)).await);
        assert!(!is_sent(&limits, MAX_STALL + Duration::from_secs(1)).await);
        assert_eq!(limits.requests_in_flight(), 0);
    }
}
