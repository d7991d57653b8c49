//! Keeping a generated certificate in a Secret that all replicas share, and its authority in the APIService. A chart cannot:
//! where it is rendered without the cluster, as by Argo CD, every render would make another.
//!
//! It needs no leader, since a replica is not ready without it. Every write is a compare-and-swap.

use std::sync::Arc;
use std::time::Duration;

use apps_client::{HostError, Mirror, Source, within_timeout};
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams, PostParams};
use serde::Deserialize;
use serde_json::json;

use super::Certificate;
use super::generated::Generated;
use crate::host::Installation;

/// On the APIService, with the name in the certificate. Without it the `caBundle` is someone else's, as when the chart has
/// moved to another source and this pod is about to go.
const TRUST: &str = "apps-apiserver/trust-generated-certificate-of";
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// For what time alone changes.
const LOOK_AGAIN: Duration = Duration::from_secs(600);
/// Between two looks, so that a dispute with another writer stays slow.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Keeper {
    client: kube::Client,
    installation: Arc<Installation>,
    secret: String,
    /// The name that kube-apiserver expects.
    host: String,
}

impl Keeper {
    pub fn new(client: &kube::Client, installation: &Arc<Installation>, service: &str) -> Self {
        let (secret, host) = (format!("{service}-generated"), format!("{service}.{}.svc", installation.namespace));
        Self { client: client.clone(), installation: installation.clone(), secret, host }
    }

    pub fn generate(&self) -> anyhow::Result<Generated> {
        Generated::new(&self.host, Timestamp::now())
    }

    pub async fn follow(self, certificate: Arc<Certificate>) {
        let Installation { namespace, apiservice, .. } = &*self.installation;
        let named = |api_version, kind, name: &String| Source {
            namespace: Some(namespace.clone()),
            name: Some(name.clone()),
            ..Source::all(api_version, kind)
        };
        let mut secrets =
            Mirror::start(&self.client, named("v1", "Secret", &self.secret), |it| Secret::deserialize(it).ok());
        let source = named("apiregistration.k8s.io/v1", "APIService", apiservice);
        let mut apiservices = Mirror::start(&self.client, source, |it| APIService::deserialize(it).ok());
        loop {
            let mut next = LOOK_AGAIN;
            if secrets.is_loaded() && apiservices.is_loaded() {
                let (secret, apiservice) = (secrets.get(namespace, &self.secret), apiservices.get("", apiservice));
                match self.reconcile(&certificate, secret.as_deref(), apiservice.as_deref()).await {
                    Ok(()) => {}
                    // The watch brings what another replica has written.
                    Err(error) if error.code() == Some(409) => next = RETRY_AFTER,
                    Err(error) => {
                        tracing::warn!(%error, secret = self.secret, "cannot keep the serving certificate");
                        next = RETRY_AFTER;
                    }
                }
            }
            tokio::time::sleep(PAUSE).await;
            tokio::select! {
                _ = secrets.state.changed() => {}
                _ = apiservices.state.changed() => {}
                () = tokio::time::sleep(next) => {}
            }
        }
    }

    /// Takes one step. Without an APIService the installation has yet to begin, or is being removed.
    async fn reconcile(
        &self,
        certificate: &Certificate,
        secret: Option<&Secret>,
        apiservice: Option<&APIService>,
    ) -> Result<(), HostError> {
        let Some(apiservice) = apiservice else { return Ok(()) };
        let (now, data) = (Timestamp::now(), secret.and_then(|secret| secret.data.as_ref()));
        let Some(generated) = data.and_then(|data| Generated::read(data, &self.host, now)) else {
            return self.store(secret.cloned().unwrap_or_default()).await;
        };
        let present = apiservice.spec.as_ref().and_then(|spec| spec.ca_bundle.as_ref());
        let present = String::from_utf8_lossy(present.map_or(&[], |bundle| &bundle.0));
        let is_ours = apiservice.annotations().get(TRUST) == Some(&self.host);
        if let Some(bundle) = generated.bundle(&present).filter(|_| is_ours) {
            let metadata = json!({"resourceVersion": apiservice.metadata.resource_version});
            let patch = Patch::Merge(json!({"metadata": metadata, "spec": {"caBundle": ByteString(bundle.into())}}));
            let Installation { apiservices, apiservice, .. } = &*self.installation;
            within_timeout(apiservices.patch_metadata(apiservice, &PatchParams::default(), &patch)).await?;
        }
        certificate.replace(generated.certified().map_err(HostError::Failed)?);
        Ok(())
    }

    async fn store(&self, mut secret: Secret) -> Result<(), HostError> {
        let api = kube::Api::namespaced(self.client.clone(), &self.installation.namespace);
        secret.metadata.name = Some(self.secret.clone());
        secret.metadata.owner_references = self.installation.owner().await.map(|owner| vec![owner]);
        secret.type_.get_or_insert_with(|| "kubernetes.io/tls".to_owned());
        secret.data = Some(self.generate().map_err(HostError::Failed)?.data());
        match secret.metadata.resource_version {
            Some(_) => within_timeout(api.replace(&self.secret, &PostParams::default(), &secret)).await.map(drop),
            None => within_timeout(api.create(&PostParams::default(), &secret)).await.map(drop),
        }
    }
}
