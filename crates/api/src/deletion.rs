//! How an object goes. Flux uninstalls as soon as a release is marked deleted, so the release is deleted only when the
//! object's own finalizers are gone. Flux skips the uninstall of a release that is suspended or has lost its service
//! account, and its workloads would then run on with nothing to show them.

use apps_machinery::meta::{FOREGROUND_FINALIZER, ORPHAN_FINALIZER};
use apps_machinery::options::{DeleteOptions, Propagation};
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Resource};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

use crate::application::Application;
use crate::kind::Kind;
use crate::release::{Release, Suspension};

/// How far an object's deletion has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Nobody has deleted it.
    Live,
    /// It is deleted, and waits for its own finalizers. Flux does not know yet.
    Finalizing,
    /// It is deleted and has no finalizers, so its release is to be deleted.
    Finalized,
    /// Its release is deleted, and waits for Flux.
    Uninstalling,
}

impl State {
    /// The state of `object`, were `release` to store it.
    pub fn of(object: &ObjectMeta, release: &Release) -> Self {
        match (&release.metadata.deletion_timestamp, &object.deletion_timestamp) {
            (Some(_), _) => Self::Uninstalling,
            (None, None) => Self::Live,
            (None, Some(_)) if object.finalizers.iter().flatten().next().is_some() => Self::Finalizing,
            (None, Some(_)) => Self::Finalized,
        }
    }
}

/// What a write has to do beside storing the object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// First, refuse unless this account exists or the namespace is terminating.
    pub needs_account: Option<String>,
    /// Then suspend the release, or lift the tenant's pause.
    pub suspend: Option<bool>,
    /// Whether Flux would skip an uninstall that is due, if there is a Helm release, as after a restore.
    pub is_unseen: bool,
    /// Then delete the release.
    pub delete_release: bool,
}

impl Kind {
    /// The step from `old`, which `release` stores, to `new`.
    pub fn deletion_step(&self, release: &Release, old: &ObjectMeta, new: &ObjectMeta) -> Result<Step, ApiError> {
        let delete_release = match (State::of(old, release), State::of(new, release)) {
            (_, State::Finalized) => true,
            (State::Live, State::Finalizing) => false,
            _ => return Ok(Step::default()),
        };
        if self.layout.keeps_workloads(release) {
            let suspend = (delete_release && !release.is_suspended()).then_some(true);
            return Ok(Step { suspend, delete_release, ..Step::default() });
        }
        let suspension = self.layout.suspension(release);
        if suspension == Suspension::Operator {
            let why = "an operator has suspended it, so deleting it now would leave its workloads running; \
                       ask them to resume it";
            return Err(ApiError::conflict(&self.resource, old.name.as_deref().unwrap_or_default(), why));
        }
        let is_installed = release.status.as_ref().is_some_and(|status| !status.history.is_empty());
        let account = release.spec.get::<String>("serviceAccountName");
        Ok(Step {
            needs_account: account.filter(|name| !name.is_empty() && is_installed && !release.is_remote()),
            suspend: (suspension == Suspension::Tenant).then_some(false),
            is_unseen: delete_release
                && release.status.as_ref().is_none_or(|status| status.storage_namespace.is_none()),
            delete_release,
        })
    }

    /// The refusal for a [`Step::needs_account`] that is missing.
    pub fn missing_account(&self, name: &str, account: &str) -> ApiError {
        let why = format!(
            "Flux uninstalls it as the service account {}, which no longer exists, so deleting it now would leave its \
             workloads running; have that account created again with its roles, or delete the whole namespace",
            quote(account)
        );
        ApiError::conflict(&self.resource, name, why)
    }

    /// The refusal while a [`Step::is_unseen`] lasts.
    pub fn unseen(&self, name: &str) -> ApiError {
        let why = "Flux has not yet taken charge of its Helm release, so deleting it now would leave its workloads running; \
                   try again when it is ready";
        ApiError::conflict(&self.resource, name, why)
    }

