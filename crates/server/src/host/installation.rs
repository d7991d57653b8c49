//! Where the server is installed.

use apps_client::within_timeout;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::Resource;
use parking_lot::Mutex;

/// The server's namespace and APIService.
pub struct Installation {
    pub namespace: String,
    pub apiservice: String,
    pub apiservices: kube::Api<APIService>,
    owner: Mutex<Option<OwnerReference>>,
}

impl Installation {
    pub fn new(client: kube::Client, namespace: String, apiservice: String) -> Self {
        Self { namespace, apiservice, apiservices: kube::Api::all(client), owner: Mutex::default() }
    }

    /// The owner of what the server creates for itself, so that an uninstall removes that too. Pods outlive the
    /// APIService for a moment, and what they create then gets the last one's reference, and goes as well.
    pub async fn owner(&self) -> Option<OwnerReference> {
        let found = within_timeout(self.apiservices.get_metadata(&self.apiservice)).await.ok();
        let mut owner = self.owner.lock();
        *owner = found.and_then(|apiservice| apiservice.owner_ref(&())).or(owner.take());
        owner.clone()
    }
}
