//! Applications that really install: with Flux's controllers, the workload controllers, and kwok as the kubelet.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod lifecycle;
mod node;
mod sources;
mod support;
