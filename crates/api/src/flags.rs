//! The server's flags that bear on every kind.

use apps_machinery::names;

use crate::chart::ChartSources;
use crate::policy::Posture;

/// What the server's flags say about every kind. `kubectl-appdef` takes the same flags.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// The API group of the applications.
    #[arg(long, default_value = "apps.example.io", value_parser = group)]
    pub group: String,
    /// The API group of ApplicationDefinition.
    #[arg(long, default_value = "example.io", value_parser = group)]
    pub definitions_group: String,
    /// A Secret in each tenant namespace whose values Flux merges under the object's.
    #[arg(long, value_name = "NAME")]
    pub values_from_secret: Option<String>,
    /// The service account that Flux installs as, unless the definition names one [default: default]
    #[arg(long, value_name = "NAME")]
    pub default_service_account: Option<String>,
    /// Let Flux install with its own rights, usually cluster-admin, where no service account is named.
    #[arg(long)]
    pub use_flux_rights: bool,
    /// Where the Flux sources of a definition's release.chart live.
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    pub chart_sources: ChartSources,
    /// The server's own namespace. Each program has its own way to find it.
    #[arg(skip = "apps-system")]
    pub server_namespace: String,
    /// How strict the built-in policies are, unless the definition says.
    #[arg(long, value_enum, default_value_t, value_name = "POSTURE")]
    pub admission_posture: Posture,
    /// How often Flux reconciles a release.
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_interval: String,
    /// How soon Flux retries a failed install or upgrade.
    #[arg(long, default_value = "30s", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_retry_interval: String,
    /// How long an install may take.
    #[arg(long, default_value = "10m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_install_timeout: String,
    /// How long an upgrade may take.
    #[arg(long, default_value = "10m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_upgrade_timeout: String,
    /// Let Flux wait for the workloads of every new release, as dependsOn needs. A broken one then holds a worker.
    #[arg(long, default_value_t = false, action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub helmrelease_wait: bool,
    /// How many revisions Helm keeps; 0 keeps all.
    #[arg(long, default_value_t = 5, value_name = "COUNT")]
    pub helmrelease_max_history: u32,
}

impl Default for Settings {
    fn default() -> Self {
        use clap::{Args, Command, FromArgMatches};
        Self::from_arg_matches(&Self::augment_args(Command::new("")).get_matches_from([""]))
            .expect("every flag has a valid default")
    }
}

/// A positive duration in the form that Flux's CRD accepts.
pub(crate) fn duration(text: &str) -> Result<String, String> {
    let form = regex::Regex::new(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$").expect("the pattern is valid");
    match form.is_match(text) && text.contains(|digit| ('1'..='9').contains(&digit)) {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} is not a positive duration in ms, s, m or h, such as 90s or 1h30m")),
    }
}

fn group(text: &str) -> Result<String, String> {
    names::dns1123_subdomain(text).into_iter().next().map_or_else(|| Ok(text.to_owned()), Err)
}
