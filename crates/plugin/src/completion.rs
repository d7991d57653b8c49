//! Completion, for shells and for kubectl's own protocol for plugins.

use anyhow::Result;
use clap::{Arg, Command, ValueEnum};
use clap_complete::Shell;

use crate::output;

/// kubectl's directives after a list of candidates.
const FILES_TOO: &str = ":0";
const NO_FILES: &str = ":4";
const NO_SPACE: &str = ":6";

/// Who will run the script.
#[derive(Clone, Copy, Debug, ValueEnum)]
#[allow(missing_docs, reason = "clap would print each")]
pub enum Target {
    Kubectl,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

/// Prints the script that completes the program `root`.
pub fn script(mut root: Command, target: Target) -> Result<()> {
    let program = root.get_name().to_owned();
    let shell = match target {
        Target::Kubectl => None,
        Target::Bash => Some(Shell::Bash),
        Target::Zsh => Some(Shell::Zsh),
        Target::Fish => Some(Shell::Fish),
        Target::Powershell => Some(Shell::PowerShell),
    };
    let mut script = Vec::new();
    match shell {
        Some(shell) => clap_complete::generate(shell, &mut root, program, &mut script),
        None => script.extend(format!("#!/bin/sh\nexec {program} __complete -- \"$@\"\n").bytes()),
    }
    output::print(&String::from_utf8(script)?)
}

/// Prints what may stand for the last of `words`. `live` gives the values of an argument that only the cluster knows.
pub fn candidates(mut root: Command, words: &[String], live: impl Fn(&Arg, &str) -> Vec<String>) -> Result<()> {
    let (partial, before) = words.split_last().map_or(("", words), |(last, before)| (last, before));
    root.build();
    let command = before.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));

    let spellings =
        |arg: &Arg| [arg.get_long().map(|it| format!("--{it}")), arg.get_short().map(|it| format!("-{it}"))];
    let values = |arg: &Arg| {
        arg.get_possible_values().into_iter().map(|value| value.get_name().to_owned()).chain(live(arg, partial))
    };
    let awaiting_value = command.get_arguments().find(|arg| {
        arg.get_action().takes_values() && spellings(arg).iter().flatten().any(|it| Some(it) == before.last())
    });

    let mut found: Vec<String> = match awaiting_value {
        Some(arg) => values(arg).collect(),
        None if partial.starts_with('-') => {
            command.get_arguments().filter(|arg| !arg.is_hide_short_help_set()).flat_map(spellings).flatten().collect()
        }
        None => {
            let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
            subcommands.map(|it| it.get_name().to_owned()).chain(command.get_positionals().flat_map(values)).collect()
        }
    };
    let directive = if found.is_empty() { FILES_TOO } else { NO_FILES };
    found.retain(|candidate| candidate.starts_with(partial));
    let is_unfinished = !found.is_empty() && found.iter().all(|candidate| candidate.ends_with('/'));
    let directive = if is_unfinished { NO_SPACE } else { directive };
    found.push(format!("{directive}\n"));
    output::print(&found.join("\n"))
}
