//! Pulling a chart from an OCI registry.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};
use apps_api::definition::Chart;
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};

use super::login::{self, Login};
use super::pulled::Pulled;
use crate::import::chart::files::MAX_BYTES;
use crate::import::chart::versions::{self, Constraint};
use crate::network::{TIMEOUT, USER_AGENT, block_on};
use crate::{finding, terminal};

const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// The chart at `address`, which is what follows `oci://`. `version` counts if that has no tag and no digest.
pub fn pull(address: &str, version: &Constraint, login: Option<Login>, plain_http: bool) -> Result<Pulled> {
    let (host, path) = address.split_once('/').context("an oci:// address has a host and a repository")?;
    anyhow::ensure!(!host.contains('@'), "give the login by --username and --password-stdin, not in the address");
    let target = Target::new(host, path, version).with_context(|| format!("oci://{address}"))?;
    let with = |login: Login| target.pull(&RegistryAuth::Basic(login.username, login.password), plain_http);
    let pulled = terminal::progress(format_args!("Pulling oci://{address}"), |_| match login {
        Some(login) => with(login),
        // Many have a login for a registry whose charts are public. Only a try without it tells if Flux needs one.
        None => target.pull(&RegistryAuth::Anonymous, plain_http).or_else(|error| match error.downcast_ref() {
            Some(OciDistributionError::RequestError(cause)) if cause.is_connect() || cause.is_timeout() => Err(error),
            _ => login::for_registry(host).map_or(Err(error), with),
        }),
    });
    pulled.map_err(|error| {
        let remedy = match error.downcast_ref() {
            Some(OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_)) => {
                format!(" (try `helm registry login {host}`)")
            }
            _ => String::new(),
        };
        error.context(format!("cannot pull oci://{address}{remedy}"))
    })
}

/// What is to be pulled.
struct Target<'a> {
    host: &'a str,
    /// Without tag and digest.
    path: &'a str,
    reference: Reference,
    /// What chooses among the tags, unless the reference is complete.
    constraint: Option<&'a Constraint>,
}

impl<'a> Target<'a> {
    fn new(host: &'a str, path: &'a str, version: &'a Constraint) -> Result<Self> {
        let (path, pin) = path.split_at(path.find([':', '@']).unwrap_or(path.len()));
        let exact = pin.is_empty() && versions::is_exact(&version.text);
        let pin = if exact { format!(":{}", version.text) } else { pin.into() };
        // A tag cannot hold the + of a version, so Helm writes _.
        let reference = format!("{host}/{path}{}", pin.replace('+', "_")).parse()?;
        Ok(Self { host, path, reference, constraint: pin.is_empty().then_some(version) })
    }

    fn pull(&self, auth: &RegistryAuth, plain_http: bool) -> Result<Pulled> {
        let attempt = |insecure| block_on(self.download(auth, insecure));
        // As Docker does, a registry on this machine may do without TLS.
        attempt(plain_http).or_else(|error| match error.downcast_ref() {
            Some(OciDistributionError::RequestError(cause))
                if !plain_http && cause.is_connect() && is_loopback(self.host) =>
            {
                // If it does speak TLS, the first error says what was wrong with that.
                attempt(true).map_err(|plain| if wants_tls(&plain) { error } else { plain })
            }
            _ => Err(error),
        })
    }

    async fn download(&self, auth: &RegistryAuth, insecure: bool) -> Result<Pulled> {
        let client = Client::try_from(ClientConfig {
            protocol: if insecure { ClientProtocol::Http } else { ClientProtocol::Https },
            user_agent: USER_AGENT,
            connect_timeout: Some(TIMEOUT),
            read_timeout: Some(TIMEOUT),
            ..Default::default()
        })?;
        let mut reference = self.reference.clone();
        if let Some(constraint) = self.constraint {
            let listed = tags(&client, &reference, auth).await?.into_iter().map(|tag| tag.replace('_', "+"));
            let version = constraint.choose(listed.filter(|it| versions::is_exact(it)), String::as_str);
            let version = version
                .with_context(|| format!("no version matches {}; choose one with --version", constraint.text))?;
            let tag = version.replace('+', "_");
            reference = Reference::with_tag(reference.registry().into(), reference.repository().into(), tag);
        }
        let archive = archive(&client, &reference, auth).await?;

        let address = format!("oci://{}/{}", self.host, self.path);
        let (repository, name) = address.rsplit_once('/').expect("a slash follows the host");
        let version = reference.tag().filter(|_| reference.digest().is_none()).map(|tag| tag.replace('_', "+"));
        let chart = version.filter(|it| versions::is_exact(it)).map(|version| Chart {
            repository: repository.into(),
            name: name.into(),
            version,
            secret_ref: None,
            insecure,
        });
        Ok(Pulled { archive, chart, needed_login: !matches!(auth, RegistryAuth::Anonymous) })
    }
}

fn wants_tls(error: &anyhow::Error) -> bool {
    use OciDistributionError::{RequestError, ServerError};
    matches!(error.downcast_ref(), Some(RequestError(_) | ServerError { code: 400, .. }))
}

fn is_loopback(host: &str) -> bool {
    url::Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(url::Host::Domain("localhost")),
    })
}

async fn archive(client: &Client, reference: &Reference, auth: &RegistryAuth) -> Result<Vec<u8>> {
    let (manifest, _) = client.pull_image_manifest(reference, auth).await?;
    let layer = manifest.layers.iter().find(|layer| CHART_LAYERS.contains(&layer.media_type.as_str()));
    let layer = layer.ok_or_else(|| anyhow!("{reference} is not a Helm chart"))?;

    // The stream fails at its end unless the bytes match the digest.
    let (mut stream, mut archive) = (client.pull_blob_stream(reference, layer).await?, Vec::new());
    while let Some(chunk) = stream.try_next().await? {
        archive.extend_from_slice(&chunk);
        if archive.len() as u64 > MAX_BYTES {
            return Err(finding!("the chart is larger than {} MiB", MAX_BYTES >> 20));
        }
    }
    Ok(archive)
}

async fn tags(client: &Client, reference: &Reference, auth: &RegistryAuth) -> Result<BTreeSet<String>> {
    let mut tags = BTreeSet::new();
    let mut last = None;
    loop {
        let page = match client.list_tags(reference, auth, None, last.as_deref()).await {
            Ok(page) => page.tags,
            // Past the last tag, some registries answer with null in place of a list.
            Err(OciDistributionError::JsonError(_)) if last.is_some() => break,
            Err(error) => return Err(error.into()),
        };
        let known = tags.len();
        last = page.last().cloned();
        tags.extend(page);
        if tags.len() == known {
            break;
        }
    }
    Ok(tags)
}
