//! watch. Each watcher reads the cache's history at its own pace, from a cursor.

use std::sync::Arc;
use std::time::Duration;

use apps_api::Application;
use apps_machinery::ApiError;
use apps_machinery::accept::Encoding;
use apps_machinery::options::ListOptions;
use bytes::Bytes;
use tokio::sync::mpsc::{self, error::SendTimeoutError};
use tokio::time::{Instant, MissedTickBehavior};

use super::Call;
use super::chunks::CHUNK;
use super::present::Presenter;
use super::selection::Selection;
use super::snapshot::Freshness;
use crate::Server;
use crate::cache::{Change, Changes, Entry, Expired, View};
use crate::host::Part;
use crate::reply::{self, JSON, Outcome, to_json};

const BOOKMARK_EVERY: Duration = Duration::from_secs(60);
/// A watcher that takes nothing for this long is dropped.
const MAX_STALL: Duration = Duration::from_secs(15);
const CHANGES_AT_ONCE: usize = 256;
/// A larger object is sent from the cache's own buffer, not copied for each watcher.
const COPY_UP_TO: usize = 16 << 10;

pub async fn watch(call: &Call) -> Outcome {
    let (presenter, options) = (Presenter::for_object(call)?, ListOptions::parse(call.context.query())?);
    if presenter.encoding() != Encoding::Json {
        return Err(ApiError::not_acceptable(&[JSON, "application/json;stream=watch"]));
    }
    let selection = Selection::new(call, &options);
    let (cursor, initial) = match options.resource_version {
        oldest if options.wants_initial_events() => {
            let freshness = oldest.map_or(Freshness::Consistent, Freshness::NotOlderThan);
            let snapshot = call.snapshot(&selection, freshness, &Part::WHOLE).await?;
            (snapshot.revision, snapshot.entries)
        }
        None => (call.host_revision(0).await?, Arc::default()),
        Some(0) => (call.server.cache.revision(), Arc::default()),
        Some(revision) => (revision, Arc::default()),
    };

    let (sender, mut receiver) = mpsc::channel(1);
    let timeout = options.timeout.unwrap_or_else(|| Duration::from_secs(fastrand::u64(1800..3600)));
    let watcher = Watcher {
        server: call.server.clone(),
        bookmarks: options.allow_bookmarks,
        buffer: Vec::new(),
        sent_columns: false,
        presenter,
        selection,
        cursor,
        sender,
    };
    tokio::spawn(watcher.run(initial, options.send_initial_events == Some(true), Instant::now() + timeout));
    Ok(reply::stream(JSON, futures::stream::poll_fn(move |context| receiver.poll_recv(context))))
}

struct Watcher {
    server: Arc<Server>,
    presenter: Presenter,
    selection: Selection,
    bookmarks: bool,
    /// The client has been sent every change up to this revision. It may be ahead of the cache.
    cursor: u64,
    buffer: Vec<u8>,
    sent_columns: bool,
    sender: mpsc::Sender<Bytes>,
}

/// The watch is over: the client left, stalled, or has been told why.
struct Ended;

impl Watcher {
    async fn run(mut self, initial: Arc<[Arc<Entry>]>, mark_initial_end: bool, deadline: Instant) -> Result<(), Ended> {
        let (server, kind) = (self.server.clone(), self.presenter.kind.clone());
        let (mut changed, mut catalog) = (server.cache.subscribe(&kind.resource.kind), server.definitions.subscribe());
        for entry in initial.iter() {
            self.event("ADDED", &entry.view(&kind)).await?;
        }
        drop(initial);
        if mark_initial_end {
            self.bookmark(true).await?;
        }

        let mut bookmarks = tokio::time::interval_at(Instant::now() + BOOKMARK_EVERY, BOOKMARK_EVERY);
        bookmarks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // As for a CRD, a change to the definition ends the watch. The client resumes under the new one.
        let redefined = async {
            drop(catalog.wait_for(|now| now.kind(&kind.resource.plural).is_none_or(|now| now.id != kind.id)).await);
        };
        let sender = self.sender.clone();
        let mut over = std::pin::pin!(async {
            tokio::select! {
                () = redefined => {}
                () = tokio::time::sleep_until(deadline) => {}
                () = server.draining.cancelled() => {}
                () = sender.closed() => {}
            }
        });
        loop {
            self.catch_up().await?;
            tokio::select! {
                _ = changed.changed() => {}
                _ = bookmarks.tick() => {
                    self.catch_up().await?;
                    self.bookmark(false).await?;
                }
                () = &mut over => break,
            }
        }
        self.catch_up().await?;
        self.bookmark(false).await?;
        self.flush().await
    }

