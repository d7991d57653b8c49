//! The Helm release that Flux makes of a HelmRelease, and Helm's record of it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Release;
use super::manifest::{Hook, Manifest};
use super::packed::unpack;
use crate::definition::Chart;
use crate::versions::parse;

/// Helm's limit on a release's name.
pub const MAX_RELEASE_NAME: usize = 53;

impl Release {
    /// The name of its Helm release, whose records are in the release's namespace. None if they are in another cluster.
    pub fn helm_name(&self) -> Option<String> {
        if self.is_remote() {
            return None;
        }
        let given = |field| self.spec.get::<String>(field).filter(|text| !text.is_empty());
        let in_target = || given("targetNamespace").map(|target| format!("{target}-{}", self.metadata.name));
        let name = given("releaseName").or_else(in_target).unwrap_or_else(|| self.metadata.name.clone());
        // Flux's `ShortenName`.
        Some(match name.get(..MAX_RELEASE_NAME - 13).filter(|_| name.len() > MAX_RELEASE_NAME) {
            Some(start) => format!("{start}-{:.12}", crate::digest(name.as_bytes())),
            None => name,
        })
    }

    /// Whether Flux installs it into another cluster.
    pub fn is_remote(&self) -> bool {
        self.spec.get::<serde::de::IgnoredAny>("kubeConfig").is_some()
    }
}

/// One revision of a Helm release, as Helm keeps it in a Secret.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct HelmRecord {
    chart: RecordedChart,
    manifest: String,
    hooks: Option<Vec<Hook>>,
    info: Info,
    version: i64,
    /// The values that it was given.
    pub config: Option<Box<RawValue>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Info {
    status: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct RecordedChart {
    metadata: ChartMetadata,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ChartMetadata {
    name: String,
    version: String,
}

impl HelmRecord {
    /// Reads the key `release` of Helm's Secret, as the host sends it.
    pub fn decode(data: &str) -> Option<Self> {
        unpack(str::from_utf8(&BASE64_STANDARD.decode(data).ok()?).ok()?)
    }

    /// The objects that it names, unless it is the record of another's Helm release of the same name.
    pub fn manifest_of(&self, release: &Release, namespace: &str) -> Option<Manifest> {
        (self.manifest.trim().is_empty() || self.is_earlier_self_of(release, None)).then(|| {
            let mut manifest = Manifest::parse(&self.manifest, self.hooks.as_deref().unwrap_or_default(), namespace);
            (manifest.version, manifest.is_unfinished) = (self.version, self.info.status != "deployed");
            manifest
        })
    }

    /// Whether an earlier HelmRelease of this name made it, and of this chart where that is known. Flux labels every
    /// object with the HelmRelease that installs it.
    pub fn is_earlier_self_of(&self, release: &Release, chart: Option<&str>) -> bool {
        self.labels("helm.toolkit.fluxcd.io/name").any(|name| name == release.metadata.name)
            && self.labels("helm.toolkit.fluxcd.io/namespace").any(|name| name == release.metadata.namespace)
            && chart.is_none_or(|chart| self.is_of(chart))
    }

    /// The namespace and name of the HelmRelease that made it, if one did.
    pub fn origin(&self) -> Option<(&str, &str)> {
        self.labels("helm.toolkit.fluxcd.io/namespace").next().zip(self.labels("helm.toolkit.fluxcd.io/name").next())
    }

    /// Why an upgrade to this chart could lose data, or would not be one.
    pub fn obstacle_to_adoption(&self, chart: &Chart) -> Option<String> {
        let ChartMetadata { name, version } = &self.chart.metadata;
        Some(match self.info.status.as_str() {
            _ if !self.is_of(&chart.name) => format!("it has the chart {name:?}, and the kind has {:?}", chart.name),
            _ if parse(version) > parse(&chart.version) => {
                format!("it has version {version:?}, which is later than the kind's {}", chart.version)
            }
            "deployed" => return None,
            status => format!("its latest revision is {status:?}, not deployed; roll it back or upgrade it first"),
        })
    }

    fn is_of(&self, chart: &str) -> bool {
        chart.rsplit('/').next() == Some(&self.chart.metadata.name)
    }

    fn labels<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let values =
            self.manifest.lines().filter_map(move |line| line.trim_start().strip_prefix(key)?.strip_prefix(": "));
        values.map(|given| given.trim_matches(['"', '\'']))
    }
}
