//! One document of discovery or OpenAPI.

use std::io::Read;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{GzDecoder, GzEncoder};
use parking_lot::Mutex;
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
    Gzip(Arc<Compressed>),
}

struct Compressed {
    gzip: Box<[u8]>,
    /// One copy for all the responses under way, however slowly they are read.
    in_use: Mutex<Weak<Vec<u8>>>,
}

struct Inflated(Arc<Vec<u8>>);

impl AsRef<[u8]> for Inflated {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Compressed {
    fn inflate(&self) -> Inflated {
        let mut in_use = self.in_use.lock();
        let json = in_use.upgrade().unwrap_or_else(|| Arc::new(read_all(GzDecoder::new(&*self.gzip))));
        *in_use = Arc::downgrade(&json);
        Inflated(json)
    }
}

impl Document {
    pub fn new(json: Vec<u8>) -> Self {
        Self { hash: hash(&json), body: Body::Plain(json.into()) }
    }

    /// For one that is large, kept, and seldom sent, since its readers keep it too and ask by its hash.
    pub fn compressed(json: &[u8]) -> Self {
        let gzip = read_all(GzEncoder::new(json, Compression::default()));
        Self {
            hash: hash(json),
            body: Body::Gzip(Arc::new(Compressed { gzip: gzip.into(), in_use: Mutex::default() })),
        }
    }

    pub fn into_json(self) -> Bytes {
        match self.body {
            Body::Plain(json) => json,
            Body::Gzip(compressed) => Bytes::from_owner(compressed.inflate()),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn responses_under_way_share_one_copy_of_a_compressed_document() {
        let document = Document::compressed(b"{}");
        let [first, second] = [document.clone(), document].map(Document::into_json);
        assert_eq!((&*first, first.as_ptr()), (&b"{}"[..], second.as_ptr()));
    }
}
