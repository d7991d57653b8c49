//! The conformance scenarios and the model test once more, on a kind whose chart gets computed values. Only those that
//! look into the release are left out.

#![allow(dead_code, reason = "some helpers serve only what is left out")]

#[path = "conformance/apply.rs"]
mod apply;
#[path = "conformance/clients.rs"]
mod clients;
#[path = "conformance/collector.rs"]
mod collector;
#[path = "conformance/deletion.rs"]
mod deletion;
#[path = "conformance/fixture.rs"]
mod fixture;
#[path = "conformance/formats.rs"]
mod formats;
#[path = "conformance/lists.rs"]
mod lists;
#[path = "conformance/model/mod.rs"]
mod model;
#[path = "conformance/normalize.rs"]
mod normalize;
#[path = "conformance/ownership.rs"]
mod ownership;
#[path = "conformance/patches.rs"]
mod patches;
#[path = "conformance/side.rs"]
mod side;
#[path = "conformance/subresources.rs"]
mod subresources;
#[path = "conformance/watches.rs"]
mod watches;
#[path = "conformance/writes.rs"]
mod writes;
