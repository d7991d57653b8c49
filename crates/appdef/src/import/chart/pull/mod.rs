//! Downloading a chart, from where Helm would.

mod index;
mod login;
mod oci;
mod pulled;
mod repository;

use std::path::Path;

use anyhow::{Context, Result};

pub use self::pulled::Pulled;
use self::repository::Repository;
use super::versions::Constraint;

/// Helm's flags for a chart that is not on disk.
#[derive(Debug, clap::Args)]
pub struct Remote {
    /// The URL of the repository that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A version, or a constraint such as ^1.2 [default: the latest release]
    #[arg(long, value_name = "VERSION")]
    version: Option<Constraint>,
    /// Talk to an OCI registry without TLS
    #[arg(long)]
    plain_http: bool,
    #[command(flatten)]
    login: login::Flags,
}

impl Remote {
    /// Nothing if `source` is on disk.
    pub fn pull(&self, source: &str) -> Result<Option<Pulled>> {
        let latest = "*".parse().expect("it is a constraint");
        let version = self.version.as_ref().unwrap_or(&latest);
        let registry = |address: &str| {
            let pinned = address.split_once('/').is_some_and(|(_, path)| path.contains([':', '@']));
            anyhow::ensure!(
                !(pinned && self.version.is_some()),
                "give the version in the address or by --version, not both"
            );
            oci::pull(address, version, self.login.read()?, self.plain_http).map(Some)
        };
        let (repository, name) = match (self.repo.as_deref(), source.split_once("://")) {
            (None, Some(("oci", address))) => return registry(address),
            (_, Some(_)) => anyhow::bail!("name the chart as oci://HOST/PATH, or as NAME --repo URL"),
            (Some(url), None) => match url.strip_prefix("oci://") {
                Some(folder) => return registry(&format!("{}/{source}", folder.trim_end_matches('/'))),
                None => (Repository::at(url, self.login.read()?)?, source),
            },
            (None, None) => {
                let alias = source.split_once('/').filter(|_| !Path::new(source).exists());
                let Some((added, name)) = alias.and_then(|(alias, name)| Some((login::added_as(alias)?, name))) else {
                    anyhow::ensure!(self.version.is_none(), "--version needs an oci:// address or --repo");
                    return Ok(None);
                };
                (Repository::at(&added.url, self.login.read()?.or(added.login()))?, name)
            }
        };
        let pulled = repository.pull(name, version, self.plain_http);
        pulled.map(Some).with_context(|| format!("cannot pull {name} from {repository}"))
    }
}