    /// Refuses to delete a protected object.
    pub fn check_unprotected(&self, release: &Release, object: &ObjectMeta) -> Result<(), ApiError> {
        if object.deletion_timestamp.is_some() || !self.is_protected(release, object) {
            return Ok(());
        }
        let why =
            format!("it is protected; to delete it, first set the annotation {} to \"false\"", self.layout.protect);
        Err(ApiError::forbidden(&self.resource, object.name.as_deref().unwrap_or_default(), why))
    }

    /// Refuses a delete that is meant for another version of the object.
    pub fn check_delete(&self, object: &ObjectMeta, options: &DeleteOptions) -> Result<(), ApiError> {
        // kube-apiserver names the kind where the plural belongs.
        let resource = Resource { plural: self.resource.kind.clone(), ..self.resource.clone() };
        check_preconditions(object, options)
            .map_err(|why| ApiError::conflict(&resource, object.name.as_deref().unwrap_or_default(), why))
    }
}

/// `old`, which `release` stores, marked as deleted. Also a warning, if the options cannot be followed.
pub fn mark_deleted(
    release: &Release,
    old: &Application,
    options: &DeleteOptions,
    now: Timestamp,
) -> Result<(Application, Option<String>), ApiError> {
    let mut new = old.clone();
    new.metadata.deletion_timestamp.get_or_insert(Time(now));
    new.metadata.deletion_grace_period_seconds = Some(0);
    let (propagation, warning) = propagation(options, old.metadata.uid == release.metadata.uid)?;
    // Waiting for them would let a pod's grace period hold one of Flux's workers.
    let has_workloads = options.propagation == Some(Propagation::Foreground) && release.has_inventory();
    let unawaited = "a foreground deletion waits for the object's dependents, not for its pods: those may still be \
                     terminating when the object has gone";
    let warning = warning.or_else(|| has_workloads.then(|| unawaited.to_owned()));
    // The policy is for the object's dependents, through the garbage collector. The release never sees it.
    if let Some(propagation) = propagation {
        let finalizers = new.metadata.finalizers.get_or_insert_default();
        for (finalizer, policy) in
            [(ORPHAN_FINALIZER, Propagation::Orphan), (FOREGROUND_FINALIZER, Propagation::Foreground)]
        {
            match (propagation == policy, finalizers.iter().any(|name| name == finalizer)) {
                (true, false) => finalizers.push(finalizer.to_owned()),
                (false, true) => finalizers.retain(|name| name != finalizer),
                _ => {}
            }
        }
        new.metadata.finalizers.take_if(|finalizers| finalizers.is_empty());
    }
    Ok((new, warning))
}

/// To the garbage collector an adopted object and its release, which share a UID, are one node. It may look for its
/// finalizer on the release, and so never take it off the object.
fn propagation(options: &DeleteOptions, adopted: bool) -> Result<(Option<Propagation>, Option<String>), ApiError> {
    let why = "the object shares its UID with its HelmRelease, which the server did not create";
    match options.propagation {
        Some(Propagation::Foreground) if adopted => {
            Ok((Some(Propagation::Background), Some(format!("dependents are deleted in the background: {why}"))))
        }
        Some(Propagation::Orphan) if adopted => Err(ApiError::bad_request(format!(
            "dependents cannot be orphaned: {why}; remove their ownerReferences, then delete it"
        ))),
        given => Ok((given, None)),
    }
}

fn check_preconditions(metadata: &ObjectMeta, options: &DeleteOptions) -> Result<(), String> {
    let given = &options.preconditions;
    for (what, given, stored, hint) in [
        ("UID", &given.uid, &metadata.uid, "deleted and then recreated"),
        ("ResourceVersion", &given.resource_version, &metadata.resource_version, "modified"),
    ] {
        if let (Some(given), Some(stored)) = (given, stored)
            && given != stored
        {
            return Err(format!(
                "the {what} in the precondition ({given}) does not match the {what} in record ({stored}). \
                 The object might have been {hint}"
            ));
        }
    }
    Ok(())
}
