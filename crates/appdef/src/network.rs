//! What every network client here needs. The commands themselves are plain blocking code.

use anyhow::Result;
pub use apps_plugin::{TIMEOUT, block_on};

pub const USER_AGENT: &str = concat!("kubectl-appdef/", env!("CARGO_PKG_VERSION"));

/// An HTTP client. A large download may take long, as long as it moves.
pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(USER_AGENT).connect_timeout(TIMEOUT).read_timeout(TIMEOUT)
}

/// The body of a successful response, of at most `limit` bytes.
pub async fn body(mut response: reqwest::Response, limit: u64) -> Result<Vec<u8>> {
    anyhow::ensure!(response.status().is_success(), "{}", response.status());
    let (announced, mut bytes) = (response.content_length().unwrap_or(0), Vec::new());
    loop {
        anyhow::ensure!(announced.max(bytes.len() as u64) <= limit, "it is larger than {} MiB", limit >> 20);
        let Some(chunk) = response.chunk().await? else { return Ok(bytes) };
        bytes.extend_from_slice(&chunk);
    }
}
