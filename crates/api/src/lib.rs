//! ApplicationDefinition, Application, and the mapping of an application to a Flux HelmRelease.
//!
//! Nothing here does I/O, so the server and `kubectl-appdef` reach the same verdict on the same input.

pub mod application;
pub mod chart;
pub mod definition;
pub mod deletion;
pub mod events;
mod flags;
mod kind;
mod mapping;
pub mod policy;
mod presentation;
pub mod release;
pub mod rollout;
pub mod settings;
pub mod values;
mod verdict;
pub mod versions;
mod waiting;
pub mod write;

pub use application::Application;
pub use definition::ApplicationDefinition;
pub use flags::Settings;
pub use kind::{Aliases, Kind};
pub use presentation::Scaling;
pub use release::{Layout, Release};
pub use verdict::Conformed;

/// The one version of both the applications' group and the definitions' group.
pub const VERSION: &str = "v1alpha1";

/// A short, stable name for some bytes.
fn digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
