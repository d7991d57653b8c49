//! Requests for one HelmRelease, and what all requests for them share.

use apps_api::Release;
use apps_api::release::{API_VERSION, FIELD_MANAGER};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Response};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ListMeta, Preconditions, Status};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::lists::End;
use super::{Host, HostError, within_timeout};
use crate::reply::{JSON, to_json};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

pub(super) type Query<'a> = Vec<(&'a str, String)>;

impl Host {
    /// The release's resourceVersion now.
    pub async fn version(&self, namespace: &str, name: &str) -> Result<u64, HostError> {
        Ok(self.table_end(namespace, name, Query::new()).await?.revision)
    }

    /// The metadata of a Table without objects, which is the least that the host can encode of a release or a list.
    pub(super) async fn table_end(&self, namespace: &str, name: &str, mut query: Query<'_>) -> Result<End, HostError> {
        #[derive(Deserialize)]
        struct Table {
            metadata: ListMeta,
        }
        query.push(("includeObject", "None".to_owned()));
        let body = self.fetch(Method::GET, url(namespace, name, &query), TABLE, Vec::new()).await?;
        End::of(serde_json::from_slice::<Table>(&body).map_err(HostError::failed)?.metadata)
    }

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

    async fn exchange(&self, method: Method, url: String, body: Vec<u8>) -> Result<Release, HostError> {
        Release::parse(&self.fetch(method, url, JSON, body).await?).map_err(HostError::failed)
    }

    pub(super) async fn fetch(
        &self,
        method: Method,
        url: String,
        accept: &str,
        body: Vec<u8>,
    ) -> Result<Bytes, HostError> {
        within_timeout(async {
            Ok::<_, HostError>(self.send(method, url, accept, body).await?.into_body().collect_bytes().await?)
        })
        .await
    }

    pub(super) async fn send(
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

pub(super) fn url(namespace: &str, name: &str, query: &[(&str, String)]) -> String {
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
