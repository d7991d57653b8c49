//! What a `$ref`, `$dynamicRef` or `$recursiveRef` points at, as Helm's validator sees it. Nothing is fetched.
//!
//! The compiler resolves within one document, and `kubectl-appdef` across the files of a chart.

mod draft;
mod dynamic;
mod resolver;

pub use draft::{Draft, Keyword};
pub use dynamic::TooManyScopes;
pub use resolver::{Identity, Resolver, Scope, Target};
