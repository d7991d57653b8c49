//! The Helm chart, installed by helm on a real control plane.

mod guard;
mod image;
mod installation;
mod lifecycle;
mod manifests;
mod tls;
