//! Field ownership: managedFields and server-side apply, as kube-apiserver does them for a custom resource.
//!
//! One thing differs on purpose. When a stored value no longer fits its schema, kube-apiserver drops the object's
//! managedFields on update and fails every apply. Here such a value is treated as if it had no schema.

mod check;
mod compare;
mod conflict;
mod fields;
mod last_applied;
mod manager;
mod merge;
mod object;
mod overlay;
mod owners;
mod prune;
mod scale;
mod set;
mod shape;
mod step;
mod view;

pub use manager::FieldManager;
pub use owners::{is_readable, keep_times_if_unchanged};
pub use prune::Emptied;
pub use scale::ScaleWrite;
pub use shape::{ListKey, ListShape, ListType, MapShape, Scalar, Shape};
