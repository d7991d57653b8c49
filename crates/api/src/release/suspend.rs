//! The tenant's pause and reconcile request, in Flux's terms.

use apps_machinery::field::FieldError;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::Value;

use super::metadata::{annotation, set};
use super::{FIELD_MANAGER, Layout, Release};

const FLUX_RECONCILE_REQUEST: &str = "reconcile.fluxcd.io/requestedAt";
/// Counts only while it has the same value as the request.
const FLUX_FORCE_REQUEST: &str = "reconcile.fluxcd.io/forceAt";

/// Who has told Flux to leave a release alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspension {
    /// Nobody.
    None,
    /// The tenant alone, who may lift it.
    Tenant,
    /// Someone with access to the release itself.
    Operator,
}

impl Layout {
    /// Who suspended the release.
    pub fn suspension(&self, release: &Release) -> Suspension {
        if !release.is_suspended() {
            return Suspension::None;
        }
        // Our mark outlives an operator's resume and second suspend. The host's record of the field's owner does not.
        let entries = release.metadata.managed_fields.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok());
        let entries: Vec<ManagedFieldsEntry> = entries.unwrap_or_default();
        // Whoever wrote the mark along with the field has restored the release.
        let mark = format!("f:{}", self.suspended_by);
        let set_by_another =
            entries.iter().filter(|entry| entry.manager.as_deref() != Some(FIELD_MANAGER)).any(|entry| {
                let fields = entry.fields_v1.as_ref().map_or(&Value::Null, |fields| &fields.0);
                !fields["f:spec"]["f:suspend"].is_null() && fields["f:metadata"]["f:annotations"][&mark].is_null()
            });
        match release.metadata.annotations.contains_key(&self.suspended_by) && !set_by_another {
            true => Suspension::Tenant,
            false => Suspension::Operator,
        }
    }

    /// Lifts the tenant's own pause, and nobody else's.
    pub fn resume(&self, release: &mut Release) {
        if self.suspension(release) == Suspension::Tenant {
            release.spec.set("suspend", &Value::Null);
        }
        release.metadata.annotations.remove(&self.suspended_by);
    }

    /// Whether the change from `old` to `new` asks for a reconcile.
    pub(crate) fn requests_reconcile(&self, old: &ObjectMeta, new: &ObjectMeta) -> bool {
        let [old, new] = [old, new].map(|meta| annotation(meta, &self.reconcile_request));
        new.is_some() && new != old
    }

    /// Acts on the requests that changed between `old` and `new`. Returns a warning when one has no effect.
    pub(crate) fn write_requests(&self, release: &mut Release, old: &ObjectMeta, new: &ObjectMeta) -> Option<String> {
        if self.requests_reconcile(old, new) {
            let requested = annotation(new, &self.reconcile_request);
            set(&mut release.metadata.annotations, FLUX_RECONCILE_REQUEST, requested.map(str::to_owned));
            // Flux puts a missing object back only in an upgrade. That runs the hooks again, so it takes a reason.
            if self.health(release).is_some_and(|summary| summary.reason == apps_health::Verdict::MISSING) {
                set(&mut release.metadata.annotations, FLUX_FORCE_REQUEST, requested.map(str::to_owned));
            }
        }

        let paused = |meta| annotation(meta, &self.suspend_request) == Some("true");
        match (paused(old), paused(new)) {
            // Flux would skip the uninstall.
            (false, true) if new.deletion_timestamp.is_some() => {
                Some("an application that is being deleted cannot be suspended".to_owned())
            }
            (false, true) if release.is_suspended() => Some(
                "an operator has suspended the application already, and it runs again when they resume it".to_owned(),
            ),
            (false, true) => {
                release.spec.set("suspend", &Value::Bool(true));
                release.metadata.annotations.insert(self.suspended_by.clone(), "tenant".to_owned());
                None
            }
            (true, false) => {
                self.resume(release);
                release.is_suspended().then(|| "the application stays suspended: an operator suspended it".to_owned())
            }
            _ => None,
        }
    }

    /// Refuses a switch that is neither on nor off, which would otherwise do nothing in silence.
    pub(crate) fn validate_requests(&self, new: &ObjectMeta, old: Option<&ObjectMeta>) -> Vec<FieldError> {
        let fault = |key: &String| {
            let value =
                annotation(new, key).filter(|value| Some(*value) != old.and_then(|old| annotation(old, key)))?;
            (!matches!(value, "true" | "false")).then(|| {
                FieldError::not_supported(format!("metadata.annotations[{key}]"), &value.into(), &["false", "true"])
            })
        };
        let switches = [&self.suspend_request, &self.protect, &self.keep_workloads];
        switches.into_iter().filter_map(fault).chain(self.validate_adoption(new, old)).collect()
    }
}
