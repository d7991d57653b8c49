//! `kubectl app`: shows a tenant their applications. But for `adopt`, it asks only for discovery, the kinds and their
//! subresources.

mod adopt;
mod application;
mod cli;
mod credentials;
mod kinds;
mod list;
mod logs;
mod status;
mod table;
mod target;
mod versions;

use std::process::ExitCode;

use apps_plugin::{completion, terminal};
use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};

fn main() -> ExitCode {
    let Cli { command, scope } = Cli::parse();
    let result = match command {
        Command::Status(args) => status::run(&args, &scope),
        Command::Logs(args) => logs::run(&args, &scope),
        Command::Credentials(args) => credentials::run(&args, &scope),
        Command::Versions(args) => versions::run(&args, &scope),
        Command::Adopt(args) => adopt::run(&args, &scope),
        Command::List(args) => list::run(&args, &scope),
        Command::Completion { shell } => completion::script(Cli::command(), shell),
        Command::Complete { words } => completion::candidates(Cli::command(), &words, |arg, partial| {
            let is_target = arg.get_id() == "application";
            is_target.then(|| target::complete(&words, partial).ok()).flatten().unwrap_or_default()
        }),
    };
    result.map_or_else(
        |error| {
            terminal::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
