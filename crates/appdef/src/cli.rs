//! The command line.

use clap::{Parser, Subcommand};

use crate::cluster::Connection;
use crate::{completion, diff, import, lint, render, rollout, update};

/// Makes, checks, updates and compares ApplicationDefinitions, and follows their rollouts.
#[derive(Debug, Parser)]
#[command(
    name = "kubectl-appdef",
    bin_name = "kubectl appdef",
    version,
    after_help = "Exit codes: 0 for success, 1 for findings, 2 for misuse or when no verdict could be reached."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print a definition made from a chart, a CRD or a resource of the cluster
    #[command(subcommand)]
    Import(import::Args),
    /// Bring a definition's file to another version of its chart
    Update(update::Args),
    /// Check definitions as the server would, without a cluster
    Lint(lint::Args),
    /// Show what applying a definition would do to the live objects and their releases
    Diff(diff::Args),
    /// Print the HelmRelease that an object would become, or its errors
    Render(render::Args),
    /// Follow a definition's rollout, or let it go on
    #[command(subcommand)]
    Rollout(rollout::Args),
    /// Print a completion script
    Completion {
        /// A shell, or `kubectl` for the file that kubectl looks for as kubectl_complete-appdef on PATH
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
