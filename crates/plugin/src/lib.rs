//! What `kubectl-app` and `kubectl-appdef` share. Results go to stdout and messages to stderr.

pub mod cluster;
pub mod completion;
pub mod output;
pub mod terminal;

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// How long a server may stay silent.
pub const TIMEOUT: Duration = Duration::from_secs(60);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    #[expect(deprecated, reason = "ring builds without a C++ toolchain, and the server uses it too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Builder::new_current_thread().enable_all().build().expect("the system can start a runtime")
});

/// Runs a future to its end. Clients must be built inside one, where TLS is set up.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// A flag's duration as kubectl takes it: `90s`, `1h30m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, jiff::Error> {
    text.parse().map(Duration::from_secs).or_else(|_| text.parse::<jiff::SignedDuration>()?.try_into())
}
