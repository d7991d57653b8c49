//! ApplicationDefinitions in the host. Their CRD has open fields, which can nest deeper than a parser goes, so nothing
//! is parsed with the list or the event that brings it: one definition that we cannot read must not stop the others.

use std::collections::BTreeMap;

use apps_api::release::FIELD_MANAGER;
use apps_client::{Collection, HostError, Listed, Request};
use futures::TryStreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/// A definition as the host sends it.
#[derive(Clone, Debug, Deserialize)]
pub struct Stored {
    #[serde(deserialize_with = "without_managed_fields")]
    pub metadata: ObjectMeta,
    pub spec: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
}

fn without_managed_fields<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    let mut fields = BTreeMap::<String, Box<RawValue>>::deserialize(deserializer)?;
    fields.remove("managedFields");
    serde_json::to_vec(&fields).and_then(|json| serde_json::from_slice(&json)).map_err(D::Error::custom)
}

/// Requests for definitions.
pub struct Api {
    pub client: kube::Client,
    pub api_version: String,
}

impl Api {
    pub fn collection(&self) -> Collection {
        Collection { path: self.path(&[]), ..Collection::default() }
    }

    pub async fn metadata(&self, name: &str) -> Result<ObjectMeta, HostError> {
        Ok(Request::get(self.path(&[name])).accept(METADATA).json::<Stored>(&self.client).await?.metadata)
    }

    pub async fn all_metadata(&self) -> Result<Vec<ObjectMeta>, HostError> {
        let items =
            apps_client::list(self.client.clone(), Collection { metadata_only: true, ..self.collection() }, None);
        let metadata = async |listed| match listed {
            Listed::Item(json) => {
                Ok(Some(serde_json::from_slice::<Stored>(&json).map_err(HostError::failed)?.metadata))
            }
            Listed::End(_) => Ok(None),
        };
        items.try_filter_map(metadata).try_collect().await
    }

    /// A merge patch that applies only to the version of the definition that it was made for.
    pub async fn patch(
        &self,
        version: &ObjectMeta,
        subresource: Option<&str>,
        mut patch: Value,
    ) -> Result<(), HostError> {
        patch["metadata"]["resourceVersion"] = version.resource_version.clone().into();
        let path = self.path(&Vec::from_iter(version.name.as_deref().into_iter().chain(subresource)));
        let request = Request::merge_patch(path, &patch).query("fieldManager", FIELD_MANAGER).accept(METADATA);
        request.bytes(&self.client).await.map(drop)
    }

    fn path(&self, rest: &[&str]) -> String {
        apps_client::path(&self.api_version, "", "applicationdefinitions", rest)
    }
}
