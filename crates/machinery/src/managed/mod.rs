//! Field ownership: managedFields and server-side apply.

mod shape;

pub use shape::{ListKey, ListShape, ListType, MapShape, Scalar, Shape};
