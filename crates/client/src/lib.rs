//! Requests to kube-apiserver, and the one list-and-watch loop.
//!
//! kube supplies the connection and the credentials. Its watcher does not fit: it hides bookmarks, holds a whole page of a
//! list in memory, fails on one object that it cannot parse, and takes five minutes to notice a silent connection.

mod error;
mod informer;
mod list;
mod mirror;
mod request;
mod splitter;

pub use error::{HostError, TIMEOUT, within_timeout};
pub use informer::{Event, inform};
pub use list::{Collection, Listed, list};
pub use mirror::{Mirror, Source, State, discover};
pub use request::{JSON, Request, path};
