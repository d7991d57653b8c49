//! Values at run time. Strings, lists and maps that come from JSON point into it.

mod collections;
mod compare;
mod json;
mod val;

pub use val::Val;
pub(crate) use val::{Key, List, Map, Opaque, Text};
