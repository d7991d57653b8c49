//! One document of discovery or OpenAPI.

use std::io::Read;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{GzDecoder, GzEncoder};
use sha2::{Digest, Sha256};

/// JSON, and a hash of it for ETags and URLs.
#[derive(Clone)]
pub struct Document {
    pub hash: String,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Plain(Bytes),
    Gzip(Bytes),
}

impl Document {
    pub fn new(json: Vec<u8>) -> Self {
        Self { hash: hash(&json), body: Body::Plain(json.into()) }
    }

    /// For one that is large, kept, and seldom sent, since its readers keep it too and ask by its hash.
    pub fn compressed(json: &[u8]) -> Self {
        let gzip = read_all(GzEncoder::new(json, Compression::default()));
        Self { hash: hash(json), body: Body::Gzip(gzip.into_boxed_slice().into()) }
    }

    pub fn into_json(self) -> Bytes {
        match self.body {
            Body::Plain(json) => json,
            Body::Gzip(gzip) => read_all(GzDecoder::new(&*gzip)).into(),
        }
    }
}

fn hash(json: &[u8]) -> String {
    Sha256::digest(json).iter().map(|byte| format!("{byte:02X}")).collect()
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).expect("memory holds what we have written");
    bytes
}
