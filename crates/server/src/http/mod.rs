//! Connections, the filters that every request passes, and replies.

mod batch;
pub mod filters;
mod limit;
pub mod listener;
mod observe;
pub mod reply;
pub mod request;
mod routes;
mod stall;
pub mod tls;
