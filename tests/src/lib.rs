//! Runs `apps-apiserver` on a real control plane on loopback, for tests, benchmarks and `make run`.
//!
//! Everything blocks, and panics with the cause when it fails. Nothing that a [`Cluster`] starts outlives the
//! process, so the tests of one binary can share a cluster in a static.
//!
//! ```no_run
//! use apps_tests::{Cluster, definition};
//! use serde_json::json;
//! use std::sync::LazyLock;
//!
//! static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);
//!
//! let caches = CLUSTER.define(&definition("Cache", &json!({"properties": {"size": {"type": "integer"}}})));
//! let tenant = CLUSTER.tenant(&[&caches]);
//! let object = caches.object("small", json!({"size": 1}));
//! tenant.client.post(&caches.collection(&tenant.namespace), &object).expect(201);
//! assert!(tenant.kubectl(&["get", "caches"]).ok().contains("small"));
//! ```
//!
//! [`Options::flux`] adds Flux and a node, for suites whose names start with `flux`. Charts come from a
//! [`ChartRepository`].
//!
//! The server is the `apps-apiserver` binary beside the running program: build it first, as `make test` does.
//! With `KEEP_CLUSTER=1` the folder with logs and kubeconfigs stays, and its path is printed.

mod charts;
mod client;
mod cluster;
mod command;
mod control_plane;
pub mod corpus;
mod crd_schema;
pub mod examples;
mod files;
mod flux;
mod guide;
mod host;
mod http_server;
mod kinds;
mod node;
mod options;
mod pki;
mod process;
mod relay;
mod replica;
mod reply;
mod sandbox;
mod tenant;
mod wait;
pub mod webhook;

pub use charts::{Access, ChartRepository, registry};
pub use client::{Client, Request};
pub use cluster::Cluster;
pub use command::{Output, Run};
pub use crd_schema::crd_schema;
pub use files::{built, find_program, program, read_yaml, repository, yaml_documents};
pub use flux::{Flux, INSTALLER};
pub use guide::follow_guides;
pub use host::host_before;
pub use kinds::{Kind, definition};
pub use node::{Node, image};
pub use options::Options;
pub use pki::{Authority, Identity, Pki};
pub use process::Process;
pub use relay::Relay;
pub use replica::{NAME, NAMESPACE, Replica};
pub use reply::{Event, Reply, Watch};
pub use sandbox::Sandbox;
pub use tenant::Tenant;
pub use wait::{DEADLINE, condition, wait_for, wait_until};
