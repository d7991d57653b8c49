//! Who may end an application, and what becomes of its Helm release: protection, adoption and `keep-workloads`.

use apps_machinery::field::FieldError;
use apps_machinery::names;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::metadata::{annotation, set};
use super::{Layout, MAX_RELEASE_NAME, Release};
use crate::kind::Kind;

impl Layout {
    /// Whether a delete leaves the Helm release installed.
    pub fn keeps_workloads(&self, release: &Release) -> bool {
        release.metadata.annotations.contains_key(&self.keep_workloads)
    }

    /// The annotation for which a write takes the right to update Helm's Secrets. Whoever has that can take over a Helm
    /// release or run one outside a quota anyway.
    pub fn needs_helm_rights(&self, old: Option<&ObjectMeta>, new: &ObjectMeta) -> Option<&str> {
        let keeps = |meta| annotation(meta, &self.keep_workloads) == Some("true");
        match old {
            None if annotation(new, &self.adopt).is_some() => Some(&self.adopt),
            _ => (keeps(new) && !old.is_some_and(keeps)).then_some(&self.keep_workloads),
        }
    }

    /// Puts on the release what the cluster's guard and the deletion read.
    pub(crate) fn write_custody(&self, release: &mut Release, old: &ObjectMeta, new: &ObjectMeta) {
        // Once a delete has been accepted, the guard must let the release follow.
        let protect = if new.deletion_timestamp.is_some() { Some("false") } else { annotation(new, &self.protect) };
        let protect = protect.filter(|value| matches!(*value, "true" | "false"));
        set(&mut release.metadata.labels, &self.protect, protect.map(str::to_owned));
        let keeps = annotation(new, &self.keep_workloads);
        if keeps != annotation(old, &self.keep_workloads) {
            set(
                &mut release.metadata.annotations,
                &self.keep_workloads,
                keeps.filter(|it| *it == "true").map(str::to_owned),
            );
        }
    }

    pub(super) fn validate_adoption(&self, new: &ObjectMeta, old: Option<&ObjectMeta>) -> Option<FieldError> {
        let name = annotation(new, &self.adopt)
            .filter(|name| Some(*name) != old.and_then(|old| annotation(old, &self.adopt)))?;
        let why = match old {
            Some(_) => "can be set only on create, as Flux would uninstall the Helm release that the application has",
            None if name.len() > MAX_RELEASE_NAME || !names::dns1123_subdomain(name).is_empty() => {
                "must be the name of a Helm release"
            }
            None => return None,
        };
        Some(FieldError::invalid_str(format!("metadata.annotations[{}]", self.adopt), name, why))
    }
}

impl Kind {
    /// Whether the object may not be deleted.
    pub fn is_protected(&self, release: &Release, object: &ObjectMeta) -> bool {
        let key = &self.layout.protect_by_default;
        match annotation(object, &self.layout.protect) {
            Some("true") => true,
            Some("false") => false,
            _ => {
                release.metadata.labels.contains_key(key)
                    || self.release.iter().any(|it| it.declared.labels.contains_key(key))
            }
        }
    }

    /// Gives a new release the name of the Helm release that its object adopts, if it does.
    pub(crate) fn adopt(&self, release: &mut Release, object: &ObjectMeta) -> Result<(), FieldError> {
        let Some(name) = annotation(object, &self.layout.adopt) else { return Ok(()) };
        let refuse = |why| Err(FieldError::forbidden(format!("metadata.annotations[{}]", self.layout.adopt), why));
        if self.release.iter().all(|settings| settings.declared.chart.is_none()) {
            return refuse(
                "the kind names its chart by a chartRef, so the server cannot tell whether the Helm release has the same",
            );
        }
        if release.is_remote() || release.spec.get::<String>("targetNamespace").is_some() {
            return refuse("the kind installs into another namespace or cluster");
        }
        release.spec.set("releaseName", &name.into());
        Ok(())
    }
}
