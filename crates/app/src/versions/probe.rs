//! Asking the server by dry runs, since a tenant may not read the definition.

use anyhow::Result;
use apps_client::{HostError, Request};
use apps_plugin::block_on;
use apps_plugin::cluster::{Cluster, explain};
use serde::Serialize;
use serde_json::json;

use crate::target::Target;

/// No version, so the refusal lists those that there are.
const NO_VERSION: &str = "?";

/// One reason for which a write would be refused.
#[derive(Serialize)]
pub struct Fault {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
    pub message: String,
}

/// The versions that may be pinned, or why none may.
pub type Offer = Result<Vec<String>, String>;

pub struct Probe<'a> {
    pub cluster: &'a Cluster,
    pub target: &'a Target,
    /// The pin's annotation.
    pub key: &'a str,
}

impl Probe<'_> {
    pub fn offer(&self) -> Result<Offer> {
        let faults = self.faults(NO_VERSION)?;
        let own = faults.iter().find(|fault| fault.field == format!("metadata.annotations[{}]", self.key));
        Ok(match own.or(faults.first()) {
            Some(Fault { message, .. }) => {
                supported(message).ok_or_else(|| message.strip_prefix("Forbidden: ").unwrap_or(message).to_owned())
            }
            None => Err("the server does not take pins".into()),
        })
    }

    /// Why this pin would be refused. Empty if it would be stored.
    pub fn faults(&self, version: &str) -> Result<Vec<Fault>> {
        let patch = json!({"metadata": {"annotations": {self.key: version}}});
        let request = Request::merge_patch(self.target.path(&[]), &patch).query("dryRun", "All");
        match block_on(request.bytes(&self.cluster.client)) {
            Ok(_) => Ok(Vec::new()),
            Err(HostError::Refused(status)) if matches!(status.code, Some(400 | 403 | 409 | 422)) => {
                let causes = status.details.and_then(|details| details.causes).unwrap_or_default();
                let mut faults = Vec::from_iter(causes.into_iter().map(|cause| Fault {
                    field: cause.field.unwrap_or_default(),
                    message: cause.message.unwrap_or_default(),
                }));
                if faults.is_empty() {
                    faults.push(Fault { field: String::new(), message: status.message.unwrap_or_default() });
                }
                Ok(faults)
            }
            Err(error) => Err(explain(self.cluster, &error)),
        }
    }
}

/// The list in Kubernetes' message for an unsupported value.
fn supported(message: &str) -> Option<Vec<String>> {
    serde_json::from_str(&format!("[{}]", message.split_once("supported values: ")?.1)).ok()
}
