//! Responses. Every failure becomes a `Status` here and nowhere else.

use apps_machinery::accept::{Encoding, negotiate};
use apps_machinery::{ApiError, text};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde::Serialize;

pub use apps_client::JSON;
pub const TEXT: &str = "text/plain; charset=utf-8";

/// Proxies refuse large headers, and nobody reads more. kube-apiserver stops at the same size.
const MAX_WARNING_BYTES: usize = 4096;

/// A failure in mid-stream resets the stream, so that the client cannot take a part for the whole.
pub type Body = UnsyncBoxBody<Bytes, ApiError>;
pub type Response = http::Response<Body>;
/// What a filter or a handler returns.
pub type Outcome = Result<Response, ApiError>;

pub fn bytes(code: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    with_head(code, content_type, Full::new(body.into()).map_err(|never| match never {}).boxed_unsync())
}

pub fn json(code: StatusCode, body: &impl Serialize) -> Response {
    bytes(code, JSON, to_json(body))
}

pub fn stream(
    content_type: &'static str,
    chunks: impl Stream<Item = Result<Bytes, ApiError>> + Send + 'static,
) -> Response {
    let body = StreamBody::new(chunks.map_ok(Frame::data));
    with_head(StatusCode::OK, content_type, BodyExt::boxed_unsync(body))
}

/// `accept` is the request's header. Where it cannot be met, the answer is JSON.
pub fn failure(error: &ApiError, accept: &str) -> Response {
    let code = StatusCode::from_u16(error.code()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = match negotiate(accept).unwrap_or_default().encoding {
        Encoding::Json => json(code, error.status()),
        Encoding::Yaml => bytes(code, Encoding::Yaml.media_type(), to_yaml(error.status())),
    };
    if let Some(seconds) = error.retry_after() {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("API types have string keys")
}

pub fn to_yaml(value: &impl Serialize) -> Vec<u8> {
    serde_saphyr::to_string(value).expect("JSON is YAML").into_bytes()
}

fn with_head(code: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Adds each warning once. They hold users' text, which must stay text in a header and in kubectl's terminal.
pub fn add_warnings(headers: &mut HeaderMap, warnings: &[String]) {
    let mut room = MAX_WARNING_BYTES;
    for (index, warning) in warnings.iter().enumerate() {
        if warnings[..index].contains(warning) {
            continue;
        }
        let warning = if warning.len() > room { text::cut(warning) } else { warning.into() };
        let printable = warning.replace(|character| !text::is_printable(character), " ");
        let header = format!("299 - \"{}\"", printable.replace('\\', "\\\\").replace('"', "\\\""));
        headers.extend(HeaderValue::from_bytes(header.as_bytes()).ok().map(|value| (WARNING, value)));
        room = room.saturating_sub(warning.len());
        if room == 0 {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_stay_text_and_stay_few() {
        let mut headers = HeaderMap::new();
        let odd = "a\r\nb: \"c\"\u{1b}[2J\\".to_owned();
        add_warnings(&mut headers, &[odd.clone(), odd]);
        assert_eq!(headers.get_all(WARNING).iter().collect::<Vec<_>>(), [r#"299 - "a  b: \"c\" [2J\\""#]);

        let many: Vec<_> = (0..10_000).map(|index| format!("unknown field \"spec.field{index}\"")).collect();
        add_warnings(&mut headers, &many);
        assert!(headers.values().map(HeaderValue::len).sum::<usize>() < 2 * MAX_WARNING_BYTES);
    }
}
