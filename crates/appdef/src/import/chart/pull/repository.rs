//! Pulling a chart from a classic repository: an `index.yaml`, and the archives that it lists.

use std::fmt;

use anyhow::{Context, Result};
use apps_api::definition::Chart;
use percent_encoding::percent_decode_str;
use reqwest::{StatusCode, header, redirect};
use sha2::{Digest, Sha256};
use url::Url;

use super::login::{self, Login};
use super::pulled::Pulled;
use super::{index, oci};
use crate::import::chart::files::MAX_BYTES;
use crate::import::chart::versions::Constraint;
use crate::network::{self, block_on};
use crate::terminal;

const MAX_INDEX_BYTES: u64 = 200 << 20;
const MAX_REDIRECTS: usize = 10;

pub struct Repository {
    /// Without credentials. It ends up in the definition and in messages.
    url: Url,
    login: Option<Login>,
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.as_str().trim_end_matches('/'))
    }
}

impl Repository {
    /// Without `login`, the one in the URL is used, or else the one that Helm has stored.
    pub fn at(url: &str, login: Option<Login>) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.context("a repository's URL starts with https://, http:// or oci://")?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let in_url = (!url.username().is_empty())
            .then(|| Login { username: decoded(url.username()), password: decoded(url.password().unwrap_or("")) });
        url.set_username("").and(url.set_password(None)).expect("an http URL has a host");
        Ok(Self { login: login.or(in_url).or_else(|| login::for_repository(&url)), url })
    }

    /// `plain_http` is for a registry that the index may lead to.
    pub fn pull(&self, name: &str, version: &Constraint, plain_http: bool) -> Result<Pulled> {
        let entries = index::entries(&self.get(&self.resolve("index.yaml")?, MAX_INDEX_BYTES)?, name)?;
        let newest = &entries.first().context("its index has no chart of that name")?.version;
        let entry = version.choose(&entries, |entry| &entry.version).with_context(|| {
            format!("no version matches {}; choose one with --version, such as {newest}", version.text)
        })?;
        let url = entry.urls.iter().flatten().next();
        let url = self.resolve(url.with_context(|| format!("its index has no URL for {}", entry.version))?)?;
        if let Some(address) = url.as_str().strip_prefix("oci://") {
            terminal::note(format_args!("the repository keeps this chart at {url}, so it is taken from there"));
            let exact = entry.version.parse().map_err(anyhow::Error::msg)?;
            return oci::pull(address, &exact, None, plain_http);
        }

        let archive = self.get(&url, MAX_BYTES)?;
        let digest: String = Sha256::digest(&archive).iter().map(|byte| format!("{byte:02x}")).collect();
        let listed = entry.digest.trim_start_matches("sha256:");
        anyhow::ensure!(
            listed.is_empty() || listed.eq_ignore_ascii_case(&digest),
            "{url} has the digest {digest}, but the index says {listed}"
        );
        let (repository, name, version) = (self.to_string(), name.into(), entry.version.clone());
        let chart = Chart { repository, name, version, secret_ref: None, insecure: false };
        Ok(Pulled { archive, chart: Some(chart), needed_login: self.login.is_some() })
    }

    /// As in Helm, a relative URL is below the repository's, and keeps its query.
    fn resolve(&self, reference: &str) -> Result<Url> {
        Url::parse(reference).or_else(|_| {
            let mut folder = self.url.clone();
            folder.set_path(&format!("{}/", self.url.path().trim_end_matches('/')));
            let mut url = folder.join(reference).with_context(|| format!("its index has the URL {reference:?}"))?;
            url.set_query(self.url.query());
            Ok(url)
        })
    }

    fn get(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        let bytes = terminal::progress(format_args!("Fetching {url}"), |_| block_on(self.download(url.clone(), limit)));
        bytes.with_context(|| url.to_string())
    }

    /// Redirects are followed here, so that at each step the login goes only to the repository's scheme, host and port.
    async fn download(&self, mut url: Url, limit: u64) -> Result<Vec<u8>> {
        let client = network::client().redirect(redirect::Policy::none()).build()?;
        for _ in 0..=MAX_REDIRECTS {
            let (mut request, own) = (client.get(url.clone()), url.origin() == self.url.origin());
            if let Some(login) = self.login.as_ref().filter(|_| own) {
                request = request.basic_auth(&login.username, Some(&login.password));
            }
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            match (response.status(), response.headers().get(header::LOCATION)) {
                (status, Some(location)) if status.is_redirection() => url = url.join(location.to_str()?)?,
                (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                    let remedy = match (own, &self.login) {
                        (false, _) => "a login is never sent to another host than the repository's",
                        (true, Some(_)) => "the login was refused",
                        (true, None) => "give --username and --password-stdin, or log in with `helm repo add`",
                    };
                    anyhow::bail!("{status}; {remedy}")
                }
                _ => return network::body(response, limit).await,
            }
        }
        anyhow::bail!("it redirects more than {MAX_REDIRECTS} times")
    }
}
