//! Requests for HelmReleases.

use apps_api::release::{API_VERSION, FIELD_MANAGER};
use apps_api::{Layout, Release};
use apps_client::{Collection, HostError, Listed, Request, within_timeout};
use futures::TryStreamExt;
use http::Method;
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ListMeta, Preconditions, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use super::metadata::{self, Versions};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

/// The host's HelmReleases.
pub struct Releases {
    pub client: kube::Client,
    pub layout: Layout,
}

/// Which releases of our group to ask for. An empty part selects all.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub kind: String,
    pub namespace: String,
    pub release_name: String,
    /// More label requirements, in the release's terms.
    pub labels: Vec<String>,
}

impl Releases {
    /// The release's resourceVersion now.
    pub async fn version(&self, namespace: &str, name: &str) -> Result<u64, HostError> {
        self.only_version(Request::get(path(namespace, &[name]))).await
    }

    pub async fn get(&self, namespace: &str, name: &str) -> Result<Release, HostError> {
        self.exchange(Request::get(path(namespace, &[name]))).await
    }

    pub async fn create(&self, release: &Release, dry_run: bool) -> Result<Release, HostError> {
        let request = write(Method::POST, path(&release.metadata.namespace, &[]), dry_run);
        self.exchange(request.body(release.to_json())).await
    }

    /// A compare-and-swap on the release's resourceVersion.
    pub async fn replace(&self, mut release: Release, dry_run: bool) -> Result<Release, HostError> {
        release.status = None;
        let request = write(Method::PUT, path(&release.metadata.namespace, &[&release.metadata.name]), dry_run);
        self.exchange(request.body(release.to_json())).await
    }

    /// Deletes exactly this version of the release. Returns it if finalizers hold it back.
    pub async fn delete(&self, release: &Release, dry_run: bool) -> Result<Option<Release>, HostError> {
        let meta = &release.metadata;
        let options = DeleteOptions {
            preconditions: Some(Preconditions {
                uid: meta.uid.clone(),
                resource_version: meta.resource_version.clone(),
            }),
            dry_run: dry_run.then(|| vec!["All".to_owned()]),
            ..DeleteOptions::default()
        };
        let request = Request::new(Method::DELETE, path(&meta.namespace, &[&meta.name]));
        let body = request.body(json!(options).to_string()).bytes(&self.client).await?;
        match serde_json::from_slice::<Status>(&body) {
            Ok(_) => Ok(None),
            Err(_) => Release::parse(&body).map(Some).map_err(HostError::failed),
        }
    }

    /// Creates or repairs a release of the server's own. Without managedFields, the host spares later writes their tracking.
    pub async fn apply(&self, namespace: &str, name: &str, release: &Value) -> Result<(), HostError> {
        Request::apply(path(namespace, &[name]), FIELD_MANAGER, release).bytes(&self.client).await?;
        let untracked = json!({"metadata": {"managedFields": [{}]}});
        Request::merge_patch(path(namespace, &[name]), &untracked).bytes(&self.client).await.map(drop)
    }

    /// Merges into a release's status, and returns the resourceVersion of that write.
    pub async fn patch_status(&self, namespace: &str, name: &str, status: Value) -> Result<u64, HostError> {
        self.only_version(Request::merge_patch(path(namespace, &[name, "status"]), &json!({"status": status}))).await
    }

    /// The versions of the releases, now or at an exact revision.
    pub async fn versions(&self, scope: &Scope, at: Option<u64>) -> Result<Versions, HostError> {
        within_timeout(async {
            let response = self.collection(scope).request_at(at).accept(metadata::ACCEPT).send(&self.client).await?;
            let (mut chunks, mut reader) = (response.into_body().into_data_stream(), metadata::Reader::default());
            while let Some(chunk) = chunks.try_next().await? {
                reader.push(&chunk).map_err(HostError::Failed)?;
            }
            reader.finish().map_err(HostError::Failed)
        })
        .await
    }

    /// Visits the releases as they are now or were at an exact revision, and returns the revision.
    pub async fn list(&self, scope: &Scope, at: Option<u64>, mut visit: impl FnMut(Release)) -> Result<u64, HostError> {
        let mut items = std::pin::pin!(apps_client::list(self.client.clone(), self.collection(scope), at));
        loop {
            match items.try_next().await?.expect("a list ends with its revision") {
                Listed::Item(json) => visit(Release::parse(&json).map_err(HostError::failed)?),
                Listed::End(revision) => return revision.parse().map_err(HostError::failed),
            }
        }
    }

    pub fn collection(&self, scope: &Scope) -> Collection {
        let layout = &self.layout;
        let kind = match scope.kind.as_str() {
            "" => layout.kind_label.clone(),
            kind => format!("{}={kind}", layout.kind_label),
        };
        let labels = [&[kind, format!("{}={}", layout.group_label, layout.group)], scope.labels.as_slice()].concat();
        let (path, name) = (path(&scope.namespace, &[]), scope.release_name.clone());
        Collection { path, labels: labels.join(","), name, metadata_only: false }
    }

    /// A Table without objects is the least that the host can encode of a release.
    async fn only_version(&self, request: Request) -> Result<u64, HostError> {
        #[derive(Deserialize)]
        struct Table {
            metadata: ListMeta,
        }
        let table: Table = request.query("includeObject", "None").accept(TABLE).json(&self.client).await?;
        table.metadata.resource_version.unwrap_or_default().parse().map_err(HostError::failed)
    }

    async fn exchange(&self, request: Request) -> Result<Release, HostError> {
        Release::parse(&request.bytes(&self.client).await?).map_err(HostError::failed)
    }
}

fn path(namespace: &str, rest: &[&str]) -> String {
    apps_client::path(API_VERSION, namespace, "helmreleases", rest)
}

fn write(method: Method, path: String, dry_run: bool) -> Request {
    // Looking for settings that an older Flux drops would cost every write. The definition's status names them.
    let request = Request::new(method, path).query("fieldManager", FIELD_MANAGER).query("fieldValidation", "Ignore");
    request.query("dryRun", if dry_run { "All" } else { "" })
}
