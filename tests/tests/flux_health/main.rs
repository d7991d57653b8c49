//! `Ready`, events, the `resources` and `log` subresources and `kubectl app`, with Flux and kwok.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod argo;
mod bench;
mod causes;
mod isolation;
mod lag;
mod logs;
mod plugin;
mod recovery;
mod resources;
mod support;
mod waiting;
mod writes;
