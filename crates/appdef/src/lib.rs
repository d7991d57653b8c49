//! `kubectl-appdef`: makes, checks, updates and compares ApplicationDefinitions, and follows their rollouts.
//!
//! Every verdict comes from the server's own crates. Results go to stdout and messages to stderr.

mod cli;
mod definition;
mod diff;
mod error;
mod import;
mod input;
mod lint;
mod network;
mod publication;
mod render;
mod rollout;
mod subschemas;
mod update;

use std::process::ExitCode;

use apps_plugin::{cluster, completion, output, terminal};
use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};
use crate::error::{Finding, finding};

/// Whether a command that ran to its end found fault with its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Clean,
    Findings,
}

impl Verdict {
    fn of(findings: usize) -> Self {
        if findings == 0 { Self::Clean } else { Self::Findings }
    }
}

/// Runs the command line. The code is 1 for findings, and 2 for misuse or when no verdict could be reached.
pub fn main() -> ExitCode {
    let Cli { command, connection } = Cli::parse();
    let result = match command {
        Command::Import(args) => import::run(&args, &connection),
        Command::Update(args) => update::run(&args),
        Command::Rollout(args) => rollout::run(&args, &connection),
        Command::Lint(args) => lint::run(&args),
        Command::Diff(args) => diff::run(&args, &connection),
        Command::Render(args) => render::run(&args, &connection),
        Command::Completion { shell } => completion::script(Cli::command(), shell).map(|()| Verdict::Clean),
        Command::Complete { words } => {
            completion::candidates(Cli::command(), &words, |arg, _| rollout::complete(arg, &words).unwrap_or_default())
                .map(|()| Verdict::Clean)
        }
    };
    match result {
        Ok(Verdict::Clean) => ExitCode::SUCCESS,
        Ok(Verdict::Findings) => ExitCode::from(1),
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            ExitCode::from(if error.is::<Finding>() { 1 } else { 2 })
        }
    }
}
