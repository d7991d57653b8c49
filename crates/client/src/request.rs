//! One request, with bodies as bytes. kube's own methods parse every answer, and drop the details of a refusal.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Response};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::error::{HostError, within_timeout};

/// The media type of JSON.
pub const JSON: &str = "application/json";
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The path of a collection, or with `rest` of an object or its subresource. An empty namespace means all, or none.
/// Every part is escaped, so it may be a user's text.
pub fn path(api_version: &str, namespace: &str, plural: &str, rest: &[&str]) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scope = ["namespaces", namespace].into_iter().filter(|_| !namespace.is_empty());
    let mut path = String::new();
    for segment in [root].into_iter().chain(api_version.split('/')).chain(scope).chain([plural]).chain(rest.to_vec()) {
        path.push('/');
        path.extend(utf8_percent_encode(segment, SEGMENT));
    }
    path
}

/// A request that is not sent yet.
#[must_use]
pub struct Request {
    method: Method,
    url: String,
    accept: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
}

impl Request {
    /// One that sends and accepts JSON.
    pub fn new(method: Method, path: String) -> Self {
        Self { method, url: path, accept: JSON, content_type: JSON, body: Vec::new() }
    }

    /// A GET.
    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path)
    }

    /// A JSON merge patch.
    pub fn merge_patch(path: String, patch: &serde_json::Value) -> Self {
        Self { content_type: "application/merge-patch+json", ..Self::new(Method::PATCH, path) }.body(patch.to_string())
    }

    /// A server-side apply that takes its fields from any other manager.
    pub fn apply(path: String, manager: &str, object: &serde_json::Value) -> Self {
        let request = Self { content_type: "application/apply-patch+yaml", ..Self::new(Method::PATCH, path) };
        request.query("fieldManager", manager).query("force", "true").body(object.to_string())
    }

    /// Adds a parameter, unless its value is empty.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.url.push(if self.url.contains('?') { '&' } else { '?' });
            self.url.extend([name, "="].into_iter().chain(form_urlencoded::byte_serialize(value.as_bytes())));
        }
        self
    }

    /// Asks for another form of answer.
    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sends it, and returns the head of a success. It has no time limit.
    pub async fn send(self, client: &kube::Client) -> Result<Response<Body>, HostError> {
        let head = http::Request::builder().method(self.method).uri(self.url);
        let request = head.header(ACCEPT, self.accept).header(CONTENT_TYPE, self.content_type).body(self.body.into());
        let response = client.send(request.map_err(HostError::failed)?).await?;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        let body = response.into_body().collect_bytes().await?;
        // An unknown path and throttling are answered in plain text, and a request for protobuf in protobuf.
        let status = serde_json::from_slice(&body).ok();
        let plain = || Status { message: code.canonical_reason().map(str::to_owned), ..Status::default() };
        Err(HostError::Refused(Box::new(Status { code: Some(code.as_u16().into()), ..status.unwrap_or_else(plain) })))
    }

    /// Sends it, and returns the whole body of a success.
    pub async fn bytes(self, client: &kube::Client) -> Result<Bytes, HostError> {
        within_timeout(async { Ok::<_, HostError>(self.send(client).await?.into_body().collect_bytes().await?) }).await
    }

    /// Sends it, and parses a success.
    pub async fn json<T: DeserializeOwned>(self, client: &kube::Client) -> Result<T, HostError> {
        serde_json::from_slice(&self.bytes(client).await?).map_err(HostError::failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_one_segment_or_one_value() {
        let request = Request::get(path("v1", "a/b", "pods", &["c?d"])).query("e", "f&g=h").query("empty", "");
        assert_eq!(request.url, "/api/v1/namespaces/a%2Fb/pods/c%3Fd?e=f%26g%3Dh");
    }
}
