//! Namespaces: their labels for selectors, and the refusal of writes into one that is missing or terminating.

use std::sync::Arc;

use apps_client::{Mirror, Source};
use apps_machinery::selector::Labels;
use apps_machinery::{ApiError, Resource};
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde_json::{Value, json};

use crate::host_error::{describe, has_code};
use crate::request::{Operation, Request};

/// What every write may need to know of a namespace.
pub(crate) struct Namespace {
    labels: Box<[(Box<str>, Box<str>)]>,
    terminating: bool,
}

impl Namespace {
    fn new(object: &Value) -> Self {
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        Self {
            labels: labels.filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into()))).collect(),
            terminating: object["status"]["phase"] == "Terminating",
        }
    }
}

impl Labels for Namespace {
    fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }
}

pub(crate) fn source() -> Source {
    Source::all("v1", "Namespace")
}

/// The namespace as `namespaceObject` shows it.
pub(crate) fn for_policies(mut object: Value) -> Value {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|field, _| field != "managedFields" && field != "ownerReferences");
    }
    json!({"metadata": object["metadata"], "spec": object["spec"], "status": object["status"]})
}

pub(crate) struct Namespaces {
    mirror: Mirror<Namespace>,
    api: kube::Api<core::Namespace>,
}

impl Namespaces {
    pub fn start(client: &kube::Client) -> Self {
        let mirror = Mirror::start(client, source(), |object| Some(Namespace::new(&object)));
        Self { mirror, api: kube::Api::all(client.clone()) }
    }

    pub fn is_loaded(&self) -> bool {
        self.mirror.is_loaded()
    }

    /// From the host, for a namespace that is newer than the watch.
    pub async fn fetch(&self, name: &str) -> Result<Value, ApiError> {
        let missing = || ApiError::not_found(&Resource { plural: "namespaces".into(), ..Resource::default() }, name);
        // The name goes into a path.
        if !apps_machinery::names::dns1123_label(name).is_empty() {
            return Err(missing());
        }
        match Box::pin(self.api.get(name)).await {
            Ok(namespace) => Ok(json!(namespace)),
            Err(error) if has_code(&error, 404) => Err(missing()),
            Err(error) => Err(ApiError::unavailable(format!("cannot read the namespace {name}: {}", describe(&error)))),
        }
    }

    pub async fn get(&self, name: &str) -> Result<Arc<Namespace>, ApiError> {
        match self.mirror.get("", name) {
            Some(known) => Ok(known),
            None => Ok(Arc::new(Namespace::new(&self.fetch(name).await?))),
        }
    }

    pub async fn admit(&self, request: &Request<'_>, object: Option<&Value>) -> Result<(), ApiError> {
        let name = request.namespace;
        if request.operation == Operation::Delete || !self.get(name).await?.terminating {
            return Ok(());
        }
        // It may be a new namespace of the same name by now.
        if request.operation == Operation::Update || !Namespace::new(&self.fetch(name).await?).terminating {
            return Ok(());
        }
        let cause = StatusCause {
            reason: Some("NamespaceTerminating".into()),
            message: Some(format!("namespace {name} is being terminated")),
            field: Some("metadata.namespace".into()),
        };
        let why = format!("unable to create new content in namespace {name} because it is being terminated");
        Err(request.forbidden(object, why).with_causes([cause]))
    }
}
