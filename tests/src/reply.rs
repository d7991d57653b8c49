//! What a server answers: whole replies and watch streams.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;
use ureq::{Body, BodyReader, http};

use crate::DEADLINE;

/// A whole reply.
#[derive(Clone)]
pub struct Reply {
    /// The status code.
    pub code: u16,
    /// The headers.
    pub headers: http::HeaderMap,
    /// The body, as it was sent.
    pub body: Vec<u8>,
    request: String,
}

impl Reply {
    pub(crate) fn read(request: String, response: http::Response<Body>) -> Result<Self, ureq::Error> {
        let (head, body) = response.into_parts();
        let body = body.into_with_config().limit(u64::MAX).read_to_vec()?;
        Ok(Self { code: head.status.as_u16(), headers: head.headers, body, request })
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {self:?}"),
        }
    }

    /// Asserts success, and returns the JSON.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.code), "expected success: {self:?}");
        self.json()
    }

    /// Asserts the code, and returns the JSON.
    #[track_caller]
    pub fn expect(&self, code: u16) -> Value {
        assert!(self.code == code, "expected {code}: {self:?}");
        self.json()
    }

    /// Asserts the code, and returns the message of the `Status`.
    #[track_caller]
    pub fn refused(&self, code: u16) -> String {
        self.expect(code)["message"].as_str().expect("a Status has a message").to_owned()
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The texts of the `Warning` headers, unquoted.
    pub fn warnings(&self) -> Vec<String> {
        let unquote = |header: &http::HeaderValue| {
            let header = String::from_utf8_lossy(header.as_bytes());
            let text = header.strip_prefix("299 - ").and_then(|quoted| serde_json::from_str(quoted).ok());
            text.unwrap_or_else(|| panic!("a malformed Warning header: {header}"))
        };
        self.headers.get_all("warning").iter().map(unquote).collect()
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {} {:.4000}", self.request, self.code, self.text())
    }
}

/// One event of a watch.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Event {
    /// `ADDED`, `MODIFIED`, `DELETED`, `BOOKMARK` or `ERROR`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The object, or a `Status`.
    pub object: Value,
}

/// The events of a watch. It ends when the server ends it, the connection breaks, or nothing comes in [`DEADLINE`].
pub struct Watch {
    /// The headers of the reply.
    pub headers: http::HeaderMap,
    /// Why it ended, unless the server ended it cleanly.
    pub error: Option<std::io::Error>,
    stream: BufReader<BodyReader<'static>>,
}

impl Watch {
    pub(crate) fn new(response: http::Response<Body>) -> Self {
        let (head, body) = response.into_parts();
        Self { headers: head.headers, error: None, stream: BufReader::new(body.into_reader()) }
    }

    /// The rest of the stream, unparsed.
    pub fn into_reader(self) -> impl std::io::Read + Send {
        self.stream
    }

    /// Skips to the first event that `wanted` accepts. Panics if none comes.
    #[track_caller]
    pub fn until(&mut self, mut wanted: impl FnMut(&Event) -> bool) -> Event {
        let start = Instant::now();
        let found = self.take_while(|_| start.elapsed() < DEADLINE).find(|event| wanted(event));
        found.expect("the watch ended or timed out before the event came")
    }

    /// The next event that is not a bookmark. Panics if none comes.
    #[track_caller]
    pub fn change(&mut self) -> Event {
        self.until(|event| event.kind != "BOOKMARK")
    }
}

impl Iterator for Watch {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let mut line = String::new();
        match self.stream.read_line(&mut line) {
            Ok(0) => None,
            Ok(_) => Some(serde_json::from_str(&line).unwrap_or_else(|error| panic!("not an event ({error}): {line}"))),
            Err(error) => {
                self.error = Some(error);
                None
            }
        }
    }
}
