//! Releases as the cache holds them. Those of one kind are much alike, so each is stored as what sets it apart from a sample.

use std::collections::HashMap;
use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use parking_lot::Mutex;

/// A sample lives as long as any release that was compressed with it, and nobody is charged for that.
const MAX_SAMPLE: usize = 8 << 10;
/// How many releases have to compress poorly before the next of them becomes the sample.
const PATIENCE: usize = 64;

pub struct Compressed {
    bytes: Box<[u8]>,
    sample: Arc<[u8]>,
}

impl Compressed {
    pub fn expand(&self) -> Vec<u8> {
        decompress_size_prepended_with_dict(&self.bytes, &self.sample).expect("it was compressed with this sample")
    }
}

/// The sample of each kind, and how many releases it has not suited.
#[derive(Default)]
pub struct Samples(Mutex<HashMap<String, (Arc<[u8]>, usize)>>);

impl Samples {
    pub fn compress(&self, kind: &str, json: &[u8]) -> Compressed {
        let sample = self.0.lock().get(kind).map(|(sample, _)| sample.clone()).unwrap_or_default();
        let bytes = Box::<[u8]>::from(&*compress_prepend_size_with_dict(json, &sample));
        if 4 * bytes.len() > json.len() && json.len() <= MAX_SAMPLE {
            let mut samples = self.0.lock();
            let (sample, misses) = samples.entry(kind.to_owned()).or_default();
            *misses += 1;
            if *misses == PATIENCE {
                (*sample, *misses) = (json.into(), 0);
            }
        }
        Compressed { bytes, sample }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_come_back_whole_and_get_small_once_their_like_has_been_seen() {
        let (samples, mut random) = (Samples::default(), fastrand::Rng::with_seed(1));
        let mut all = Vec::new();
        for length in [2000, 3000, MAX_SAMPLE] {
            let shared = String::from_iter(std::iter::repeat_with(|| random.alphanumeric()).take(length));
            for index in 0..=PATIENCE {
                let json = format!("{index}{shared}").into_bytes();
                all.push((samples.compress("Db", &json), json));
            }
            assert_eq!(all[all.len() - 1].0.bytes.len() < 100, length < MAX_SAMPLE);
        }
        assert!(all.iter().all(|(compressed, json)| compressed.expand() == *json));
    }
}
