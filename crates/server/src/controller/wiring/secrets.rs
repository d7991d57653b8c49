//! Reading Secrets, and writing the server's own.

use std::collections::BTreeMap;

use apps_api::release::{API_VERSION, FIELD_MANAGER};
use apps_client::{HostError, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use super::Pass;
use crate::outputs::Dependency;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

impl Pass<'_> {
    fn secrets(&self, name: &[&str]) -> String {
        apps_client::path("v1", &self.release.metadata.namespace, "secrets", name)
    }

    /// A Secret of the application's namespace. Any change to it leads to another pass.
    pub(super) async fn secret(&self, name: &str) -> Result<Option<Value>, HostError> {
        self.reads.object(Dependency::secret(&self.release.metadata.namespace, name));
        match Request::get(self.secrets(&[name])).json(&self.server.client).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Whether the server made the Secret for this release, or for an earlier one of its name. A restored one has no owner.
    pub(super) fn is_own(&self, secret: &Value) -> bool {
        let metadata = &secret["metadata"];
        let is_release = |owner: &Value| owner["kind"] == "HelmRelease" && owner["name"] == self.release.metadata.name;
        metadata["labels"][MANAGED_BY] == FIELD_MANAGER
            && metadata["ownerReferences"].as_array().is_none_or(|owners| owners.iter().any(is_release))
    }

    /// Makes the Secret hold exactly `data`, unless it does. `stored` is the Secret as it was just read.
    pub(super) async fn write_secret(
        &self,
        name: &str,
        stored: Option<Value>,
        data: &BTreeMap<String, String>,
        label: Option<(&str, &str)>,
    ) -> Result<(), HostError> {
        let release = &self.release.metadata;
        let mut secret = stored.clone().unwrap_or_else(|| json!({"metadata": {"name": name}}));
        secret["data"] = data.iter().map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect();
        let owner = json!({"apiVersion": API_VERSION, "kind": "HelmRelease", "name": release.name, "uid": release.uid});
        secret["metadata"]["ownerReferences"] = json!([owner]);
        for (key, value) in label.into_iter().chain([(MANAGED_BY, FIELD_MANAGER)]) {
            secret["metadata"]["labels"][key] = value.into();
        }
        // The host leaves out an empty map.
        secret.as_object_mut().filter(|_| data.is_empty()).map(|fields| fields.remove("data"));
        let request = match stored {
            Some(stored) if stored == secret => return Ok(()),
            Some(_) => Request::new(Method::PUT, self.secrets(&[name])),
            None => Request::new(Method::POST, self.secrets(&[])),
        };
        request.query("fieldManager", FIELD_MANAGER).body(secret.to_string()).bytes(&self.server.client).await.map(drop)
    }

    /// Deletes the Secret if it is the server's.
    pub(super) async fn delete_secret(&self, name: &str) -> Result<(), HostError> {
        let Some(secret) = self.secret(name).await?.filter(|secret| self.is_own(secret)) else { return Ok(()) };
        let options = json!({"preconditions": {"uid": secret["metadata"]["uid"]}});
        let request = Request::new(Method::DELETE, self.secrets(&[name])).body(options.to_string());
        match request.bytes(&self.server.client).await {
            Err(error) if !matches!(error.code(), Some(404 | 409)) => Err(error),
            _ => Ok(()),
        }
    }
}

/// What to tell a tenant of a write that the host refuses for good. A webhook's own words could quote the Secret.
pub(super) fn refusal(name: &str, error: HostError) -> Result<String, HostError> {
    let why = match error.code() {
        Some(403) if error.detail().contains("exceeded quota") => "the namespace's quota is used up".to_owned(),
        Some(400 | 403 | 413 | 422) => error.to_string(),
        _ => return Err(error),
    };
    Ok(format!("the Secret {name} cannot be written: {why}"))
}
