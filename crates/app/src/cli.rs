//! The command line.

use apps_plugin::cluster::{Cluster, Connection};
use apps_plugin::completion;
use clap::{Parser, Subcommand};

use crate::{adopt, credentials, list, logs, status, versions};

/// Shows applications: whether they work, what they are made of, and their logs.
#[derive(Debug, Parser)]
#[command(name = "kubectl-app", bin_name = "kubectl app", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, clap::Args)]
pub struct Scope {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME")]
    namespace: Option<String>,
    #[command(flatten)]
    pub connection: Connection,
}

impl Scope {
    pub fn namespace<'a>(&'a self, cluster: &'a Cluster) -> &'a str {
        self.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(cluster.namespace())
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show an application's objects, with their health and addresses, and why it is not ready
    Status(status::Args),
    /// Print the logs of an application's pods
    Logs(logs::Args),
    /// Print an application's outputs, its passwords too
    Credentials(credentials::Args),
    /// Show the chart version that an application runs, and those that you can pin it to
    Versions(versions::Args),
    /// Print the application that would take over a Helm release, and say what does not fit its kind
    Adopt(adopt::Args),
    /// List the applications of all kinds
    #[command(alias = "ls")]
    List(list::Args),
    /// Print a completion script
    Completion {
        /// A shell, or `kubectl` for the file that kubectl looks for as kubectl_complete-app on PATH
        shell: completion::Target,
    },
    #[command(name = "__complete", hide = true, disable_help_flag = true)]
    Complete {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        words: Vec<String>,
    },
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_flags_collide() {
        super::Cli::command().debug_assert();
    }
}
