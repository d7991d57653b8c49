//! Whether an application's objects work, and the deepest cause when they do not.
//!
//! [`Rules`] judge one object. A [`Tree`] decides which objects belong to an application, and names the [`Cause`].
//! [`Resources`] is what a tenant sees of it. Nothing here does I/O.

mod cause;
mod endpoints;
mod id;
mod json;
mod kstatus;
mod pod;
mod resources;
mod rules;
mod tree;
mod verdict;
mod workloads;

pub use cause::Cause;
pub use id::{ObjectId, Origin};
pub use resources::{Event, Item, Resources, headline};
pub use rules::{Expressions, Rules};
pub use tree::{CHILD_KINDS, Node, Tree};
pub use verdict::{Clue, Health, Verdict};
