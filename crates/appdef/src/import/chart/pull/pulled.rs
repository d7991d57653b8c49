//! The result of a download.

use apps_api::definition::Chart;

/// A chart that was downloaded.
pub struct Pulled {
    pub archive: Vec<u8>,
    /// How Flux can get the same one. None if it was asked for by a digest, or by a tag such as `latest`.
    pub chart: Option<Chart>,
    pub needed_login: bool,
}
