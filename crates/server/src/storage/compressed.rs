//! JSON as the cache holds it. The releases of one kind are much alike, and so are its objects, so each is stored as what sets
//! it apart from a sample. To expand that is about as quick as to copy the whole from memory that has gone cold.

use std::sync::Arc;

use lz4_flex::block::{compress_with_dict, decompress_into_with_dict};
use parking_lot::Mutex;

/// A sample lives as long as anything that was compressed with it, and nobody is charged for that.
const MAX_SAMPLE: usize = 8 << 10;
/// How many texts have to compress poorly before the last of them becomes the sample.
const PATIENCE: usize = 64;

pub struct Compressed {
    bytes: Box<[u8]>,
    length: usize,
    sample: Arc<[u8]>,
}

impl Compressed {
    /// When it is expanded.
    pub fn size(&self) -> usize {
        self.length
    }

    pub fn expand(&self) -> Vec<u8> {
        let mut json = Vec::new();
        self.append_to(&mut json);
        json
    }

    pub fn append_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + self.length, 0);
        decompress_into_with_dict(&self.bytes, &mut out[start..], &self.sample)
            .expect("it was compressed with this sample");
    }
}

/// A sample, and how many texts it has not suited.
#[derive(Default)]
pub struct Compressor(Mutex<(Arc<[u8]>, usize)>);

impl Compressor {
    pub fn compress(&self, json: &[u8]) -> Compressed {
        // So that a small text keeps no large sample alive.
        let sample = Some(self.0.lock().0.clone()).filter(|sample| sample.len() <= 2 * json.len()).unwrap_or_default();
        let bytes = Box::<[u8]>::from(&*compress_with_dict(json, &sample));
        if 5 * bytes.len() > json.len() && json.len() <= MAX_SAMPLE {
            let (sample, misses) = &mut *self.0.lock();
            *misses += 1;
            if *misses == PATIENCE {
                (*sample, *misses) = (json.into(), 0);
            }
        }
        Compressed { bytes, length: json.len(), sample }
    }
}

/// Those of one kind.
#[derive(Default)]
pub struct Compressors {
    pub releases: Compressor,
    pub objects: Compressor,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_come_back_whole_and_get_small_once_their_like_has_been_seen() {
        let (compressor, mut random) = (Compressor::default(), fastrand::Rng::with_seed(1));
        let mut all = Vec::new();
        for length in [2000, 3000, MAX_SAMPLE] {
            let shared = String::from_iter(std::iter::repeat_with(|| random.alphanumeric()).take(length));
            for index in 0..=PATIENCE {
                let json = format!("{index}{shared}").into_bytes();
                all.push((compressor.compress(&json), json));
            }
            assert_eq!(all[all.len() - 1].0.bytes.len() < 100, length < MAX_SAMPLE);
        }
        assert!(all.iter().all(|(compressed, json)| compressed.expand() == *json));
    }
}
