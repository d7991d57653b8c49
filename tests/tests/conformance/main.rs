//! No client can tell a served kind from a native CRD.
//!
//! Most tests here are scenarios: they run once against a CRD and once against us, with one schema on one control
//! plane, and every reply must be the same. `docs/compatibility.md` lists what may differ.

mod apply;
mod clients;
mod collector;
mod deletion;
mod differences;
mod fixture;
mod formats;
mod lists;
mod model;
mod normalize;
mod ownership;
mod patches;
mod releases;
mod replicas;
mod side;
mod subresources;
mod watches;
mod writes;
