//! The pieces of a long response. Each is charged to its flow from before it is made until its last byte is sent.

use std::io::Write;

use apps_machinery::ApiError;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::{Stream, StreamExt, stream};

use crate::limits::{Flow, Ticket};
use crate::storage::Version;

/// Large enough that the cost of a chunk does not count, and small enough to stay in the processor's cache.
pub const CHUNK: usize = 128 << 10;

pub struct Chunk {
    pub bytes: Vec<u8>,
    ticket: Option<Ticket>,
}

impl From<Vec<u8>> for Chunk {
    /// One that its request's turn accounts for.
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, ticket: None }
    }
}

impl From<Chunk> for Bytes {
    fn from(Chunk { bytes, ticket }: Chunk) -> Self {
        match ticket {
            Some(ticket) => ticket.attach(bytes.into()),
            None => bytes.into(),
        }
    }
}

/// Waits for the memory of a chunk that begins with `start`, and says how many of the objects go into it.
pub async fn reserve<'a>(
    flow: &Flow,
    mut start: Vec<u8>,
    objects: impl Iterator<Item = &'a Version>,
) -> (usize, Chunk) {
    let (mut count, mut size) = (0, 0);
    for version in objects {
        (count, size) = (count + 1, size + version.size);
        if size >= CHUNK {
            break;
        }
    }
    // A large object's release and view are in memory too, while it is copied.
    let ticket = flow.reply_memory(2 * size).await;
    start.reserve(size);
    (count, Chunk { bytes: start, ticket: Some(ticket) })
}

/// Waits for the memory of a reply with one object. A request's turn accounts for a small one.
pub async fn reserve_one(flow: &Flow, size: usize) -> Chunk {
    let ticket = if size < CHUNK { None } else { Some(flow.reply_memory(2 * size).await) };
    Chunk { bytes: Vec::new(), ticket }
}

/// The chunks as one gzip stream, at the level that kube-apiserver uses.
pub fn gzipped(chunks: impl Stream<Item = Result<Chunk, ApiError>>) -> impl Stream<Item = Result<Chunk, ApiError>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    chunks.map(Some).chain(stream::iter([None])).map(move |chunk| {
        let chunk = chunk.transpose()?;
        let written = match &chunk {
            Some(chunk) => encoder.write_all(&chunk.bytes),
            None => encoder.try_finish(),
        };
        written.expect("writing to memory cannot fail");
        Ok(Chunk { bytes: std::mem::take(encoder.get_mut()), ticket: chunk.and_then(|chunk| chunk.ticket) })
    })
}
