//! watch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use apps_api::{Application, Kind};
use apps_machinery::ApiError;
use apps_machinery::accept::Encoding;
use apps_machinery::options::ListOptions;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::time::Instant;

use super::call::Call;
use super::chunks::{self, Chunk};
use super::present::Presenter;
use crate::Server;
use crate::http::reply::{self, JSON, Outcome, to_json};
use crate::limits::{Flow, Ticket};
use crate::storage::{Event, EventType, Selection, View, Watch};

const BOOKMARK_EVERY: Duration = Duration::from_secs(60);

pub async fn watch(call: &Call, turn: Option<Arc<Ticket>>) -> Outcome {
    let (presenter, options) = (Presenter::for_object(call)?, ListOptions::parse(call.context.query())?);
    if presenter.encoding() != Encoding::Json {
        return Err(ApiError::not_acceptable(&[JSON, "application/json;stream=watch"]));
    }
    let selection = Selection::new(&call.kind, call.key(), &options);
    let (initial, watch) = call.server.store.watch(selection, &options, &call.flow).await?;
    let timeout = options.timeout.unwrap_or_else(|| Duration::from_secs(fastrand::u64(1800..3600)));
    let watcher = Watcher {
        server: call.server.clone(),
        flow: call.flow.clone(),
        pending: initial.into_iter().map(|version| Event { type_: EventType::Added, version }).collect(),
        phase: Phase::Initial { marked: options.send_initial_events == Some(true), _turn: turn },
        bookmarks: options.allow_bookmarks,
        next_bookmark: Instant::now() + BOOKMARK_EVERY,
        over: end(call.server.clone(), call.kind.clone(), Instant::now() + timeout).boxed(),
        sent_columns: false,
        presenter,
        watch,
    };
    let next = async |mut watcher: Watcher| Some((Ok(watcher.next_chunk().await?.into()), watcher));
    Ok(reply::stream(JSON, futures::stream::unfold(watcher, next)))
}

/// As for a CRD, a change to the definition ends the watch. The client resumes under the new one.
async fn end(server: Arc<Server>, kind: Arc<Kind>, deadline: Instant) {
    let mut catalog = server.definitions.subscribe();
    let redefined = catalog.wait_for(|now| now.kind(&kind.resource.plural).is_none_or(|now| now.id != kind.id));
    tokio::select! {
        () = redefined.map(drop) => {}
        () = tokio::time::sleep_until(deadline) => {}
        () = server.draining.cancelled() => {}
    }
}

enum Phase {
    /// The initial events are as many as a list's items, so they keep the request's turn.
    Initial {
        marked: bool,
        _turn: Option<Arc<Ticket>>,
    },
    Live,
    /// Catching up for the last time.
    Closing,
    Closed,
}

struct Watcher {
    server: Arc<Server>,
    flow: Flow,
    presenter: Presenter,
    watch: Watch,
    /// Taken from the watch, and not yet sent.
    pending: VecDeque<Event>,
    phase: Phase,
    bookmarks: bool,
    next_bookmark: Instant,
    over: BoxFuture<'static, ()>,
    sent_columns: bool,
}

impl Watcher {
    async fn next_chunk(&mut self) -> Option<Chunk> {
        while !matches!(self.phase, Phase::Closed) {
            match self.step().await {
                Ok(Some(chunk)) => return Some(chunk),
                Ok(None) => {}
                Err(error) => {
                    self.phase = Phase::Closed;
                    let mut bytes = Vec::new();
                    write_event(&mut bytes, "ERROR", |out| out.extend(to_json(error.status())));
                    return Some(bytes.into());
                }
            }
        }
        None
    }

    async fn step(&mut self) -> Result<Option<Chunk>, ApiError> {
        if !self.pending.is_empty() {
            return self.events().await.map(Some);
        }
        if let Phase::Initial { marked, .. } = self.phase {
            (self.phase, self.pending) = (Phase::Live, VecDeque::new());
            return Ok(if marked { self.bookmark(true) } else { None });
        }
        if matches!(self.phase, Phase::Live) && (&mut self.over).now_or_never().is_some() {
            self.phase = Phase::Closing;
        }
        self.pending = self.watch.take_events()?.into();
        if !self.pending.is_empty() {
            return Ok(None);
        }
        if matches!(self.phase, Phase::Closing) {
            self.phase = Phase::Closed;
            return Ok(self.bookmark(false));
        }
        if self.next_bookmark <= Instant::now() {
            self.next_bookmark = Instant::now() + BOOKMARK_EVERY;
            return Ok(self.bookmark(false));
        }
        tokio::select! {
            () = self.watch.changed() => {}
            () = tokio::time::sleep_until(self.next_bookmark) => {}
            () = &mut self.over => self.phase = Phase::Closing,
        }
        Ok(None)
    }

    async fn events(&mut self) -> Result<Chunk, ApiError> {
        fn version(event: &Event) -> &crate::storage::Version {
            &event.version
        }
        let kind = self.presenter.kind.clone();
        let (count, mut chunk) = chunks::reserve(&self.flow, Vec::new(), self.pending.iter().map(version)).await;
        for _ in 0..count {
            let Event { type_, version } = self.pending.pop_front().expect("they were counted");
            let body = self.server.store.load(&kind, &version).await?;
            let (type_, view) = match type_ {
                EventType::Added => ("ADDED", body.view(&kind)),
                EventType::Modified => ("MODIFIED", body.view(&kind)),
                EventType::Deleted(revision) => ("DELETED", body.departed(&kind, revision)),
            };
            self.write(&mut chunk.bytes, type_, &view);
        }
        Ok(chunk)
    }

    fn bookmark(&mut self, ends_initial_events: bool) -> Option<Chunk> {
        if !self.bookmarks {
            return None;
        }
        let kind = self.presenter.kind.clone();
        let mut object = Application {
            api_version: kind.resource.api_version(),
            kind: kind.resource.kind.clone(),
            ..Application::default()
        };
        object.metadata.resource_version = Some(self.watch.cursor().to_string());
        object.metadata.annotations =
            ends_initial_events.then(|| [("k8s.io/initial-events-end".into(), "true".into())].into());
        let mut bytes = Vec::new();
        self.write(&mut bytes, "BOOKMARK", &View::new(&kind, &object));
        Some(bytes.into())
    }

    fn write(&mut self, out: &mut Vec<u8>, type_: &str, view: &View) {
        let with_columns = !std::mem::replace(&mut self.sent_columns, true);
        write_event(out, type_, |out| self.presenter.write_object(out, view, with_columns));
    }
}

fn write_event(out: &mut Vec<u8>, type_: &str, write_object: impl FnOnce(&mut Vec<u8>)) {
    [r#"{"type":""#, type_, r#"","object":"#].iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
    write_object(out);
    out.extend_from_slice(b"}\n");
}
