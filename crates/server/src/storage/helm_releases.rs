//! The Helm releases that exist, whoever made them. Flux takes over any that has the name of its own: it upgrades that
//! to our chart, and uninstalls it with the object.

use apps_api::release::HelmRecord;
use apps_api::{Kind, Release};
use apps_client::{Mirror, Request, Source};
use apps_machinery::ApiError;
use apps_machinery::text::quote;
use serde_json::Value;

pub struct HelmReleases {
    client: kube::Client,
    /// The names of Helm's Secrets. To ask the host at each create would take up to 100 ms on a busy cluster.
    records: Mirror<()>,
}

impl HelmReleases {
    pub fn start(client: &kube::Client) -> Self {
        let source = Source { labels: Some("owner=helm".into()), metadata_only: true, ..Source::all("v1", "Secret") };
        Self { client: client.clone(), records: Mirror::start(client, source, |_| Some(())) }
    }

    pub fn is_loaded(&self) -> bool {
        self.records.is_loaded()
    }

    /// Refuses a new release that would take over someone else's Helm release.
    pub(super) async fn check_free(&self, kind: &Kind, release: &Release) -> Result<(), ApiError> {
        let (Some(helm_name), namespace) = (release.helm_name(), &release.metadata.namespace) else { return Ok(()) };
        let prefix = format!("sh.helm.release.v1.{helm_name}.v");
        let names = self.records.names(namespace, &prefix);
        let mut revisions = Vec::from_iter(names.iter().filter_map(|name| name[prefix.len()..].parse::<u64>().ok()));
        revisions.sort_unstable();
        while let Some(revision) = revisions.pop() {
            let path = apps_client::path("v1", namespace, "secrets", &[&format!("{prefix}{revision}")]);
            let secret: Value = match Request::get(path).json(&self.client).await {
                Err(error) if error.code() == Some(404) => continue,
                found => {
                    found.map_err(|error| ApiError::unavailable(format!("cannot read Helm's records: {error}")))?
                }
            };
            let chart = kind.release.as_ref().ok().and_then(|settings| settings.declared.chart.as_ref());
            let record = secret["data"]["release"].as_str().and_then(HelmRecord::decode);
            if record.is_some_and(|record| record.is_earlier_self_of(release, chart.map(|chart| chart.name.as_str()))) {
                break;
            }
            let why = format!(
                "the namespace already has a Helm release {} that is not this application's, and installing would \
                 replace it; choose another name",
                quote(&helm_name)
            );
            return Err(ApiError::conflict(
                &kind.resource,
                kind.object_name(&release.metadata.name).unwrap_or_default(),
                why,
            ));
        }
        Ok(())
    }
}
