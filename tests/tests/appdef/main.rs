//! `kubectl-appdef`, against the real server, helm and an OCI registry.

mod charts;
mod command_line;
mod diff;
mod kubernetes;
mod lint;
mod references;
mod registry;
mod render;
mod repository;
mod rollout;
mod subcharts;
mod support;
mod update;
mod values;
mod web;
