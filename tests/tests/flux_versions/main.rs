//! Chart versions going out, with Flux and kwok.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod fleet;
mod kept;
mod pins;
mod support;
mod waves;
