//! Kubernetes API conventions: errors, selectors, patches, field ownership and tables.
//!
//! Nothing here does I/O or knows about Helm. Messages are worded as kube-apiserver words them, because clients match
//! on them.

pub mod field;
pub mod managed;
pub mod names;
mod resource;
pub mod status;
pub mod text;

pub use resource::Resource;
pub use status::ApiError;
