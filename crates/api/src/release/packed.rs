//! Large values in annotations: JSON, gzip, base64. All annotations of a release share 256 KiB.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Far above what the largest object needs, so that only a forged annotation meets it.
const MAX_UNPACKED: u64 = 32 << 20;

pub(crate) fn pack(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("packed types have string keys");
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    let bytes = gzip.write_all(&json).and_then(|()| gzip.finish()).expect("writing to memory cannot fail");
    BASE64_STANDARD.encode(bytes)
}

pub(crate) fn unpack<T: DeserializeOwned>(text: &str) -> Option<T> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let mut json = Vec::new();
    GzDecoder::new(bytes.as_slice()).take(MAX_UNPACKED).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

/// The size of the JSON, from gzip's trailer. Zero for text that is not packed.
pub(super) fn unpacked_size(text: &str) -> usize {
    let tail = text.get(text.len().saturating_sub(8)..).and_then(|tail| BASE64_STANDARD.decode(tail).ok());
    tail.and_then(|tail| tail.last_chunk().copied()).map_or(0, |size| u32::from_le_bytes(size) as usize)
}
