//! Lists and watches of HelmReleases.

use apps_api::Release;
use futures::future::OptionFuture;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use http::Method;
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use super::metadata::{self, Versions};
use super::releases::{Query, url};
use super::{Host, HostError, within_timeout};
use crate::reply::JSON;

/// Bounds the memory that a list takes while it is parsed.
const PAGE: usize = 500;

/// Which releases of our group to ask for. An empty part selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: String,
    pub namespace: String,
    pub release_name: String,
    /// More label requirements, in the release's terms.
    pub labels: Vec<String>,
}

/// A stretch of the host's list.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    /// The host's continue token, unless it starts at the beginning.
    pub from: Option<String>,
    pub limit: Option<usize>,
}

impl Part {
    pub const WHOLE: Self = Self { from: None, limit: None };
}

/// What the host says of a part, beside its items.
#[derive(Clone, Debug)]
pub struct End {
    pub revision: u64,
    /// The token for the next part, if a limit may have left some out.
    pub next: Option<String>,
}

impl End {
    pub(super) fn of(list: ListMeta) -> Result<Self, HostError> {
        Self::new(&list.resource_version.unwrap_or_default(), list.continue_.unwrap_or_default())
            .map_err(HostError::Failed)
    }

    pub(super) fn new(resource_version: &str, token: String) -> anyhow::Result<Self> {
        Ok(Self { revision: resource_version.parse()?, next: Some(token).filter(|token| !token.is_empty()) })
    }
}

/// One line of a watch.
pub enum WatchEvent {
    Applied(Release),
    Deleted(Release),
    Bookmark(u64),
}

impl Host {
    /// The versions of the releases, now or at an exact revision.
    pub async fn versions(&self, scope: &Scope, at: Option<u64>, part: &Part) -> Result<Versions, HostError> {
        let url = url(&scope.namespace, "", &self.list_query(scope, at, part));
        within_timeout(async {
            let response = self.send(Method::GET, url, metadata::ACCEPT, Vec::new()).await?;
            let (mut chunks, mut reader) = (response.into_body().into_data_stream(), metadata::Reader::default());
            while let Some(chunk) = chunks.try_next().await? {
                reader.push(&chunk).map_err(HostError::Failed)?;
            }
            reader.finish().map_err(HostError::Failed)
        })
        .await
    }

    /// Visits the releases as they are now or were at an exact revision.
    pub async fn list(
        &self,
        scope: &Scope,
        at: Option<u64>,
        part: &Part,
        mut visit: impl FnMut(Release),
    ) -> Result<End, HostError> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: ListMeta,
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }
        let fetch = |from, wanted: usize| {
            let query = self.list_query(scope, at, &Part { from, limit: Some(wanted.min(PAGE)) });
            self.fetch(Method::GET, url(&scope.namespace, "", &query), JSON, Vec::new())
        };
        let mut wanted = part.limit.unwrap_or(usize::MAX);
        let mut body = fetch(part.from.clone(), wanted).await?;
        loop {
            let Page { metadata, items } = serde_json::from_slice(&body).map_err(HostError::failed)?;
            let end = End::of(metadata)?;
            wanted = wanted.saturating_sub(items.len());
            // The host prepares the next page meanwhile. Yielding lets the request go out.
            let next = OptionFuture::from((end.next.is_some() && wanted > 0).then(|| fetch(end.next.clone(), wanted)));
            let visit_all = async {
                for item in items {
                    visit(Release::parse(item.get().as_bytes()).map_err(HostError::failed)?);
                    tokio::task::yield_now().await;
                }
                Ok(())
            };
            match tokio::try_join!(next.map(Option::transpose), visit_all)? {
                (Some(next), ()) => body = next,
                (None, ()) => return Ok(end),
            }
        }
    }

    /// The changes to all releases of our group after a revision, until the host ends the watch.
    pub async fn watch(
        &self,
        after: u64,
        seconds: u64,
    ) -> Result<impl Stream<Item = Result<WatchEvent, HostError>>, HostError> {
        let mut query = self.list_query(&Scope::default(), None, &Part::WHOLE);
        query.extend([
            ("watch", "true".to_owned()),
            ("allowWatchBookmarks", "true".to_owned()),
            ("resourceVersion", after.to_string()),
            ("timeoutSeconds", seconds.to_string()),
        ]);
        let response = within_timeout(self.send(Method::GET, url("", "", &query), JSON, Vec::new())).await?;
        let reader = StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        let lines = FramedRead::new(reader, AnyDelimiterCodec::new(b"\n".to_vec(), Vec::new()));
        Ok(lines.map(|line| watch_event(&line.map_err(HostError::failed)?)))
    }

    pub(super) fn list_query(&self, scope: &Scope, at: Option<u64>, part: &Part) -> Query<'static> {
        let layout = &self.layout;
        let kind = match scope.kind.as_str() {
            "" => layout.kind_label.clone(),
            kind => format!("{}={kind}", layout.kind_label),
        };
        let labels = [&[kind, format!("{}={}", layout.group_label, layout.group)], scope.labels.as_slice()].concat();
        let mut query = vec![("labelSelector", labels.join(","))];
        if !scope.release_name.is_empty() {
            query.push(("fieldSelector", format!("metadata.name={}", scope.release_name)));
        }
        match (&part.from, at) {
            // The token names its revision.
            (Some(token), _) => query.push(("continue", token.clone())),
            (None, Some(revision)) => {
                query.extend([("resourceVersion", revision.to_string()), ("resourceVersionMatch", "Exact".to_owned())])
            }
            (None, None) => {}
        }
        query.extend(part.limit.map(|limit| ("limit", limit.to_string())));
        query
    }
}

fn watch_event(line: &[u8]) -> Result<WatchEvent, HostError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let line: Line<'_> = serde_json::from_slice(line).map_err(HostError::failed)?;
    let release = || Release::parse(line.object.get().as_bytes()).map_err(HostError::failed);
    match line.r#type {
        "ADDED" | "MODIFIED" => Ok(WatchEvent::Applied(release()?)),
        "DELETED" => Ok(WatchEvent::Deleted(release()?)),
        "BOOKMARK" => Ok(WatchEvent::Bookmark(release()?.revision())),
        _ => Err(HostError::Refused(serde_json::from_str(line.object.get()).map_err(HostError::failed)?)),
    }
}
