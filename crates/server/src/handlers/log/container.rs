//! The log of one container.

use apps_client::{Request, path, within_timeout};
use apps_health::Item;
use apps_machinery::ApiError;
use apps_machinery::options::LogOptions;
use bytes::{Bytes, BytesMut};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::StreamReader;

/// A longer line is broken, so that neither it nor a flood of empty ones takes more memory than about this.
const CHUNK: usize = 16 << 10;

type Log = BoxStream<'static, Result<Bytes, ApiError>>;

#[derive(Clone)]
pub struct Container {
    namespace: String,
    pod: String,
    pub name: String,
    /// A StatefulSet's next pod has the same name.
    created: Option<jiff::Timestamp>,
    /// Of all its pod's containers.
    pub restarts: i64,
}

impl Container {
    /// Only a pod has any.
    pub fn all_of(item: &Item) -> impl Iterator<Item = Self> {
        item.containers.iter().map(|name| Self {
            namespace: item.namespace.clone(),
            pod: item.name.clone(),
            name: name.clone(),
            created: item.created_at.as_ref().map(|time| time.0),
            restarts: item.restarts.unwrap_or_default(),
        })
    }

    /// Another of its pod.
    pub fn sibling(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }

    pub fn key(&self) -> String {
        format!("{}/{}/{}/{:?}", self.namespace, self.pod, self.name, self.created)
    }

    pub async fn open(
        &self,
        client: &kube::Client,
        options: &LogOptions,
        start: &[(&str, String)],
    ) -> Result<Log, ApiError> {
        let request = Request::get(path("v1", &self.namespace, "pods", &[&self.pod, "log"])).accept("*/*");
        let parameters = options.rest.iter().chain(start);
        let request =
            parameters.fold(request.query("container", &self.name), |it, (name, value)| it.query(name, value));
        let response = within_timeout(request.send(client)).await.map_err(|error| match error.code() {
            Some(400 | 422) => ApiError::bad_request(error.detail()),
            Some(404) => ApiError::new(404, "NotFound", error.detail()),
            // The host's own words would name the node and its address.
            _ => {
                tracing::warn!(error = error.detail(), "cannot read a log");
                ApiError::unavailable("the pod's node does not give its log now")
            }
        })?;
        Ok(response.into_body().into_data_stream().map_err(|_| ApiError::unavailable("the log was cut short")).boxed())
    }

    /// Whole lines, each after the container's name as kubectl puts it. A failure is a last line: it ends no other log.
    pub fn prefixed(&self, log: Result<Log, ApiError>) -> BoxStream<'static, Bytes> {
        let prefix = format!("[pod/{}/{}] ", self.pod, self.name);
        let chunks = log.unwrap_or_else(|error| stream::iter([Err(error)]).boxed());
        let reader = StreamReader::new(chunks.map_err(|error| std::io::Error::other(error.message().to_owned())));
        let lines = FramedRead::new(reader, Prefixer(prefix.clone()));
        lines.map(move |lines| lines.unwrap_or_else(|error| format!("{prefix}error: {error}\n").into())).boxed()
    }
}

struct Prefixer(String);

impl Decoder for Prefixer {
    type Item = Bytes;
    type Error = std::io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> std::io::Result<Option<Bytes>> {
        let mut lines = Vec::new();
        while lines.len() < CHUNK {
            let line = match input.iter().take(CHUNK).position(|byte| *byte == b'\n') {
                Some(end) => input.split_to(end + 1),
                None if input.len() >= CHUNK => input.split_to(CHUNK),
                None => break,
            };
            let end = if line.ends_with(b"\n") { "" } else { "\n" };
            [self.0.as_bytes(), &line, end.as_bytes()].iter().for_each(|part| lines.extend_from_slice(part));
        }
        Ok((!lines.is_empty()).then(|| lines.into()))
    }

    fn decode_eof(&mut self, input: &mut BytesMut) -> std::io::Result<Option<Bytes>> {
        if input.last().is_some_and(|last| *last != b'\n') {
            input.extend_from_slice(b"\n");
        }
        self.decode(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_has_its_prefix_and_no_chunk_is_large() {
        let (mut prefixer, mut input) = (Prefixer("> ".to_owned()), BytesMut::from("a\nb"));
        assert_eq!(prefixer.decode(&mut input).unwrap().unwrap(), "> a\n");
        assert_eq!(prefixer.decode(&mut input).unwrap(), None);
        assert_eq!(prefixer.decode_eof(&mut input).unwrap().unwrap(), "> b\n");
        for byte in [b'\n', b'x'] {
            let mut input = BytesMut::from(&vec![byte; 1 << 20][..]);
            while let Some(chunk) = prefixer.decode(&mut input).unwrap() {
                assert!(chunk.len() < 2 * CHUNK && chunk.starts_with(b"> ") && chunk.ends_with(b"\n"));
            }
            assert!(input.is_empty());
        }
    }
}
