//! `rollout`: following a definition's way to its applications, and consenting where it waits.

mod approve;
mod state;
mod status;

use anyhow::{Context, Result};
use apps_api::{Settings, VERSION};
use apps_machinery::names;
use clap::{Arg, CommandFactory, FromArgMatches};

use self::state::Definition;
use crate::cli::Cli;
use crate::cluster::{Cluster, Connection};
use crate::{Verdict, definition};

const PLURAL: &str = "applicationdefinitions";

#[derive(Debug, clap::Subcommand)]
pub enum Args {
    /// Follow a rollout until it is complete, or cannot go on
    Status(status::Args),
    /// Give the consent or approval that a rollout waits for
    Approve(Target),
}

/// A definition in the cluster.
#[derive(Debug, clap::Args)]
pub struct Target {
    /// The definition's name
    #[arg(id = "live_definition", value_name = "NAME", value_parser = name)]
    name: String,
    /// The API group of ApplicationDefinition
    #[arg(long, value_name = "GROUP", default_value_t = Settings::default().definitions_group)]
    definitions_group: String,
}

pub fn run(args: &Args, connection: &Connection) -> Result<Verdict> {
    match args {
        Args::Status(args) => status::run(args, connection),
        Args::Approve(target) => approve::run(target, &connection.open()?),
    }
}

impl Target {
    /// The path of all definitions, or with `rest` of one.
    fn path(&self, rest: &[&str]) -> String {
        apps_client::path(&format!("{}/{VERSION}", self.definitions_group), "", PLURAL, rest)
    }

    fn read(&self, cluster: &Cluster) -> Result<Definition> {
        let Self { name, definitions_group: group } = self;
        let found = cluster.get(&["apis", group, VERSION, PLURAL, name], &[])?;
        found.with_context(|| format!("the cluster has no {} called {name} in {group}", definition::KIND))
    }

    /// A subcommand of `rollout` for this definition, as the user would type it.
    fn command(&self, verb: &str) -> String {
        let Self { name, definitions_group: group } = self;
        let is_default = *group == Settings::default().definitions_group;
        let flag = if is_default { String::new() } else { format!(" --definitions-group {group}") };
        format!("kubectl appdef rollout {verb} {name}{flag}")
    }
}

/// Also as `kubectl get -o name` prints it.
fn name(text: &str) -> Result<String, String> {
    let is_ours = |resource: &str| resource.starts_with("applicationdefinition") || resource == "appdef";
    let name = text.split_once('/').filter(|(resource, _)| is_ours(resource)).map_or(text, |(_, name)| name);
    names::dns1123_subdomain(name).into_iter().next().map_or_else(|| Ok(name.to_owned()), Err)
}

/// The definitions in the cluster that the other `words` choose, if the argument is for one.
pub fn complete(arg: &Arg, words: &[String]) -> Option<Vec<String>> {
    if arg.get_id() != "live_definition" {
        return None;
    }
    // The last word is unfinished, and may be no name yet.
    let line = std::iter::once("kubectl-appdef").chain(words.split_last()?.1.iter().map(String::as_str));
    let matches = Cli::command().ignore_errors(true).try_get_matches_from(line).ok()?;
    let given = matches.subcommand()?.1.subcommand()?.1.get_one::<String>("definitions_group").cloned();
    let group = given.unwrap_or_else(|| Settings::default().definitions_group);
    let live = definition::live(&Connection::from_arg_matches(&matches).ok()?.open().ok()?, &group).ok()?;
    Some(live.into_iter().filter_map(|definition| definition.metadata.name).collect())
}
