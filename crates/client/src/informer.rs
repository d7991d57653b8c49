//! Listing and then watching, without end.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use crate::error::{HostError, TIMEOUT};
use crate::list::{Collection, Listed, METADATA_LIST, list};
use crate::request::JSON;

/// A watch on a connection that has gone silent looks like a watch on an idle host. So the host is asked to end each
/// after this many seconds, and one that is still open [`GRACE`] later is dead.
const WATCH_SECONDS: std::ops::Range<u64> = 25..31;
const GRACE: Duration = Duration::from_secs(4);
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/// What an informer has to tell. Objects are JSON.
#[derive(Debug)]
pub enum Event {
    /// A list begins, which replaces all that was known once it is done.
    ListBegins,
    /// One object of that list.
    ListItem(Bytes),
    /// The list is done, at this resourceVersion.
    ListDone(String),
    /// An object was added or changed.
    Applied(Bytes),
    /// An object is gone, or no longer selected.
    Deleted(Bytes),
    /// There is no other change up to this resourceVersion.
    Bookmark(String),
    /// An attempt failed. It is logged, and the informer tries again.
    Failed(HostError),
}

/// Keeps its reader up to date on a collection.
pub fn inform(client: kube::Client, collection: Collection) -> impl Stream<Item = Event> + Send + Unpin {
    let informer = Informer { client, collection, state: State::Unlisted, revision: String::new(), failures: 0 };
    Box::pin(stream::unfold(informer, async |mut informer| Some((informer.next().await, informer))))
}

enum State {
    Unlisted,
    Listing(BoxStream<'static, Result<Listed, HostError>>),
    /// `doubted` after a watch that brought nothing.
    Listed {
        doubted: bool,
    },
    Watching {
        lines: BoxStream<'static, Result<Bytes, HostError>>,
        began: Instant,
        deadline: Instant,
        heard: bool,
    },
}

struct Informer {
    client: kube::Client,
    collection: Collection,
    state: State,
    /// Everything up to this resourceVersion has been told.
    revision: String,
    /// In a row.
    failures: u32,
}

impl Informer {
    async fn next(&mut self) -> Event {
        loop {
            let error = match self.step().await {
                Ok(Some(event)) => return event,
                Ok(None) => continue,
                Err(error) => error,
            };
            self.failures += 1;
            self.state = match (&self.state, error.code()) {
                // Our revision is no longer in the host's history, or, after a restore, not in it yet.
                (State::Unlisted | State::Listing(_), _) | (_, Some(410 | 504)) => State::Unlisted,
                _ => State::Listed { doubted: false },
            };
            if error.code() != Some(410) {
                tracing::warn!(error = error.detail(), "cannot watch {}", self.collection.path);
            }
            return Event::Failed(error);
        }
    }

    async fn step(&mut self) -> Result<Option<Event>, HostError> {
        match &mut self.state {
            State::Unlisted => {
                self.pause().await;
                self.state = State::Listing(list(self.client.clone(), self.collection.clone(), None).boxed());
                Ok(Some(Event::ListBegins))
            }
            State::Listing(items) => match items.try_next().await?.expect("a list ends with its revision") {
                Listed::Item(object) => Ok(Some(Event::ListItem(object))),
                Listed::End(revision) => {
                    (self.state, self.revision) = (State::Listed { doubted: false }, revision.clone());
                    Ok(Some(Event::ListDone(revision)))
                }
            },
            &mut State::Listed { doubted } => {
                self.pause().await;
                if doubted {
                    self.check_revision().await?;
                }
                self.watch().await.map(|()| None)
            }
            State::Watching { lines, began, deadline, heard } => {
                let line = timeout_at(*deadline, lines.try_next()).await.map_err(|_| HostError::Timeout);
                let was_lasting = began.elapsed() > Duration::from_secs(1);
                if was_lasting {
                    self.failures = 0;
                }
                let Some(line) = line?? else {
                    // A host that is shutting down ends every watch at once.
                    self.failures += u32::from(!was_lasting);
                    self.state = State::Listed { doubted: !*heard };
                    return Ok(None);
                };
                *heard = true;
                let (event, revision) = parse(&line)?;
                self.revision = revision;
                Ok(Some(event))
            }
        }
    }

    /// The pauses stay short, since what we serve goes stale meanwhile.
    async fn pause(&mut self) {
        if self.failures > 0 {
            let pause = Duration::from_millis(50 << self.failures.min(5));
            tokio::time::sleep(pause.mul_f64(1.0 + fastrand::f64() / 2.0)).await;
        }
    }

    /// A host that was restored to before our revision accepts a watch from there, and says nothing. It refuses a list.
    async fn check_revision(&mut self) -> Result<(), HostError> {
        let request = self.collection.request().query("resourceVersion", &self.revision);
        let request = request.query("resourceVersionMatch", "NotOlderThan").query("limit", "1");
        request.accept(METADATA_LIST).bytes(&self.client).await.map(drop)
    }

    async fn watch(&mut self) -> Result<(), HostError> {
        let seconds = fastrand::u64(WATCH_SECONDS);
        let request = self.collection.request().query("watch", "true").query("allowWatchBookmarks", "true");
        let request = request.query("resourceVersion", &self.revision).query("timeoutSeconds", &seconds.to_string());
        let request = request.accept(if self.collection.metadata_only { METADATA } else { JSON });
        // The pool's other connections may be silent too. Only a host that is slow on new ones gets longer.
        let patience = if self.failures < 3 { GRACE } else { TIMEOUT };
        let response = timeout(patience, request.send(&self.client)).await.map_err(|_| HostError::Timeout)??;

        let reader = StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        let lines = FramedRead::new(reader, AnyDelimiterCodec::new(b"\n".to_vec(), Vec::new()));
        let (lines, began) = (lines.map_err(HostError::failed).boxed(), Instant::now());
        let deadline = began + Duration::from_secs(seconds) + GRACE;
        self.state = State::Watching { lines, began, deadline, heard: false };
        Ok(())
    }
}

/// A watch's event, and its resourceVersion.
fn parse(line: &Bytes) -> Result<(Event, String), HostError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        resource_version: String,
    }
    let Line { r#type, object } = serde_json::from_slice(line).map_err(HostError::failed)?;
    if r#type == "ERROR" {
        return Err(HostError::Refused(serde_json::from_str(object.get()).map_err(HostError::failed)?));
    }
    let revision = serde_json::from_str::<Object>(object.get()).map_err(HostError::failed)?.metadata.resource_version;
    let event = match r#type {
        "BOOKMARK" => Event::Bookmark(revision.clone()),
        "DELETED" => Event::Deleted(line.slice_ref(object.get().as_bytes())),
        _ => Event::Applied(line.slice_ref(object.get().as_bytes())),
    };
    Ok((event, revision))
}
