//! The one application that a command is about.

use anyhow::{Context, Result, ensure};
use apps_client::Request;
use apps_machinery::names;
use apps_machinery::text::quote;
use apps_plugin::block_on;
use apps_plugin::cluster::Cluster;
use clap::{CommandFactory, FromArgMatches};
use serde_json::Value;

use crate::cli::{Cli, Scope};
use crate::kinds::Kind;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The application, such as cache/orders or "cache orders"
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    application: Vec<String>,
}

pub struct Target {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Target {
    pub fn resolve(args: &Args, scope: &Scope, cluster: &Cluster) -> Result<Self> {
        let given = args.application.join("/");
        let (word, name) = given.split_once('/').with_context(|| format!("{} is not KIND/NAME", quote(&given)))?;
        ensure!(names::dns1123_subdomain(name).is_empty(), "{} cannot be the name of an application", quote(name));
        let kind = Kind::called(word, cluster)?;
        Ok(Self { kind, namespace: scope.namespace(cluster).to_owned(), name: name.to_owned() })
    }

    /// Its path, or with `rest` a subresource's.
    pub fn path(&self, rest: &[&str]) -> String {
        self.kind.path(&self.namespace, &[&[self.name.as_str()], rest].concat())
    }
}

/// The kinds, or after a slash the names of one, in the cluster and namespace that the other `words` choose.
pub fn complete(words: &[String], partial: &str) -> Result<Vec<String>> {
    let line = std::iter::once("kubectl-app").chain(words.iter().map(String::as_str));
    let scope = Scope::from_arg_matches(&Cli::command().ignore_errors(true).try_get_matches_from(line)?)?;
    let cluster = scope.connection.open()?;
    let kinds = Kind::all(&cluster)?;
    let Some((word, _)) = partial.split_once('/') else {
        return Ok(kinds.iter().map(|kind| format!("{}/", kind.singular)).collect());
    };
    let kind = kinds.iter().find(|kind| kind.is_called(word)).context("no such kind")?;
    let list: Value = block_on(Request::get(kind.path(scope.namespace(&cluster), &[])).json(&cluster.client))?;
    let names = list["items"].as_array().into_iter().flatten().filter_map(|item| item["metadata"]["name"].as_str());
    Ok(names.map(|name| format!("{word}/{name}")).collect())
}
