//! From a chart's address to the Flux objects that fetch it.

use std::sync::LazyLock;

use apps_machinery::names;
use apps_machinery::text::{is_printable, quote};
use regex::Regex;
use serde_json::{Value, json};

use crate::definition::{Chart, ChartRef};

/// The API version of Flux's sources.
pub const SOURCE_API_VERSION: &str = "source.toolkit.fluxcd.io/v1";
/// A version does not change, so Flux has little to look for. The server asks again sooner after a failure.
const INTERVAL: &str = "1h";
/// Leaves room for the digest, within the length of a label value.
const READABLE_PART: usize = 46;

/// Helm takes anything shorter, such as `1.2`, as a range.
static EXACT_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^v?[0-9]+\.[0-9]+\.[0-9]+(-[-0-9A-Za-z.]+)?(\+[-0-9A-Za-z.]+)?$").expect("the pattern is valid")
});

/// Where the Flux sources of a `release.chart` live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ChartSources {
    /// A HelmRepository and a HelmChart for each version, in the server's namespace.
    #[default]
    Shared,
    /// An OCIRepository for each release, in its namespace, for a Flux with --no-cross-namespace-refs.
    PerRelease,
}

impl Chart {
    /// Whether it is in an OCI registry, and not in a classic repository.
    pub fn is_oci(&self) -> bool {
        self.repository.starts_with("oci://")
    }

    /// What all versions of one chart have in common.
    pub fn identity(&self) -> (&str, &str) {
        (self.repository.trim_end_matches('/'), &self.name)
    }

    /// The name of both its HelmRepository and its HelmChart. A repository for each version means a fresh index for each.
    pub fn source_name(&self) -> String {
        let readable = format!("{}-{}", self.name, self.version).to_lowercase();
        let mut readable = readable.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        readable.truncate(READABLE_PART);
        let name = format!("{readable}-{}", crate::digest(json!(self).to_string().as_bytes()));
        name.trim_start_matches('-').to_owned()
    }

    /// The kind and the spec of each source that the server keeps for it.
    pub fn sources(&self) -> [(&'static str, Value); 2] {
        let mut repository = json!({"url": self.identity().0, "interval": INTERVAL});
        if self.is_oci() {
            json_patch::merge(&mut repository, &json!({"type": "oci", "insecure": self.insecure}));
        }
        json_patch::merge(&mut repository, &json!({"secretRef": self.secret_ref}));
        let source = json!({"kind": "HelmRepository", "name": self.source_name()});
        let chart = json!({"chart": self.name, "version": self.version, "sourceRef": source, "interval": INTERVAL});
        [("HelmRepository", repository), ("HelmChart", chart)]
    }

    /// The field of a release's spec that names the chart, as a merge patch.
    pub(crate) fn in_release(&self, sources: ChartSources, server_namespace: &str) -> Result<Value, String> {
        self.check()?;
        if sources == ChartSources::Shared {
            let (name, namespace) = (self.source_name(), Some(server_namespace.to_owned()));
            return Ok(json!({"chartRef": ChartRef { api_version: None, kind: "HelmChart".into(), name, namespace }}));
        }
        if !self.is_oci() || self.secret_ref.is_some() {
            return Err(
                "spec.release.chart: with --chart-sources=per-release the chart must be in an OCI registry and \
                        have no secretRef. Put a Flux source in each tenant's namespace, and name it in a chartRef \
                        without a namespace"
                    .into(),
            );
        }
        // A tag cannot hold the + of a version, so Helm writes _.
        let (url, tag) = (format!("{}/{}", self.identity().0, self.name), self.version.replace('+', "_"));
        let spec = json!({"url": url, "ref": {"tag": tag}, "insecure": self.insecure, "interval": INTERVAL});
        Ok(json!({"chart": {"kind": "OCIRepository", "spec": spec}}))
    }

    fn check(&self) -> Result<(), String> {
        let fault = |field: &str, why: String| Err(format!("spec.release.chart.{field}: {why}"));
        let is_one_word =
            |text: &str| !text.is_empty() && text.chars().all(|it| is_printable(it) && !it.is_whitespace());
        let (scheme, address) = self.repository.split_once("://").unwrap_or_default();
        let (host, path) = address.split_once('/').unwrap_or((address, ""));
        if host.contains('@') {
            // Not quoted, since it holds a password.
            fault("repository", "may not hold credentials, which Flux would show to tenants; use secretRef".into())
        } else if !matches!(scheme, "oci" | "http" | "https") || host.is_empty() || !is_one_word(address) {
            fault("repository", format!("{} is not an oci://, https:// or http:// address", quote(&self.repository)))
        } else if self.is_oci() && path.contains([':', '@', '?', '#']) {
            fault("repository", "ends before the chart's name, and has no tag or digest".into())
        } else if !is_one_word(&self.name) || self.name.contains([':', '@', '?', '#']) {
            fault("name", format!("{} is not a chart's name", quote(&self.name)))
        } else if !EXACT_VERSION.is_match(&self.version) {
            fault("version", format!("{} is not one exact version, such as 2.1.0", quote(&self.version)))
        } else if self.insecure && scheme == "https" {
            fault("insecure", "means a registry without TLS; it does not turn off the check of a certificate".into())
        } else {
            let faults = self.secret_ref.iter().flat_map(|secret| names::dns1123_subdomain(&secret.name));
            faults.into_iter().next().map_or(Ok(()), |why| fault("secretRef.name", why))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chart(edit: Value) -> Chart {
        let mut chart = json!({"repository": "oci://registry.example/charts", "name": "db", "version": "1.2.3+a"});
        json_patch::merge(&mut chart, &edit);
        serde_json::from_value(chart).unwrap()
    }

    #[test]
    fn each_version_and_credential_has_sources_of_its_own_under_a_valid_name() {
        let edits = [
            json!({}),
            json!({"version": "1.2.3-a"}),
            json!({"secretRef": {"name": "a"}}),
            json!({"name": "_É".repeat(100)}),
        ];
        let all: std::collections::BTreeSet<_> = edits.map(|edit| chart(edit).source_name()).into();
        assert_eq!(all.len(), 4);
        assert!(all.iter().all(|name| names::dns1123_label(name).is_empty()), "{all:?}");
    }

    #[test]
    fn what_is_not_one_version_at_one_address_is_refused_by_its_field() {
        for (field, value) in [
            ("version", json!("1.2")),
            ("version", json!(">=1.2.3")),
            ("version", json!("1.2.x")),
            ("repository", json!("oci://registry.example/charts/db:1.2.3")),
            ("repository", json!("https://user:hunter2@charts.example")),
            ("repository", json!("charts.example")),
            ("name", json!("db:1")),
        ] {
            let refusal = chart(json!({field: value})).in_release(ChartSources::Shared, "system").unwrap_err();
            assert!(refusal.starts_with(&format!("spec.release.chart.{field}: ")), "{refusal}");
            assert!(!refusal.contains("hunter2"));
        }
    }

    #[test]
    fn a_source_in_a_tenants_namespace_never_names_the_platforms_credentials() {
        let per_release = |edit| chart(edit).in_release(ChartSources::PerRelease, "system");
        assert_eq!(per_release(json!({})).unwrap()["chart"]["spec"]["ref"]["tag"], "1.2.3_a");
        assert!(per_release(json!({"secretRef": {"name": "a"}})).unwrap_err().contains("chartRef"));
        assert!(per_release(json!({"repository": "https://charts.example"})).unwrap_err().contains("chartRef"));
    }
}
