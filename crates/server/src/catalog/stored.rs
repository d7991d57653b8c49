//! ApplicationDefinitions in the host. Their CRD has open fields, which can nest deeper than a parser goes, so nothing
//! is parsed with the list or the event that brings it: one definition that we cannot read must not stop the others.

use std::borrow::Cow;
use std::collections::BTreeMap;

use apps_api::release::FIELD_MANAGER;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{ApiResource, GetParams, GroupVersionKind, ListParams, ObjectList, Patch, PatchParams};
use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::host::{HostError, within_timeout};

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
    serde_json::from_slice(&crate::reply::to_json(&fields)).map_err(D::Error::custom)
}

impl kube::Resource for Stored {
    /// The group is a flag.
    type DynamicType = ApiResource;
    type Scope = kube::core::ClusterResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// Requests for definitions.
pub struct Store {
    pub api: kube::Api<Stored>,
    client: kube::Client,
    requests: kube::core::Request,
}

impl Store {
    pub fn new(client: kube::Client, group: &str) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, apps_api::VERSION, "ApplicationDefinition"));
        let api = kube::Api::all_with(client.clone(), &resource);
        Self { requests: kube::core::Request::new(api.resource_url()), api, client }
    }

    pub async fn metadata(&self, name: &str) -> Result<ObjectMeta, HostError> {
        Ok(self.send::<Stored>(self.requests.get_metadata(name, &GetParams::default())).await?.metadata)
    }

    pub async fn all_metadata(&self) -> Result<impl Iterator<Item = ObjectMeta>, HostError> {
        let list: ObjectList<Stored> = self.send(self.requests.list_metadata(&ListParams::default())).await?;
        Ok(list.items.into_iter().map(|item| item.metadata))
    }

    /// A merge patch that applies only to the version of the definition that it was made for.
    pub async fn patch(
        &self,
        version: &ObjectMeta,
        subresource: Option<&str>,
        mut patch: Value,
    ) -> Result<(), HostError> {
        patch["metadata"]["resourceVersion"] = version.resource_version.clone().into();
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
        let (name, patch) = (version.name.as_deref().unwrap_or_default(), Patch::Merge(patch));
        let request = match subresource {
            Some(subresource) => self.requests.patch_subresource(subresource, name, &params, &patch),
            None => self.requests.patch_metadata(name, &params, &patch),
        };
        self.send::<IgnoredAny>(request).await.map(drop)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, HostError> {
        within_timeout(self.client.request(request.map_err(kube::Error::BuildRequest)?)).await
    }
}
