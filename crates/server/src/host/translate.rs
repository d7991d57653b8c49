//! The host's refusals, translated into the tenant's kind and name.

use apps_api::Kind;
use apps_api::release::API_VERSION;
use apps_client::HostError;
use apps_machinery::ApiError;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;

const PLURAL: &str = "helmreleases";

/// Whether the release was changed since we read it.
pub fn is_conflict(error: &HostError) -> bool {
    let HostError::Refused(status) = error else { return false };
    // A delete's precondition names the kind, and an update's the plural.
    status.reason.as_deref() == Some("Conflict") && (is_about(status, PLURAL) || is_about(status, "HelmRelease"))
}

/// Whether the host says that the release does not exist, and not just that it does not know the path.
pub fn is_not_found(error: &HostError) -> bool {
    matches!(error, HostError::Refused(status) if status.code == Some(404) && is_about(status, PLURAL))
}

/// What to tell the client who asked for the object `name`, or for the collection when it is empty.
pub fn translate(error: HostError, kind: &Kind, name: &str) -> ApiError {
    let unavailable = |why: &str| {
        tracing::warn!(%error, "{why}");
        ApiError::unavailable(format!("the storage of {} is unavailable: {why}", kind.resource.qualified_plural()))
    };
    let status = match &error {
        HostError::Refused(status) => status,
        HostError::Timeout => return ApiError::timeout("the host cluster did not answer in time", 0),
        HostError::Failed(_) => return unavailable("the host cluster cannot be reached"),
    };
    let message = status.message.as_deref().unwrap_or_default();
    let lacks_rights = || status.reason.is_none() || message.contains(&format!("resource \"{PLURAL}\" in API group"));
    match status.code.unwrap_or_default() {
        401 => unavailable("the host cluster does not accept the server's credentials"),
        403 if lacks_rights() => unavailable("the server lacks the right to use HelmReleases"),
        404 if !is_about(status, PLURAL) && !is_about(status, "namespaces") => {
            unavailable("the host cluster does not serve Flux's HelmRelease v2")
        }
        429 if status.details.is_none() => ApiError::too_many_requests("the host cluster is busy", 1),
        // The host words it otherwise for a release with a generateName, as one with owners has.
        409 if status.reason.as_deref() == Some("AlreadyExists") => ApiError::already_exists(&kind.resource, name),
        413 => too_large(),
        500 if message.contains("request is too large") || message.contains("larger than max") => too_large(),
        _ => rename((**status).clone(), kind, name),
    }
}

fn too_large() -> ApiError {
    ApiError::too_large("the object, with its annotations and managedFields, is larger than the host cluster can store")
}

fn is_about(status: &Status, plural: &str) -> bool {
    status.details.as_ref().is_some_and(|details| details.kind.as_deref() == Some(plural) && details.name.is_some())
}

fn rename(mut status: Status, kind: &Kind, name: &str) -> ApiError {
    let resource = &kind.resource;
    let flux = API_VERSION.split('/').next().unwrap_or_default();
    let release_name = kind.release_name(name);
    let rewrite = |text: &mut Option<String>| {
        let Some(text) = text else { return };
        for (theirs, ours) in [(PLURAL, resource.qualified_plural()), ("HelmRelease", resource.qualified_kind())] {
            *text = text.replace(&format!("{theirs}.{flux} \"{release_name}\""), &format!("{ours} \"{name}\""));
        }
        *text = text.replace("spec.values.", "spec.");
    };
    rewrite(&mut status.message);
    if let Some(details) = status.details.as_mut().filter(|details| details.group.as_deref() == Some(flux)) {
        let is_plural = details.kind.as_deref() == Some(PLURAL);
        details.kind = Some(if is_plural { &resource.plural } else { &resource.kind }.clone());
        details.group = Some(resource.group.clone());
        details.name = (!name.is_empty()).then(|| name.to_owned());
        details.uid = None;
        details.causes.iter_mut().flatten().for_each(|cause| rewrite(&mut cause.field));
    }
    status.status = Some("Failure".to_owned());
    status.into()
}
