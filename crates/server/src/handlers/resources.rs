//! The resources subresource: an application's tree, read when it is asked for.

use apps_api::Release;
use apps_api::release::redact;
use apps_client::HostError;
use apps_health::{Item, Resources, Tree};
use apps_machinery::accept::{self, Encoding, Form};
use apps_machinery::{ApiError, Subresource, table};
use http::StatusCode;
use http::header::ACCEPT;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::call::Call;
use super::get;
use crate::http::reply::{self, Outcome};

pub async fn get(call: &Call) -> Outcome {
    let accepted = accept::negotiate(call.context.header(ACCEPT).unwrap_or_default())?;
    if !matches!(accepted.form, Form::Object | Form::Table) {
        return Err(ApiError::new(406, "NotAcceptable", "an application's resources have no metadata"));
    }
    let _turn = call.flow.tree().await?;
    let release = get::find(call).await?.release();
    let (mut tree, uid) = (tree(call, &release).await?, call.kind.layout.uid(&release).unwrap_or_default());
    let events = call.server.inspector.events(&mut tree, &call.target.namespace, &uid).await;
    let mut resources = Resources {
        api_version: call.kind.resource.api_version(),
        kind: Subresource::Resources.describe().kind.unwrap_or_default().to_owned(),
        items: tree.items(),
        events: events.map_err(unreadable)?,
        truncated: tree.is_truncated,
    };
    let messages = resources.items.iter_mut().map(|item| &mut item.message);
    for message in messages.chain(resources.events.iter_mut().map(|event| &mut event.message)) {
        *message = redact(message).into_owned();
    }
    let body = match accepted.form {
        Form::Table => encode(accepted.encoding, &as_table(&resources.items, accepted.meta_version)),
        _ => encode(accepted.encoding, &resources),
    };
    let room = call.flow.reply_memory(body.len()).await;
    Ok(reply::bytes(StatusCode::OK, accepted.encoding.media_type(), room.attach(body.into())))
}

/// The caller holds a [`crate::limits::Flow::tree`].
pub async fn tree(call: &Call, release: &Release) -> Result<Tree, ApiError> {
    Box::pin(call.server.inspector.tree(release)).await.map_err(unreadable)
}

/// The host's own words could name what is not the tenant's.
pub fn unreadable(error: HostError) -> ApiError {
    tracing::warn!(error = error.detail(), "cannot read an application's objects");
    ApiError::unavailable("the application's objects cannot be read now").with_retry_after(1)
}

fn encode(encoding: Encoding, value: &impl Serialize) -> Vec<u8> {
    if encoding == Encoding::Json { reply::to_json(value) } else { reply::to_yaml(value) }
}

fn as_table(items: &[Item], api_version: &str) -> Value {
    let columns = [
        ("Kind", "The object's kind."),
        ("Name", "The object's name."),
        ("Health", "Current, InProgress, Failed, Terminating, Missing or Unknown."),
        ("Age", "The time since the object was created."),
        ("Endpoints", "Its hosts, addresses and ports."),
        ("Message", "Its state in words."),
    ];
    let column =
        |(name, about)| json!({"name": name, "type": "string", "format": "", "description": about, "priority": 0});
    let now = Timestamp::now().as_second();
    let row = |item: &Item| {
        let age = item.created_at.as_ref().map(|created| table::age(now - created.0.as_second())).unwrap_or_default();
        json!({"cells": [item.kind, item.name, item.health, age, item.endpoints(), item.message]})
    };
    let rows = Vec::from_iter(items.iter().map(row));
    json!({"apiVersion": api_version, "kind": "Table", "metadata": {}, "columnDefinitions": columns.map(column), "rows": rows})
}
