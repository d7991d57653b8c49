//! What every network client here needs. The commands themselves are plain blocking code.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

/// How long a server may stay silent.
pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const USER_AGENT: &str = concat!("kubectl-appdef/", env!("CARGO_PKG_VERSION"));

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    #[expect(deprecated, reason = "ring builds without a C++ toolchain, and the server uses it too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Builder::new_current_thread().enable_all().build().expect("the system can start a runtime")
});

/// Runs a future to its end. Clients must be built inside one, where TLS is set up.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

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
