//! The version of its kind by which a write is judged: the one that the object will run.

use std::borrow::Cow;

use apps_api::versions::{AtVersion, Offer};
use apps_api::write::Edit;
use apps_api::{Kind, Release};
use apps_machinery::ApiError;
use serde_json::Value;

use super::call::Call;

/// A stored object and its release.
pub type Stored<'a> = Option<(&'a Value, &'a Release)>;

/// The version for the object that `edit` asks for.
pub async fn choose<'a>(call: &'a Call, edit: &Edit, stored: Stored<'_>) -> Result<AtVersion<'a>, ApiError> {
    let pin = call.subresource.is_none().then(|| edit.sets(&pin_pointer(&call.kind), stored.map(|(old, _)| old)));
    with_pin(call, pin.flatten().as_deref(), &edit.body.value, stored).await
}

/// Refuses an object that mutating admission has given a pin to another version than the one that judges it.
pub async fn confirm(
    call: &Call,
    chosen: &Kind,
    edit: &Edit,
    object: &Value,
    stored: Stored<'_>,
) -> Result<(), ApiError> {
    let pin = object.pointer(&pin_pointer(&call.kind)).and_then(Value::as_str);
    // A new object without a pin may have either, if its wave has moved on meanwhile.
    if (pin.is_none() && stored.is_none())
        || with_pin(call, pin, &edit.body.value, stored).await?.versions.id == chosen.versions.id
    {
        return Ok(());
    }
    let refusal = call.kind.pin_error("a pin that moves an object has to come with the request, not from admission");
    Err(ApiError::invalid(&call.kind.resource, name(object, stored), vec![refusal]))
}

/// The call as one for that version.
pub fn narrow<'a>(call: &'a Call, version: &AtVersion) -> Cow<'a, Call> {
    version.older.clone().map_or(Cow::Borrowed(call), |kind| Cow::Owned(Call { kind, ..call.clone() }))
}

async fn with_pin<'a>(
    call: &'a Call,
    pin: Option<&str>,
    body: &Value,
    stored: Stored<'_>,
) -> Result<AtVersion<'a>, ApiError> {
    let kind = &call.kind;
    let is_new = |pin: &&str| stored.is_none_or(|(old, _)| old["metadata"]["annotations"][&kind.layout.pin] != *pin);
    let (pin, release) = (pin.filter(is_new), stored.map(|(_, release)| release));
    if let (None, Some(release)) = (pin, release) {
        return Ok(kind.running(release));
    }
    let labels = &stored.map_or(body, |(old, _)| old)["metadata"]["labels"];
    let wave = call.server.wave(kind, &call.target.namespace, labels).await;
    let definition =
        call.server.definitions.catalog().entry(&kind.resource.plural).map(|entry| entry.definition.clone());
    let offer =
        definition.as_ref().and_then(|definition| definition.progress.as_ref()).map(|progress| progress.offer(wave));
    let offer = offer.unwrap_or_else(|| Offer { version: kind.versions.id.clone(), reached: Vec::new() });
    kind.version_for(release, pin, &offer)
        .map_err(|fault| ApiError::invalid(&kind.resource, name(body, stored), vec![fault]))
}

fn name<'a>(body: &'a Value, stored: Stored<'a>) -> &'a str {
    stored.map_or(body, |(old, _)| old)["metadata"]["name"].as_str().unwrap_or_default()
}

fn pin_pointer(kind: &Kind) -> String {
    format!("/metadata/annotations/{}", kind.layout.pin.replace('/', "~1"))
}
