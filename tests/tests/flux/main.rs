//! Applications that really install: with Flux's controllers, the workload controllers, and kwok as the kubelet.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod adoption;
mod data_loss;
mod guide;
mod lifecycle;
mod node;
mod odd_values;
mod older_flux;
mod plugins;
mod protection;
mod restore;
mod secrets;
mod sources;
mod support;
mod upgrade;
mod wiring;
