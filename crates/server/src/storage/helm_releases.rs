//! The Helm releases that exist, whoever made them. Flux takes over any that has the name of its own: it upgrades that
//! to our chart, and uninstalls it with the object.

use apps_api::release::{API_VERSION, HelmRecord};
use apps_api::{Kind, Release};
use apps_client::{Collection, HostError, Listed, Mirror, Request, Source, path};
use apps_machinery::text::quote;
use apps_machinery::{ApiError, names};
use futures::TryStreamExt;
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

    /// Whether Helm has a record under the release's name.
    pub(super) fn exists(&self, release: &Release) -> bool {
        !self.secrets(release).is_empty()
    }

    /// Refuses a new release that would take over a Helm release, unless it is its own or one that it can adopt.
    pub(super) async fn check_free(&self, kind: &Kind, release: &Release) -> Result<(), ApiError> {
        let unreadable = |error| ApiError::unavailable(format!("cannot read Helm's records: {error}"));
        let (record, chart) = (self.latest(release).await.map_err(unreadable)?, kind.layout.chart(release));
        let helm_name = quote(&release.helm_name().unwrap_or_default());
        let why = match (record, chart.as_ref().filter(|_| release.spec.get::<String>("releaseName").is_some())) {
            (None, None) => return Ok(()),
            (Some(record), None) if record.is_earlier_self_of(release, chart.as_ref().map(|it| it.name.as_str())) => {
                return Ok(());
            }
            (Some(_), None) => format!(
                "the namespace already has a Helm release {helm_name} that is not this application's, and installing would \
                 replace it; choose another name, or take it over with the annotation {}",
                kind.layout.adopt
            ),
            (None, Some(_)) => format!("the namespace has no Helm release {helm_name} to adopt"),
            (Some(record), Some(chart)) => {
                let manager = Box::pin(self.manager(release, &record)).await.map_err(unreadable)?;
                let managed = manager.map(|name| format!("the HelmRelease {} manages it", quote(&name)));
                let Some(obstacle) = managed.or_else(|| record.obstacle_to_adoption(chart)) else { return Ok(()) };
                format!("the Helm release {helm_name} cannot be adopted: {obstacle}")
            }
        };
        Err(ApiError::conflict(&kind.resource, kind.object_name(&release.metadata.name).unwrap_or_default(), why))
    }

    /// The names of Helm's Secrets, the latest first.
    fn secrets(&self, release: &Release) -> Vec<String> {
        let Some(helm_name) = release.helm_name() else { return Vec::new() };
        let prefix = format!("sh.helm.release.v1.{helm_name}.v");
        let names = self.records.names(&release.storage_namespace(), &prefix);
        let mut revisions = Vec::from_iter(names.iter().filter_map(|name| name[prefix.len()..].parse::<u64>().ok()));
        revisions.sort_unstable();
        revisions.iter().rev().map(|revision| format!("{prefix}{revision}")).collect()
    }

    /// One that cannot be read is as an empty one, which is nobody's and cannot be adopted.
    async fn latest(&self, release: &Release) -> Result<Option<HelmRecord>, HostError> {
        for name in self.secrets(release) {
            match Request::get(path("v1", &release.storage_namespace(), "secrets", &[&name]))
                .json::<Value>(&self.client)
                .await
            {
                Err(error) if error.code() == Some(404) => {}
                secret => {
                    return Ok(Some(
                        secret?["data"]["release"].as_str().and_then(HelmRecord::decode).unwrap_or_default(),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// Another HelmRelease for the same Helm release, here or where the record says that it came from.
    async fn manager(&self, release: &Release, record: &HelmRecord) -> Result<Option<String>, HostError> {
        let here = release.metadata.namespace.as_str();
        let elsewhere = record
            .origin()
            .map(|(namespace, _)| namespace)
            .filter(|it| *it != here && names::dns1123_label(it).is_empty());
        for namespace in [here].into_iter().chain(elsewhere) {
            let collection =
                Collection { path: path(API_VERSION, namespace, "helmreleases", &[]), ..Collection::default() };
            let mut items = std::pin::pin!(apps_client::list(self.client.clone(), collection, None));
            while let Some(Listed::Item(json)) = items.try_next().await? {
                let other = Release::parse(&json).map_err(HostError::failed)?;
                if other.helm_name() == release.helm_name() && other.storage_namespace() == here {
                    return Ok(Some(other.metadata.name));
                }
            }
        }
        Ok(None)
    }
}
