//! One request on its way through one phase of admission.

use std::sync::Arc;

use apps_cel::{AccessCheck, Bindings, Budget, Decision};
use apps_client::Mirror;
use apps_machinery::ApiError;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

use crate::expression::{Compiled, Expression, Scope, Stop, Uses};
use crate::metrics::Metrics;
use crate::namespaces::{self, Namespace, Namespaces};
use crate::request::{Authorizer, Request};

/// What a review can ask, and where it reports.
pub(crate) struct Context<'a> {
    pub client: &'a kube::Client,
    pub namespaces: &'a Namespaces,
    /// Whole namespaces, if they are watched.
    pub namespace_objects: Option<&'a Mirror<Value>>,
    pub authorizer: &'a dyn Authorizer,
    pub metrics: &'a Metrics,
}

/// What has been looked up is kept, so that all policies and webhooks see the same and pay once.
pub(crate) struct Review<'a> {
    pub context: Context<'a>,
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
    pub fn new(context: Context<'a>, request: &'a Request<'a>, warnings: &'a mut Vec<String>) -> Self {
        let (request_json, namespace, namespace_object, decisions) = Default::default();
        Self { context, request, warnings, request_json, namespace, namespace_object, decisions }
    }

    pub fn request_json(&mut self) -> &Value {
        self.request_json.get_or_insert_with(|| self.request.to_json())
    }

    pub async fn namespace(&mut self) -> Result<Arc<Namespace>, ApiError> {
        let namespace = match self.namespace.take() {
            Some(known) => known,
            None => self.context.namespaces.get(self.request.namespace).await?,
        };
        Ok(Arc::clone(self.namespace.insert(namespace)))
    }

    /// Must come before the evaluation of expressions that read `namespaceObject`.
    pub async fn load_namespace_object(&mut self, uses: Uses) -> Result<(), ApiError> {
        if uses.namespace && self.namespace_object.is_none() {
            let name = self.request.namespace;
            self.namespace_object = self.context.namespace_objects.and_then(|all| all.get("", name));
            if self.namespace_object.is_none() {
                let fetched = self.context.namespaces.fetch(name).await?;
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
                self.context.authorizer.authorize(account.as_ref().unwrap_or(self.request.user), &check).await;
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
