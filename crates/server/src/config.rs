//! The command line.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use apps_api::Settings;

/// A Kubernetes aggregated API server that serves Helm charts as kinds, and stores each object as a Flux HelmRelease.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "apps-apiserver", version)]
pub struct Config {
    /// How to reach the host cluster. Without it, the pod's service account.
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The server's own namespace, for its Lease, its read barrier and chart sources [default: the pod's, or the kubeconfig's]
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The address to listen on [default: all, of both IP families]
    #[arg(long, value_name = "IP")]
    pub bind_address: Option<IpAddr>,
    /// The port to listen on.
    #[arg(long, default_value_t = 443, value_name = "PORT")]
    pub secure_port: u16,
    /// The serving certificate and its chain, in PEM. A change needs no restart.
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_private_key_file",
        required_unless_present = "generate_certificate_for"
    )]
    pub tls_cert_file: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    pub tls_private_key_file: Option<PathBuf>,
    /// In place of those, make a certificate for this Service of the server's namespace. An annotated APIService is made to trust it.
    #[arg(long, value_name = "SERVICE", conflicts_with_all = ["tls_cert_file", "tls_private_key_file"])]
    pub generate_certificate_for: Option<String>,
    /// The APIService that points at this server [default: v1alpha1.<group>]
    #[arg(long, value_name = "NAME")]
    pub apiservice_name: Option<String>,
    /// How many releases a second the leader may bring to a definition's new settings.
    #[arg(long, default_value = "20", value_name = "COUNT")]
    pub rollout_rate: NonZeroU32,
    /// Whether a list is made consistent by a write to a HelmRelease of the server's own, or else by a list from the host.
    #[arg(long, default_value_t = true, action = clap::ArgAction::Set, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    pub read_barrier: bool,
    /// How many MiB the applications of one namespace may take.
    #[arg(long, default_value = "64", value_name = "MIB")]
    pub max_namespace_storage: NonZeroU32,
    /// How long to keep serving, with readiness down, after SIGTERM.
    #[arg(long, default_value = "0s", value_parser = duration, value_name = "DURATION")]
    pub shutdown_delay_duration: Duration,
    /// What to log: error, warn, info or debug. With "info,request=debug", also a line for every request.
    #[arg(long, default_value = "info", value_name = "FILTER")]
    pub log_level: String,
    /// What applies to every kind.
    #[command(flatten)]
    pub settings: Settings,
}

/// A duration as Kubernetes' flags and query parameters spell it, such as `1m30s`.
pub(crate) fn duration(text: &str) -> Result<Duration, jiff::Error> {
    text.parse::<jiff::SignedDuration>()?.try_into()
}

/// A file of credentials, without what editors put around them.
pub(crate) fn read_text(file: &Path) -> anyhow::Result<String> {
    Ok(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}').trim().to_owned())
}