    async fn catch_up(&mut self) -> Result<(), Ended> {
        loop {
            match self.server.cache.since(&self.presenter.kind.resource.kind, self.cursor, CHANGES_AT_ONCE) {
                Ok(Changes { changes, through }) => {
                    for change in &changes {
                        self.change(change).await?;
                    }
                    self.cursor = through;
                    if changes.len() < CHANGES_AT_ONCE {
                        return self.flush().await;
                    }
                }
                Err(Expired(oldest)) => {
                    let error = ApiError::expired(format!("too old resource version: {} ({oldest})", self.cursor));
                    self.frame("ERROR", to_json(error.status()).into()).await?;
                    return self.flush().await.and(Err(Ended));
                }
            }
        }
    }

    /// To a watcher with a selector, an object that enters it is added and one that leaves it is deleted.
    async fn change(&mut self, change: &Change) -> Result<(), Ended> {
        let kind = &self.presenter.kind;
        let [before, after] =
            [&change.before, &change.after].map(|entry| entry.as_ref().filter(|entry| self.selection.matches(entry)));
        let (type_, view) = match (before, after) {
            (None, Some(after)) => ("ADDED", after.view(kind)),
            (Some(_), Some(after)) => ("MODIFIED", after.view(kind)),
            (Some(before), None) => ("DELETED", change.departed(kind, before)),
            (None, None) => return Ok(()),
        };
        self.event(type_, &view).await
    }

    async fn bookmark(&mut self, ends_initial_events: bool) -> Result<(), Ended> {
        if !self.bookmarks {
            return Ok(());
        }
        let kind = &self.presenter.kind;
        let mut object = Application {
            api_version: kind.resource.api_version(),
            kind: kind.resource.kind.clone(),
            ..Application::default()
        };
        object.metadata.resource_version = Some(self.cursor.to_string());
        object.metadata.annotations =
            ends_initial_events.then(|| [("k8s.io/initial-events-end".into(), "true".into())].into());
        self.event("BOOKMARK", &View::new(kind, &object)).await
    }

    async fn event(&mut self, type_: &str, view: &View) -> Result<(), Ended> {
        let object = self.presenter.encode(view, !self.sent_columns);
        self.sent_columns = true;
        self.frame(type_, object).await
    }

    async fn frame(&mut self, type_: &str, object: Bytes) -> Result<(), Ended> {
        self.buffer.reserve(object.len().min(COPY_UP_TO) + 32);
        [r#"{"type":""#, type_, r#"","object":"#]
            .iter()
            .for_each(|part| self.buffer.extend_from_slice(part.as_bytes()));
        if object.len() > COPY_UP_TO {
            self.flush().await?;
            self.send(object).await?;
        } else {
            self.buffer.extend_from_slice(&object);
        }
        self.buffer.extend_from_slice(b"}\n");
        if self.buffer.len() >= CHUNK { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> Result<(), Ended> {
        match std::mem::take(&mut self.buffer) {
            buffer if buffer.is_empty() => Ok(()),
            buffer => self.send(buffer.into()).await,
        }
    }

    async fn send(&self, chunk: Bytes) -> Result<(), Ended> {
        let sent = self.sender.send_timeout(chunk, MAX_STALL).await;
        if matches!(sent, Err(SendTimeoutError::Timeout(_))) {
            self.server.metrics.terminated_watchers.inc();
        }
        sent.map_err(|_| Ended)
    }
}
