//! Waiting for conditions.

use std::time::{Duration, Instant};

/// How long anything may take. It is generous, for busy machines: only a failing test waits for it.
pub const DEADLINE: Duration = Duration::from_secs(180);

/// Polls until `condition` holds, and panics with `what` at the deadline.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `probe` gives a value, and panics with `what` at the deadline.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        let waited = start.elapsed();
        assert!(waited < DEADLINE, "timed out after {DEADLINE:?}, waiting for: {what}");
        std::thread::sleep((waited / 10).clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}
