//! The credentials that Helm would use: from its flags, `helm repo add`, `helm registry login` or `docker login`.

use std::env;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use apps_machinery::decode;
use docker_credential::DockerCredential;
use serde::Deserialize;

/// A user's name and password.
#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Debug, clap::Args)]
#[group(id = "login")]
#[command(group = clap::ArgGroup::new("any_password").args(["password", "password_stdin"]).requires("username"))]
pub struct Flags {
    /// The user of a private repository or registry [default: what Helm has stored]
    #[arg(long, value_name = "NAME", requires = "any_password")]
    username: Option<String>,
    /// That user's password
    #[arg(long)]
    password: Option<String>,
    /// Read that password from stdin
    #[arg(long)]
    pub password_stdin: bool,
}

impl Flags {
    pub fn read(&self) -> Result<Option<Login>> {
        let Some(username) = self.username.clone() else { return Ok(None) };
        let password = match self.password.clone() {
            Some(password) => password,
            None => std::io::read_to_string(std::io::stdin()).context("cannot read the password from stdin")?,
        };
        Ok(Some(Login { username, password: password.trim_end_matches(['\r', '\n']).into() }))
    }
}

/// What `helm repo add` stored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Added {
    name: String,
    pub url: String,
    username: String,
    password: String,
}

impl Added {
    pub fn login(&self) -> Option<Login> {
        (!self.username.is_empty()).then(|| Login { username: self.username.clone(), password: self.password.clone() })
    }
}

fn added() -> Option<Vec<Added>> {
    let bytes = std::fs::read(helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")?).ok()?;
    Vec::deserialize(&decode::yaml(&bytes).ok()?.value["repositories"]).ok()
}

pub fn added_as(name: &str) -> Option<Added> {
    added()?.into_iter().find(|added| added.name == name)
}

/// The login that was stored for exactly this repository.
pub fn for_repository(url: &url::Url) -> Option<Login> {
    let same = |other: url::Url| other.as_str().trim_end_matches('/') == url.as_str().trim_end_matches('/');
    added()?.iter().filter(|added| added.url.parse().is_ok_and(same)).find_map(Added::login)
}

pub fn for_registry(host: &str) -> Option<Login> {
    let docker = variable("DOCKER_CONFIG").or_else(|| home(".docker")).map(|folder| folder.join("config.json"));
    let paths = [helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"), docker];
    let mut configs = paths.into_iter().flatten().filter_map(|path| File::open(path).ok());
    configs.find_map(|config| match docker_credential::get_credential_from_reader(config, host).ok()? {
        DockerCredential::UsernamePassword(username, password) => Some(Login { username, password }),
        DockerCredential::IdentityToken(_) => None,
    })
}

/// One of Helm's files, unless a variable names another.
fn helm_file(by: &str, inside: &str) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    let folder = || Some(variable("XDG_CONFIG_HOME").or_else(|| home(usual))?.join("helm"));
    variable(by).or_else(|| Some(variable("HELM_CONFIG_HOME").or_else(folder)?.join(inside)))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn home(inside: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(inside))
}
