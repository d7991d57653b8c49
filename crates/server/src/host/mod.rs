//! The host cluster: the connection, and the requests that we make for releases.

mod connection;
mod installation;
mod metadata;
mod releases;
mod translate;

pub use connection::connect;
pub use installation::Installation;
pub use releases::{Releases, Scope};
pub use translate::{is_conflict, is_not_found, translate};
