//! Kubernetes API conventions: errors, selectors, patches, field ownership and tables.
//!
//! Nothing here does I/O or knows about Helm. Messages are worded as kube-apiserver words them, because clients match
//! on them.

pub mod accept;
mod credentials;
pub mod decode;
pub mod field;
pub mod managed;
pub mod meta;
pub mod names;
pub mod options;
pub mod patch;
pub mod quantity;
pub mod re2;
mod resource;
pub mod selector;
pub mod status;
pub mod subresource;
pub mod table;
pub mod text;
mod verb;

pub use credentials::Credentials;
pub use resource::Resource;
pub use status::ApiError;
pub use subresource::Subresource;
pub use verb::Verb;
