//! The Helm chart, installed by helm on a real control plane.

mod guard;
mod installation;
mod lifecycle;
mod manifests;
