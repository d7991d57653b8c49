//! A request, and what its method and URL ask for.

use std::borrow::Cow;
use std::sync::Arc;

use apps_machinery::Verb;
use http::Method;
use http::header::AsHeaderName;
use hyper::body::Incoming;
use k8s_openapi::api::authentication::v1::UserInfo;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;

use crate::auth::Peer;
use crate::limits::Ticket;

/// A request on its way through the filters.
pub struct Request {
    pub context: Context,
    pub body: Incoming,
    pub peer: Arc<Peer>,
    /// Its place among the requests being served, once it has one.
    pub turn: Option<Arc<Ticket>>,
}

/// All of a request but its body.
#[derive(Clone)]
pub struct Context {
    pub head: Arc<http::request::Parts>,
    pub target: Arc<Target>,
    /// Nobody, until the request is authenticated.
    pub user: Arc<UserInfo>,
    /// Sent with the response, also with a failure.
    pub warnings: Arc<Mutex<Vec<String>>>,
}

impl Request {
    pub fn new(request: http::Request<Incoming>, peer: Arc<Peer>) -> Self {
        let (head, body) = request.into_parts();
        let target = Arc::new(Target::parse(&head.method, &head.uri));
        Self {
            context: Context { head: head.into(), target, user: Arc::default(), warnings: Arc::default() },
            body,
            peer,
            turn: None,
        }
    }
}

impl Context {
    /// A header that is there and is text.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self) -> &str {
        self.head.uri.query().unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<Cow<'_, str>> {
        parameter(self.query(), name)
    }

    pub fn username(&self) -> &str {
        self.user.username.as_deref().unwrap_or_default()
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.lock().extend(warnings);
    }
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<Cow<'a, str>> {
    form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value)
}

/// What a request is about. Authorization and the handlers read this one parse, so they cannot disagree.
#[derive(Debug, PartialEq)]
pub enum Target {
    /// Discovery, OpenAPI, health or metrics.
    Path(String),
    Resource(ResourceRequest),
}

/// A request for objects. Parts that the URL does not have are empty.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceRequest {
    pub verb: Verb,
    pub group: String,
    pub version: String,
    pub namespace: String,
    pub plural: String,
    pub name: String,
    pub subresource: String,
}

impl Target {
    fn parse(method: &Method, uri: &http::Uri) -> Self {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy();
        match ResourceRequest::parse(method, &path, uri.query().unwrap_or_default()) {
            Some(request) => Self::Resource(request),
            None => Self::Path(path.into_owned()),
        }
    }
}

impl ResourceRequest {
    fn parse(method: &Method, path: &str, query: &str) -> Option<Self> {
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        let ["apis", group, version, rest @ ..] = segments.as_slice() else { return None };
        let (watch_path, rest) = match rest {
            ["watch", rest @ ..] => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        if rest.len() > 3 || segments.iter().any(|segment| matches!(*segment, "" | "." | "..")) {
            return None;
        }
        let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
        let watch = || parameter(query, "watch").is_some_and(|on| on != "0" && !on.eq_ignore_ascii_case("false"));
        let verb = match (method, rest.len()) {
            (_, 0) => return None,
            (&Method::GET, _) if watch_path => Verb::Watch,
            _ if watch_path => return None,
            (&Method::GET, 1) if watch() => Verb::Watch,
            (&Method::GET, 1) => Verb::List,
            (&Method::GET, _) => Verb::Get,
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Update,
            (&Method::PATCH, _) => Verb::Patch,
            (&Method::DELETE, 1) => Verb::DeleteCollection,
            (&Method::DELETE, _) => Verb::Delete,
            _ => return None,
        };
        let (group, version, namespace) = ((*group).to_owned(), (*version).to_owned(), namespace.to_owned());
        Some(Self { verb, group, version, namespace, plural: part(0), name: part(1), subresource: part(2) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(method: &str, tail: &str) -> String {
        match Target::parse(&method.parse().unwrap(), &format!("/apis/g/v{tail}").parse().unwrap()) {
            Target::Path(path) => path,
            Target::Resource(r) => [r.verb.as_str(), &r.namespace, &r.plural, &r.name, &r.subresource].join("|"),
        }
    }

    #[test]
    fn urls_name_verbs_and_objects_as_in_kubernetes() {
        for (method, tail, expected) in [
            ("GET", "", "/apis/g/v"),
            ("GET", "/dbs", "list||dbs||"),
            ("GET", "/namespaces/n/dbs/?watch=false", "list|n|dbs||"),
            ("GET", "/namespaces/n/dbs?watch=1", "watch|n|dbs||"),
            ("GET", "/namespaces/n/dbs/a?watch=1", "get|n|dbs|a|"),
            ("GET", "/watch/namespaces/n/dbs/a", "watch|n|dbs|a|"),
            ("PUT", "/namespaces/n/dbs/a%3Fb/scale", "update|n|dbs|a?b|scale"),
            ("DELETE", "/namespaces/n/dbs", "deletecollection|n|dbs||"),
            ("DELETE", "/watch/namespaces/n/dbs", "/apis/g/v/watch/namespaces/n/dbs"),
            ("GET", "/namespaces/%2E%2E/dbs", "/apis/g/v/namespaces/../dbs"),
            ("GET", "/namespaces//dbs", "/apis/g/v/namespaces//dbs"),
        ] {
            assert_eq!(parse(method, tail), expected, "{method} {tail}");
        }
    }
}
