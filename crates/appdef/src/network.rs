//! What every network client here needs. The commands themselves are plain blocking code.

use std::sync::LazyLock;
use std::time::Duration;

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
