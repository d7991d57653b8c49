//! Which wave of a rollout an object is in.

use apps_api::Kind;
use apps_machinery::selector::Labels;
use serde_json::Value;

use crate::Server;

impl Server {
    /// One whose namespace cannot be read is in the last, which is the safest.
    pub(crate) async fn wave(&self, kind: &Kind, namespace: &str, labels: &(impl Labels + Sync)) -> usize {
        let policy = &kind.rollout;
        if !policy.selects_namespaces() {
            return policy.wave(&Value::Null, labels);
        }
        let namespace = Box::pin(self.admission.namespace_labels(namespace)).await;
        namespace.map_or(policy.waves.len(), |namespace| policy.wave(&*namespace, labels))
    }
}
