//! A list, item by item.

use bytes::Bytes;
use futures::{Stream, stream};
use http_body_util::BodyExt;
use kube::client::Body;

use crate::error::{HostError, within_timeout};
use crate::request::{JSON, Request};
use crate::splitter::Splitter;

/// Bounds the host's work for one request.
const PAGE: &str = "500";
pub(crate) const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// The objects to list or watch.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    /// From [`crate::path`].
    pub path: String,
    /// A label selector, or empty.
    pub labels: String,
    /// The name of the one object, or empty.
    pub name: String,
    /// Whether only their metadata is wanted.
    pub metadata_only: bool,
}

impl Collection {
    /// A request for it.
    pub fn request(&self) -> Request {
        let name = self.name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let fields = if name.is_empty() { name } else { format!("metadata.name={name}") };
        Request::get(self.path.clone()).query("labelSelector", &self.labels).query("fieldSelector", &fields)
    }

    /// A request for it as it is now, or was at an exact revision.
    pub fn request_at(&self, revision: Option<u64>) -> Request {
        let Some(revision) = revision else { return self.request() };
        self.request().query("resourceVersion", &revision.to_string()).query("resourceVersionMatch", "Exact")
    }
}

/// A part of a list.
pub enum Listed {
    /// One object, as JSON.
    Item(Bytes),
    /// The end, with the list's resourceVersion.
    End(String),
}

/// Lists the objects as they are now, or were at an exact revision. It holds one in memory at a time.
pub fn list(
    client: kube::Client,
    collection: Collection,
    revision: Option<u64>,
) -> impl Stream<Item = Result<Listed, HostError>> + Send {
    let page = Page::Wanted(collection.request_at(revision));
    stream::try_unfold(Lister { client, collection, page, splitter: Splitter::default() }, Lister::step)
}

enum Page {
    Wanted(Request),
    Arriving(Body),
    Arrived,
    Last,
}

struct Lister {
    client: kube::Client,
    collection: Collection,
    page: Page,
    splitter: Splitter,
}

impl Lister {
    async fn step(mut self) -> Result<Option<(Listed, Self)>, HostError> {
        loop {
            if let Some(item) = self.splitter.next_item().map_err(HostError::Failed)? {
                return Ok(Some((Listed::Item(item), self)));
            }
            self.page = match std::mem::replace(&mut self.page, Page::Last) {
                Page::Wanted(request) => {
                    let accept = if self.collection.metadata_only { METADATA_LIST } else { JSON };
                    let response = within_timeout(request.query("limit", PAGE).accept(accept).send(&self.client));
                    self.splitter = Splitter::default();
                    Page::Arriving(response.await?.into_body())
                }
                Page::Arriving(mut body) => {
                    let frame = within_timeout(async { body.frame().await.transpose() }).await?;
                    let chunk = frame.map(|frame| frame.into_data().unwrap_or_default());
                    self.splitter.push(chunk.as_deref());
                    if chunk.is_some() { Page::Arriving(body) } else { Page::Arrived }
                }
                Page::Arrived => {
                    let end = self.splitter.finish().map_err(HostError::Failed)?;
                    match end.continue_.filter(|token| !token.is_empty()) {
                        // The token names the revision.
                        Some(token) => Page::Wanted(self.collection.request().query("continue", &token)),
                        None => return Ok(Some((Listed::End(end.resource_version.unwrap_or_default()), self))),
                    }
                }
                Page::Last => return Ok(None),
            };
        }
    }
}
