//! A long response, made piece by piece as the client reads it, so that its size costs no memory.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

/// Large enough that the cost of a chunk does not count, and small enough to stay in the processor's cache.
pub const CHUNK: usize = 128 << 10;

/// Lets `write` append to a buffer until it says that there is no more, and yields the buffer whenever it is full.
pub fn chunked(mut write: impl FnMut(&mut Vec<u8>) -> bool) -> impl Iterator<Item = Bytes> {
    let (mut more, mut capacity) = (true, 0);
    std::iter::from_fn(move || {
        let mut buffer = Vec::with_capacity(if more { capacity } else { 0 });
        while more && buffer.len() < CHUNK {
            more = write(&mut buffer);
        }
        capacity = CHUNK + CHUNK / 8;
        (!buffer.is_empty()).then(|| buffer.into())
    })
}

/// The chunks as one gzip stream, at the level that kube-apiserver uses.
pub fn gzipped(mut chunks: impl Iterator<Item = Bytes>) -> impl Iterator<Item = Bytes> {
    let mut encoder = Some(GzEncoder::new(Vec::new(), Compression::fast()));
    std::iter::from_fn(move || {
        let output = match chunks.next() {
            Some(chunk) => {
                encoder.as_mut().map(|encoder| encoder.write_all(&chunk).map(|()| std::mem::take(encoder.get_mut())))
            }
            None => encoder.take().map(GzEncoder::finish),
        };
        output.map(|bytes| bytes.expect("writing to memory cannot fail").into())
    })
}
