//! The right that it takes to adopt a Helm release, or to leave one behind.

use apps_machinery::{ApiError, Verb};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::call::Call;
use crate::http::request::ResourceRequest;

/// It is checked when the annotation is set, since the garbage collector would delete for anybody.
pub async fn authorize(call: &Call, old: Option<&ObjectMeta>, new: &ObjectMeta) -> Result<(), ApiError> {
    let Some(annotation) = call.kind.layout.needs_helm_rights(old, new) else { return Ok(()) };
    let [group, name, subresource] = Default::default();
    let (version, plural) = ("v1".into(), "secrets".into());
    let right =
        ResourceRequest { verb: Verb::Update, group, version, plural, name, subresource, ..call.target.clone() };
    call.server.authorizer.authorize_resource(&call.context, &right).await.map_err(|refusal| {
        let why =
            format!("the annotation {annotation} takes the right to update Helm's Secrets: {}", refusal.message());
        let name = new.name.as_deref().unwrap_or_default();
        if refusal.code() == 403 { ApiError::forbidden(&call.kind.resource, name, why) } else { refusal }
    })
}
