//! Following the logs of all of an application's pods, also of those that start later.

use std::collections::HashMap;
use std::time::Duration;

use apps_machinery::ApiError;
use apps_machinery::options::LogOptions;
use bytes::Bytes;
use futures::stream::{BoxStream, SelectAll};
use futures::{FutureExt, Stream, StreamExt, stream};
use jiff::Timestamp;

use super::container::Container;
use crate::handlers::call::Call;

/// How often the tree is read for new pods and restarts.
const EVERY: Duration = Duration::from_secs(3);

enum Step {
    Lines(Bytes),
    /// A container's log has ended, or could not be opened.
    Closed(String, State),
    /// The application's containers now. None once it is gone.
    Looked(Option<Vec<Container>>),
}

enum State {
    Open,
    NotStarted,
    Ended { at: Timestamp, restarts: i64 },
}

struct Follower {
    call: Call,
    options: LogOptions,
    states: HashMap<String, State>,
    steps: SelectAll<BoxStream<'static, Step>>,
}

/// It ends with the application, whose release has this UID.
pub fn follow(
    call: Call,
    options: LogOptions,
    uid: Option<String>,
    containers: Vec<Container>,
) -> Result<impl Stream<Item = Bytes>, ApiError> {
    let looks = stream::unfold((call.clone(), options.clone(), uid), async |(call, options, uid)| {
        let containers = loop {
            tokio::time::sleep(EVERY).await;
            match super::containers(&call, &options).await {
                Ok((now, containers)) => break (now == uid).then_some(containers),
                Err(error) if error.code() == 404 => break None,
                Err(_) => {}
            }
        };
        Some((Step::Looked(containers), (call, options, uid)))
    });
    let (start, steps) = (options.start.clone(), stream::select_all([looks.boxed()]));
    let mut follower = Follower { call, options, states: HashMap::new(), steps };
    containers.into_iter().try_for_each(|container| follower.open(container, start.clone()))?;
    Ok(stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower))))
}

impl Follower {
    async fn next(&mut self) -> Option<Bytes> {
        loop {
            match self.steps.next().await? {
                Step::Lines(lines) => return Some(lines),
                Step::Closed(key, state) => drop(self.states.insert(key, state)),
                Step::Looked(containers) => self.catch_up(containers?),
            }
        }
    }

    fn catch_up(&mut self, containers: Vec<Container>) {
        let mut before = std::mem::take(&mut self.states);
        for container in containers {
            let (key, state) = (container.key(), before.remove(&container.key()));
            let start = match &state {
                None | Some(State::NotStarted) => Some(Vec::new()),
                Some(State::Ended { at, restarts }) if *restarts != container.restarts => {
                    Some(vec![("sinceTime", at.to_string())])
                }
                Some(_) => None,
            };
            // Past the caller's limit, it is tried again at the next look.
            if start.is_none_or(|start| self.open(container, start).is_err()) {
                self.states.extend(state.map(|state| (key, state)));
            }
        }
    }

    fn open(&mut self, container: Container, start: Vec<(&'static str, String)>) -> Result<(), ApiError> {
        let (ticket, client, options) =
            (self.call.flow.log_streams(1)?, self.call.server.client.clone(), self.options.clone());
        let key = container.key();
        self.states.insert(key.clone(), State::Open);
        let steps = async move {
            let Ok(log) = container.open(&client, &options, &start).await else {
                return stream::iter([Step::Closed(key, State::NotStarted)]).boxed();
            };
            let lines = container.prefixed(Ok(log)).map(Step::Lines);
            let end = async move {
                drop(ticket);
                Step::Closed(key, State::Ended { at: Timestamp::now(), restarts: container.restarts })
            };
            lines.chain(end.into_stream()).boxed()
        };
        self.steps.push(steps.flatten_stream().boxed());
        Ok(())
    }
}
