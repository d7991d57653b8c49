//! Downloading a chart, from where Helm would.

mod index;
mod login;
mod oci;
mod pulled;
mod repository;

use std::path::Path;

use anyhow::{Context, Result};
use apps_api::definition::Chart;

use self::login::Login;
pub use self::pulled::Pulled;
use self::repository::Repository;
use super::versions::Constraint;

/// Helm's flags for a chart that is not on disk.
#[derive(Debug, clap::Args)]
pub struct Remote {
    /// The URL of the repository that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    #[command(flatten)]
    access: Access,
}

/// Those of them that do not say where it is.
#[derive(Debug, clap::Args)]
pub struct Access {
    /// A version, or a constraint such as ^1.2 [default: the latest release]
    #[arg(long, value_name = "VERSION")]
    version: Option<Constraint>,
    /// Talk to an OCI registry without TLS
    #[arg(long)]
    plain_http: bool,
    #[command(flatten)]
    login: login::Flags,
}

impl Access {
    pub fn has_version(&self) -> bool {
        self.version.is_some()
    }

    /// The version that was asked for, or else the latest release.
    pub fn version(&self) -> Constraint {
        self.version.clone().unwrap_or_else(|| "*".parse().expect("it is a constraint"))
    }

    pub fn reads_stdin(&self) -> bool {
        self.login.password_stdin
    }

    /// Reads the password, which stdin gives only once.
    pub fn puller<'a>(&self, chart: &'a Chart) -> Result<Puller<'a>> {
        Ok(Puller { chart, login: self.login.read()?, plain_http: self.plain_http || chart.insecure })
    }
}

/// Downloads versions of the chart that a definition names.
pub struct Puller<'a> {
    chart: &'a Chart,
    login: Option<Login>,
    plain_http: bool,
}

impl Puller<'_> {
    pub fn pull(&self, version: &Constraint) -> Result<Pulled> {
        let ((url, name), login) = (self.chart.identity(), self.login.clone());
        match url.strip_prefix("oci://") {
            Some(folder) => oci::pull(&format!("{folder}/{name}"), version, login, self.plain_http),
            None => from_repository(&Repository::at(url, login)?, name, version, self.plain_http),
        }
    }
}

fn from_repository(repository: &Repository, name: &str, version: &Constraint, plain_http: bool) -> Result<Pulled> {
    repository.pull(name, version, plain_http).with_context(|| format!("cannot pull {name} from {repository}"))
}

impl Remote {
    /// Nothing if `source` is on disk.
    pub fn pull(&self, source: &str) -> Result<Option<Pulled>> {
        let (Access { login, plain_http, .. }, version) = (&self.access, &self.access.version());
        let registry = |address: &str| {
            let pinned = address.split_once('/').is_some_and(|(_, path)| path.contains([':', '@']));
            anyhow::ensure!(
                !(pinned && self.access.has_version()),
                "give the version in the address or by --version, not both"
            );
            oci::pull(address, version, login.read()?, *plain_http).map(Some)
        };
        let (repository, name) = match (self.repo.as_deref(), source.split_once("://")) {
            (None, Some(("oci", address))) => return registry(address),
            (_, Some(_)) => anyhow::bail!("name the chart as oci://HOST/PATH, or as NAME --repo URL"),
            (Some(url), None) => match url.strip_prefix("oci://") {
                Some(folder) => return registry(&format!("{}/{source}", folder.trim_end_matches('/'))),
                None => (Repository::at(url, login.read()?)?, source),
            },
            (None, None) => {
                let alias = source.split_once('/').filter(|_| !Path::new(source).exists());
                let Some((added, name)) = alias.and_then(|(alias, name)| Some((login::added_as(alias)?, name))) else {
                    anyhow::ensure!(!self.access.has_version(), "--version needs an oci:// address or --repo");
                    return Ok(None);
                };
                (Repository::at(&added.url, login.read()?.or(added.login()))?, name)
            }
        };
        from_repository(&repository, name, version, *plain_http).map(Some)
    }
}
