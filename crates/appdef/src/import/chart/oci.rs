//! Pulling a chart from an OCI registry, with the credentials that Helm would use.

use std::env;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use docker_credential::DockerCredential;
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};

use super::files::MAX_BYTES;
use crate::network::{TIMEOUT, USER_AGENT, block_on};
use crate::{finding, terminal};

const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// Helm's flags for a chart in a registry.
#[derive(Debug, clap::Args)]
pub struct Registry {
    /// The version of an oci:// chart that has no tag [default: the latest release]
    #[arg(long, value_name = "VERSION")]
    version: Option<String>,
    /// Talk to the registry without TLS
    #[arg(long)]
    plain_http: bool,
}

impl Registry {
    /// The archive at `address`, which is what follows `oci://`.
    pub fn pull(&self, address: &str) -> Result<Vec<u8>> {
        let (host, repository) = address.split_once('/').context("an oci:// address has a host and a repository")?;
        let pinned = repository.contains([':', '@']);
        anyhow::ensure!(
            !(pinned && self.version.is_some()),
            "give the version in the address or by --version, not both"
        );
        let version = self.version.as_ref().map(|version| format!(":{version}")).unwrap_or_default();
        // A tag cannot hold the + of a version, so Helm writes _.
        let reference: Reference =
            format!("{address}{version}").replace('+', "_").parse().with_context(|| format!("oci://{address}"))?;

        let auth = credentials(host);
        let attempt =
            |protocol| block_on(download(protocol, reference.clone(), &auth, pinned || self.version.is_some()));
        let pulled = terminal::progress(format_args!("Pulling oci://{address}"), |_| match self.plain_http {
            true => attempt(ClientProtocol::Http),
            // As Docker does, a registry on this machine may do without TLS.
            false => attempt(ClientProtocol::Https).or_else(|error| match error.downcast_ref() {
                Some(OciDistributionError::RequestError(cause)) if cause.is_connect() && is_loopback(host) => {
                    // If it does speak TLS, the first error says what was wrong with that.
                    attempt(ClientProtocol::Http).map_err(|plain| if wants_tls(&plain) { error } else { plain })
                }
                _ => Err(error),
            }),
        });
        pulled.map_err(|error| {
            let remedy = match error.downcast_ref() {
                Some(
                    OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_),
                ) => {
                    format!(" (try `helm registry login {host}`)")
                }
                _ => String::new(),
            };
            error.context(format!("cannot pull oci://{address}{remedy}"))
        })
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

async fn download(
    protocol: ClientProtocol,
    mut reference: Reference,
    auth: &RegistryAuth,
    pinned: bool,
) -> Result<Vec<u8>> {
    let timeout = Some(TIMEOUT);
    let config = ClientConfig {
        protocol,
        user_agent: USER_AGENT,
        connect_timeout: timeout,
        read_timeout: timeout,
        ..Default::default()
    };
    let client = Client::try_from(config)?;
    if !pinned {
        let tag = latest(&client, &reference, auth).await?;
        reference = Reference::with_tag(reference.registry().into(), reference.repository().into(), tag);
    }
    let (manifest, _) = client.pull_image_manifest(&reference, auth).await?;
    let layer = manifest.layers.iter().find(|layer| CHART_LAYERS.contains(&layer.media_type.as_str()));
    let layer = layer.ok_or_else(|| anyhow!("{reference} is not a Helm chart"))?;

    // The stream fails at its end unless the bytes match the digest.
    let (mut stream, mut archive) = (client.pull_blob_stream(&reference, layer).await?, Vec::new());
    while let Some(chunk) = stream.try_next().await? {
        archive.extend_from_slice(&chunk);
        if archive.len() as u64 > MAX_BYTES {
            return Err(finding!("the chart is larger than {} MiB", MAX_BYTES >> 20));
        }
    }
    Ok(archive)
}

/// The tag of the highest version that is not a pre-release.
async fn latest(client: &Client, reference: &Reference, auth: &RegistryAuth) -> Result<String> {
    let mut tags = std::collections::BTreeSet::new();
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
    let version = |tag: &str| semver::Version::parse(&tag.trim_start_matches('v').replace('_', "+")).ok();
    let releases = tags.into_iter().filter_map(|tag| Some((version(&tag).filter(|it| it.pre.is_empty())?, tag)));
    releases.max().map(|(_, tag)| tag).context("no tag is a released version; choose one with --version")
}

/// What `helm registry login` or `docker login` stored for the host.
fn credentials(host: &str) -> RegistryAuth {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = |inside| env::home_dir().map(|home| home.join(inside));
    let helm = variable("HELM_REGISTRY_CONFIG").or_else(|| {
        let base = || {
            variable("XDG_CONFIG_HOME")
                .or_else(|| home(if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" }))
        };
        Some(variable("HELM_CONFIG_HOME").or_else(|| Some(base()?.join("helm")))?.join("registry/config.json"))
    });
    let docker = variable("DOCKER_CONFIG").or_else(|| home(".docker")).map(|folder| folder.join("config.json"));
    let mut configs = [helm, docker].into_iter().flatten().filter_map(|path| File::open(path).ok());
    let login = configs.find_map(|config| match docker_credential::get_credential_from_reader(config, host).ok()? {
        DockerCredential::UsernamePassword(user, password) => Some(RegistryAuth::Basic(user, password)),
        DockerCredential::IdentityToken(_) => None,
    });
    login.unwrap_or(RegistryAuth::Anonymous)
}
