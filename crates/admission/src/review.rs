//! One request on its way through one phase of admission.

use std::collections::HashMap;
use std::sync::Arc;

use apps_cel::{AccessCheck, Bindings, Budget, Decision};
use apps_machinery::ApiError;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

use crate::configuration::Configuration;
use crate::expression::{Compiled, Expression, Scope, Stop, Uses};
use crate::namespaces::{self, Namespace};
use crate::{Admission, Mutable, Request};

/// What has been looked up is kept, so that all policies and webhooks see the same and pay once.
pub(crate) struct Review<'a> {
    pub admission: &'a Admission,
    pub configuration: &'a Configuration,
    pub request: &'a Request<'a>,
    pub warnings: &'a mut Vec<String>,
    request_json: Option<Value>,
    namespace: Option<Arc<Namespace>>,
    namespace_object: Option<Arc<Value>>,
    decisions: Vec<(AccessCheck, Decision)>,
}

/// What expressions see besides the request.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub uses: Uses,
    pub variables: &'a [Compiled],
    pub object: Option<&'a Value>,
    pub params: Option<&'a Value>,
}

impl<'a> Review<'a> {
    pub fn new(
        admission: &'a Admission,
        configuration: &'a Configuration,
        request: &'a Request<'a>,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        let (request_json, namespace, namespace_object, decisions) = Default::default();
        Self { admission, configuration, request, warnings, request_json, namespace, namespace_object, decisions }
    }

    pub fn request_json(&mut self) -> &Value {
        self.request_json.get_or_insert_with(|| self.request.to_json())
    }

    pub async fn namespace(&mut self) -> Result<Arc<Namespace>, ApiError> {
        let namespace = match self.namespace.take() {
            Some(known) => known,
            None => self.admission.namespaces.get(self.request.namespace).await?,
        };
        Ok(Arc::clone(self.namespace.insert(namespace)))
    }

    /// Must come before the evaluation of expressions that read `namespaceObject`.
    pub async fn load_namespace_object(&mut self, uses: Uses) -> Result<(), ApiError> {
        if uses.namespace && self.namespace_object.is_none() {
            let name = self.request.namespace;
            self.namespace_object = self.configuration.namespace_objects.as_ref().and_then(|all| all.get("", name));
            if self.namespace_object.is_none() {
                let fetched = self.admission.namespaces.fetch(name).await?;
                self.namespace_object = Some(Arc::new(namespaces::for_policies(fetched)));
            }
        }
        Ok(())
    }

    /// Runs a group of expressions, again after each new question that it has for the authorizer.
    pub async fn evaluate<T>(
        &mut self,
        inputs: Inputs<'_>,
        run: impl Fn(Bindings<'_>) -> Result<T, Stop>,
    ) -> Result<T, String> {
        if inputs.uses.request {
            self.request_json();
        }
        loop {
            let check = match run(self.bindings(inputs)) {
                Ok(result) => return Ok(result),
                Err(Stop::Failed(message)) => return Err(message),
                Err(Stop::Undecided(check)) => *check,
            };
            let account = check.service_account.as_ref().map(service_account);
            let decision =
                self.admission.authorizer.authorize(account.as_ref().unwrap_or(self.request.user), &check).await;
            self.decisions.push((check, decision));
        }
    }

    /// As in Kubernetes, match conditions see no `namespaceObject`.
    pub async fn matches(&mut self, mut inputs: Inputs<'_>, conditions: &[Expression]) -> Result<bool, String> {
        if conditions.is_empty() {
            return Ok(true);
        }
        inputs.uses.namespace = false;
        let run = |bindings: Bindings<'_>| {
            Scope::new(bindings, inputs.variables, Budget::MATCH_CONDITIONS).matches(conditions)
        };
        self.evaluate(inputs, run).await
    }

    fn bindings<'b>(&'b self, inputs: Inputs<'b>) -> Bindings<'b> {
        let values = [
            ("object", inputs.object),
            ("oldObject", self.request.old),
            ("params", inputs.params),
            ("request", self.request_json.as_ref()),
            ("namespaceObject", self.namespace_object.as_deref().filter(|_| inputs.uses.namespace)),
        ];
        let bind =
            |all: Bindings<'b>, (name, value): (_, Option<_>)| all.json(name, value.unwrap_or(&Value::Null), None);
        let bindings = values.into_iter().fold(Bindings::new(), bind);
        if inputs.uses.authorizer {
            bindings.authorizer(&self.request.access_check(), &self.decisions)
        } else {
            bindings
        }
    }

    /// Writes to the log what kube-apiserver would add to its audit event.
    pub fn audit(&self, key: &str, value: &str) {
        let Request { namespace, name, operation, resource, user, .. } = self.request;
        let (resource, operation, user) = (resource.qualified_plural(), operation.name(), user.username.as_deref());
        tracing::info!(user, operation, resource, namespace, name, key, value, "admission audit");
    }
}

fn service_account((namespace, name): &(String, String)) -> UserInfo {
    UserInfo {
        username: Some(format!("system:serviceaccount:{namespace}:{name}")),
        groups: Some(vec!["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")]),
        ..UserInfo::default()
    }
}

/// The changes so far, and who has asked to see the object again if others change it.
#[derive(Default)]
pub(crate) struct Mutations {
    /// The object before the first of them.
    pub original: Option<Value>,
    changes: usize,
    second_round: bool,
    /// For each of them, how many changes there had been when it was done.
    seen: HashMap<String, Option<usize>>,
}

impl Mutations {
    /// Returns false when there is no need, or when that round is over too.
    pub fn start_second_round(&mut self) -> bool {
        !std::mem::replace(&mut self.second_round, true) && self.seen.values().any(|seen| *seen != Some(self.changes))
    }

    pub fn is_due(&self, id: &str) -> bool {
        !self.second_round || self.seen.get(id).is_some_and(|seen| *seen != Some(self.changes))
    }

    /// A webhook runs again only after a change by someone else. Kubernetes always runs a policy again.
    pub fn reinvoke(&mut self, id: String, always: bool) {
        self.seen.insert(id, (!always).then_some(self.changes));
    }

    pub fn replace(&mut self, target: &mut Mutable<'_>, mut mutated: Value) -> Result<(), ApiError> {
        if !mutated["metadata"].is_object()
            || ["apiVersion", "kind"].iter().any(|key| mutated[key] != target.object[key])
        {
            return Err(ApiError::internal("mutating admission changed the object's kind or removed its metadata"));
        }
        if mutated != *target.object {
            (target.default)(&mut mutated);
            self.original.get_or_insert(std::mem::replace(target.object, mutated));
            self.changes += 1;
        }
        Ok(())
    }
}

/// Reads what the host has validated. Should that fail, the log says what is not in force.
pub(crate) fn read<T: serde::de::DeserializeOwned>(object: &Value, part: &str) -> Option<T> {
    let (kind, name) = (object["kind"].as_str(), object["metadata"]["name"].as_str());
    T::deserialize(&object[part])
        .inspect_err(|error| tracing::error!(kind, name, %error, "cannot read an admission rule"))
        .ok()
}
