//! What create, update, patch, apply and scale share: the body, and the answer.

use apps_api::Release;
use apps_api::write::{Edit, Method};
use apps_machinery::{ApiError, Subresource, Verb};
use http::StatusCode;
use http::header::{CONTENT_TYPE, USER_AGENT};
use hyper::body::Incoming;
use serde_json::json;

use super::call::{Call, read_body};
use super::present::Presenter;
use super::{create, update};
use crate::http::reply::Outcome;
use crate::http::request::ResourceRequest;
use crate::limits::weight;
use crate::storage::{Effect, View, WriteError, Written};

pub async fn write(call: &Call, body: Incoming) -> Outcome {
    let presenter = Presenter::for_object(call)?;
    let bytes = read_body(body).await?;
    let weight = weight::of_body(&bytes).saturating_add(call.server.store.parse_weight(&call.kind, call.key()));
    call.weighed(weight, perform(call, &presenter, &bytes)).await
}

async fn perform(call: &Call, presenter: &Presenter, body: &[u8]) -> Outcome {
    let [content_type, agent] = [CONTENT_TYPE, USER_AGENT].map(|name| call.context.header(name).unwrap_or_default());
    let edit = Edit::decode(&call.kind, call.target.verb, content_type, agent, call.context.query(), body)?;
    let Written { effect, object, .. } = match edit.method {
        Method::Create => create::create(call, &edit).await?,
        _ => call.guaranteed_update(&call.target.name, |call, release| attempt(call, &edit, release)).await?,
    };
    let stored = call.subresource.and_then(|_| call.server.store.cached(&call.kind, call.key()));
    let running = stored.and_then(|entry| call.kind.at(&entry.summary.rollout.version));
    Ok(match (call.subresource, &running.as_deref().unwrap_or(&call.kind).scaling, effect) {
        (Some(Subresource::Scale), Some(scaling), _) => presenter.plain(StatusCode::OK, &scaling.scale(&json!(object))),
        (.., Effect::Created) => presenter.object(StatusCode::CREATED, &View::new(&call.kind, &object)),
        _ => presenter.object(StatusCode::OK, &View::new(&call.kind, &object)),
    })
}

async fn attempt(call: Call, edit: &Edit, release: Option<Release>) -> Result<Written, WriteError> {
    match release {
        Some(release) => update::attempt(&call, edit, release).await,
        None if edit.method == Method::Apply && call.subresource.is_none() => {
            let request = ResourceRequest { verb: Verb::Create, ..call.target.clone() };
            call.server.authorizer.authorize_resource(&call.context, &request).await?;
            create::attempt(&call, edit).await
        }
        None => Err(ApiError::not_found(&call.kind.resource, &call.target.name).into()),
    }
}
