//! The objects that a binding passes to its policy as `params`.
//!
//! Each binding's watch is as narrow as its `paramRef`. One ConfigMap then costs the memory of one, and needs the right
//! to read only that one.

use std::sync::Arc;
use std::time::Duration;

use apps_client::{Mirror, Source, State};
use serde_json::Value;

use super::compiled::{Binding, Policy};
use super::spec::ParamKind;

/// How long a request waits for the first list of a new binding's parameters.
const FIRST_LIST: Duration = Duration::from_secs(5);

pub(crate) struct Bound {
    pub binding: Arc<Binding>,
    pub parameters: Option<Arc<Mirror<Value>>>,
}

/// A policy with at least one binding.
pub(crate) struct BoundPolicy {
    pub policy: Arc<Policy>,
    pub bindings: Vec<Bound>,
}

impl Policy {
    /// What has to be watched for this binding, if anything.
    pub fn parameter_source(&self, binding: &Binding) -> Option<Source> {
        let (kind, reference) = self.spec.param_kind.as_ref().zip(binding.spec.param_ref.as_ref())?;
        Some(Source {
            namespace: reference.namespace.clone(),
            name: reference.name.clone(),
            labels: reference.selector.0.as_ref().ok().map(ToString::to_string),
            ..Source::all(&kind.api_version, &kind.kind)
        })
    }
}

impl BoundPolicy {
    pub(super) async fn check_parameter_kind(&self) -> Result<(), String> {
        let Some(ParamKind { api_version, kind }) = &self.policy.spec.param_kind else { return Ok(()) };
        for mirror in self.bindings.iter().filter_map(|bound| bound.parameters.as_ref()).filter(|it| !it.is_loaded()) {
            let mut state = mirror.state.clone();
            let started = tokio::time::timeout(FIRST_LIST, state.wait_for(|state| *state != State::Starting)).await;
            if matches!(started, Ok(Ok(state)) if *state == State::Unknown) {
                let core = if api_version.contains('/') { "" } else { "/" };
                return Err(format!(
                    "failed to find resource referenced by paramKind: '{core}{api_version}, Kind={kind}'"
                ));
            }
        }
        Ok(())
    }
}

impl Bound {
    /// One entry for each evaluation. A policy without parameters is evaluated once, with none.
    pub(super) fn parameters(&self, policy: &Policy, namespace: &str) -> Result<Vec<Option<Arc<Value>>>, String> {
        let (Some(mirror), Some(reference), Some(ParamKind { api_version, kind })) =
            (&self.parameters, &self.binding.spec.param_ref, &policy.spec.param_kind)
        else {
            return Ok(vec![None]);
        };
        reference.selector.0.as_ref()?;
        let unsynced = |cause: &str| {
            Err(format!("paramKind kind `{api_version}, Kind={kind}` not yet synced to use for admission: {cause}"))
        };
        let namespace = match (&*mirror.state.borrow(), &reference.namespace) {
            (State::Loaded { namespaced: true }, fixed) => fixed.as_deref().unwrap_or(namespace),
            (State::Loaded { .. }, None) => "",
            (State::Loaded { .. }, Some(_)) => {
                return Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`".to_owned());
            }
            (State::Failed(cause), _) => return unsynced(cause),
            (State::Starting | State::Unknown, _) => return unsynced("the cluster has not listed it"),
        };
        let found = mirror.list(namespace);
        if found.is_empty() && reference.parameter_not_found_action == "Deny" {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction".to_owned());
        }
        Ok(found.into_iter().map(Some).collect())
    }
}
