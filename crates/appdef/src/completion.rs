//! Completion, for shells and for kubectl's own protocol for plugins.

use anyhow::Result;
use clap::{Arg, CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::{Verdict, output};

/// kubectl's directives after a list of candidates.
const FILES_TOO: &str = ":0";
const NO_FILES: &str = ":4";

/// Who will run the script.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Target {
    Kubectl,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

pub fn script(target: Target) -> Result<Verdict> {
    let shell = match target {
        Target::Kubectl => None,
        Target::Bash => Some(Shell::Bash),
        Target::Zsh => Some(Shell::Zsh),
        Target::Fish => Some(Shell::Fish),
        Target::Powershell => Some(Shell::PowerShell),
    };
    let mut script = Vec::new();
    match shell {
        Some(shell) => clap_complete::generate(shell, &mut Cli::command(), "kubectl-appdef", &mut script),
        None => script.extend(b"#!/bin/sh\nexec kubectl-appdef __complete -- \"$@\"\n"),
    }
    output::print(&String::from_utf8(script)?)?;
    Ok(Verdict::Clean)
}

/// Prints what may stand for the last of `words`.
pub fn candidates(words: &[String]) -> Result<Verdict> {
    let (partial, before) = words.split_last().map_or(("", words), |(last, before)| (last, before));
    let mut root = Cli::command();
    root.build();
    let command = before.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));

    let spellings =
        |arg: &Arg| [arg.get_long().map(|it| format!("--{it}")), arg.get_short().map(|it| format!("-{it}"))];
    let values = |arg: &Arg| arg.get_possible_values().into_iter().map(|value| value.get_name().to_owned());
    let awaiting_value = command.get_arguments().find(|arg| {
        arg.get_action().takes_values() && spellings(arg).iter().flatten().any(|it| Some(it) == before.last())
    });

    let mut found: Vec<String> = match awaiting_value {
        Some(arg) => values(arg).collect(),
        None if partial.starts_with('-') => command.get_arguments().flat_map(spellings).flatten().collect(),
        None => {
            let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
            subcommands.map(|it| it.get_name().to_owned()).chain(command.get_positionals().flat_map(values)).collect()
        }
    };
    let directive = if found.is_empty() { FILES_TOO } else { NO_FILES };
    found.retain(|candidate| candidate.starts_with(partial));
    found.push(format!("{directive}\n"));
    output::print(&found.join("\n"))?;
    Ok(Verdict::Clean)
}
