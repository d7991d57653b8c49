//! Requests for HelmReleases.

use apps_api::Release;
use apps_api::release::{API_VERSION, FIELD_MANAGER};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Response};
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ListMeta, Preconditions, Status};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use super::metadata::{self, Versions};
use super::{Host, HostError, within_timeout};
use crate::reply::{JSON, to_json};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
/// Bounds the memory that a list takes while it is parsed.
const PAGE: &str = "500";

type Query<'a> = Vec<(&'a str, String)>;

/// Which releases of our group to ask for. An empty part selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: String,
    pub namespace: String,
    pub release_name: String,
    /// More label requirements, in the release's terms.
    pub labels: Vec<String>,
}

/// One line of a watch.
pub enum WatchEvent {
    Applied(Release),
    Deleted(Release),
    Bookmark(u64),
}

impl Host {
    pub async fn get(&self, namespace: &str, name: &str) -> Result<Release, HostError> {
        self.exchange(Method::GET, url(namespace, name, &[]), Vec::new()).await
    }

    pub async fn create(&self, release: &Release, dry_run: bool) -> Result<Release, HostError> {
        self.exchange(Method::POST, url(&release.metadata.namespace, "", &write_query(dry_run)), release.to_json())
            .await
    }

    /// A compare-and-swap on the release's resourceVersion.
    pub async fn replace(&self, mut release: Release, dry_run: bool) -> Result<Release, HostError> {
        release.status = None;
        let url = url(&release.metadata.namespace, &release.metadata.name, &write_query(dry_run));
        self.exchange(Method::PUT, url, release.to_json()).await
    }

    /// Deletes exactly this version of the release. Returns it if finalizers hold it back.
    pub async fn delete(&self, release: &Release, dry_run: bool) -> Result<Option<Release>, HostError> {
        let meta = &release.metadata;
        let options = DeleteOptions {
            preconditions: Some(Preconditions {
                uid: meta.uid.clone(),
                resource_version: meta.resource_version.clone(),
            }),
            dry_run: dry_run.then(|| vec!["All".to_owned()]),
            ..DeleteOptions::default()
        };
        let body = self.fetch(Method::DELETE, url(&meta.namespace, &meta.name, &[]), JSON, to_json(&options)).await?;
        match serde_json::from_slice::<Status>(&body) {
            Ok(_) => Ok(None),
            Err(_) => Release::parse(&body).map(Some).map_err(HostError::failed),
        }
    }

    /// The versions of all the releases or of the `first` few, now or at an exact revision.
    pub async fn versions(&self, scope: &Scope, at: Option<u64>, first: Option<usize>) -> Result<Versions, HostError> {
        let mut query = self.list_query(scope, at);
        query.extend(first.map(|limit| ("limit", limit.to_string())));
        within_timeout(async {
            let response =
                self.send(Method::GET, url(&scope.namespace, "", &query), metadata::ACCEPT, Vec::new()).await?;
            let (mut chunks, mut reader) = (response.into_body().into_data_stream(), metadata::Reader::default());
            while let Some(chunk) = chunks.try_next().await? {
                reader.push(&chunk).map_err(HostError::Failed)?;
            }
            reader.finish().map_err(HostError::Failed)
        })
        .await
    }

    /// Visits the releases as they are now or were at an exact revision, and returns that revision.
    pub async fn list(&self, scope: &Scope, at: Option<u64>, mut visit: impl FnMut(Release)) -> Result<u64, HostError> {
        #[derive(Deserialize)]
        struct Page {
            metadata: ListMeta,
            items: Vec<Release>,
        }
        let fetch = |mut query: Query<'static>| async move {
            query.push(("limit", PAGE.to_owned()));
            let body = self.fetch(Method::GET, url(&scope.namespace, "", &query), JSON, Vec::new()).await?;
            serde_json::from_slice::<Page>(&body).map_err(HostError::failed)
        };
        let mut page = fetch(self.list_query(scope, at)).await?;
        while let Some(token) = page.metadata.continue_.filter(|token| !token.is_empty()) {
            let query = [self.list_query(scope, None), vec![("continue", token)]].concat();
            // The host prepares the next page meanwhile. Yielding lets the request go out.
            let visit_all = async {
                for release in page.items {
                    visit(release.trimmed());
                    tokio::task::yield_now().await;
                }
            };
            page = tokio::join!(fetch(query), visit_all).0?;
        }
        page.items.into_iter().map(Release::trimmed).for_each(visit);
        page.metadata.resource_version.unwrap_or_default().parse().map_err(HostError::failed)
    }

    /// The changes to all releases of our group after a revision, until the host ends the watch.
    pub async fn watch(
        &self,
        after: u64,
        seconds: u64,
    ) -> Result<impl Stream<Item = Result<WatchEvent, HostError>>, HostError> {
        let mut query = self.list_query(&Scope::default(), None);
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

    fn list_query(&self, scope: &Scope, at: Option<u64>) -> Query<'static> {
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
        if let Some(revision) = at {
            query.extend([("resourceVersion", revision.to_string()), ("resourceVersionMatch", "Exact".to_owned())]);
        }
        query
    }

    async fn exchange(&self, method: Method, url: String, body: Vec<u8>) -> Result<Release, HostError> {
        Release::parse(&self.fetch(method, url, JSON, body).await?).map_err(HostError::failed)
    }

    async fn fetch(&self, method: Method, url: String, accept: &str, body: Vec<u8>) -> Result<Bytes, HostError> {
        within_timeout(async {
            Ok::<_, HostError>(self.send(method, url, accept, body).await?.into_body().collect_bytes().await?)
        })
        .await
    }

    async fn send(
        &self,
        method: Method,
        url: String,
        accept: &str,
        body: Vec<u8>,
    ) -> Result<Response<Body>, HostError> {
        let request = http::Request::builder().method(method).uri(url).header(USER_AGENT, FIELD_MANAGER);
        let request = request.header(ACCEPT, accept).header(CONTENT_TYPE, JSON).body(body.into());
        let response = self.client.send(request.map_err(HostError::failed)?).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status();
        let body = response.into_body().collect_bytes().await?;
        // An unknown path and throttling are answered in plain text, and a request for protobuf in protobuf.
        let status = serde_json::from_slice(&body).ok();
        let plain = || Status { message: code.canonical_reason().map(str::to_owned), ..Status::default() };
        Err(HostError::Refused(Box::new(Status { code: Some(code.as_u16().into()), ..status.unwrap_or_else(plain) })))
    }
}

fn url(namespace: &str, name: &str, query: &[(&str, String)]) -> String {
    let mut url = format!("/apis/{API_VERSION}");
    if !namespace.is_empty() {
        url.push_str("/namespaces/");
        url.extend(utf8_percent_encode(namespace, SEGMENT));
    }
    url.push_str("/helmreleases");
    if !name.is_empty() {
        url.push('/');
        url.extend(utf8_percent_encode(name, SEGMENT));
    }
    if !query.is_empty() {
        url.push('?');
        url.push_str(&form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish());
    }
    url
}

fn write_query(dry_run: bool) -> Query<'static> {
    // A host with an older Flux drops the settings that it does not know. Looking for them would cost every write.
    let mut query = vec![("fieldManager", FIELD_MANAGER.to_owned()), ("fieldValidation", "Ignore".to_owned())];
    query.extend(dry_run.then(|| ("dryRun", "All".to_owned())));
    query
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
