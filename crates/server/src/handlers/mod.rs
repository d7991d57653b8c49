//! The verbs and subresources of applications, a file for each.

mod admit;
mod call;
mod chunks;
mod create;
mod credentials;
mod custody;
mod delete;
mod get;
mod list;
mod log;
mod present;
mod references;
mod resources;
mod scale;
mod update;
mod version;
mod watch;
mod write;

use std::sync::Arc;

use apps_machinery::text::quote;
use apps_machinery::{ApiError, Subresource, Verb};
use call::Call;

use crate::Server;
use crate::http::reply::Outcome;
use crate::http::request::{Request, ResourceRequest};

pub async fn handle(server: Arc<Server>, target: ResourceRequest, request: Request) -> Outcome {
    let Request { context, body, turn, .. } = request;
    let kind = server.definitions.find(&target.plural).await?;
    let subresource = Some(&target.subresource).filter(|name| !name.is_empty()).and_then(|name| kind.subresource(name));
    if subresource.is_none() && !target.subresource.is_empty() {
        return Err(ApiError::not_found(&kind.resource, &target.name));
    }
    if target.name.contains('%') {
        let why = format!("Name parameter invalid: {}: may not contain '%'", quote(&target.name));
        return Err(ApiError::bad_request(why));
    }
    let (verb, named, namespaced) = (target.verb, !target.name.is_empty(), !target.namespace.is_empty());
    let unsupported = || Err(ApiError::method_not_supported(&kind.resource, verb.as_str()));
    let flow = server.limits.flow(context.username());
    let call = Call { server, context, target, kind: kind.clone(), subresource, flow };
    match (subresource, verb) {
        (None, Verb::List) => list::list(&call).await,
        (None, Verb::Watch) => watch::watch(&call, turn).await,
        _ if !namespaced => Err(ApiError::no_such_path()),
        (Some(subresource), _) if !subresource.describe().verbs.contains(&verb) => unsupported(),
        (Some(Subresource::Scale), Verb::Get) => scale::get(&call).await,
        (Some(Subresource::Scale), _) => write::write(&call, body).await,
        (Some(Subresource::Resources), _) => Box::pin(resources::get(&call)).await,
        (Some(Subresource::Credentials), _) => Box::pin(credentials::create(&call, body)).await,
        (Some(Subresource::Log), _) => Box::pin(log::get(&call)).await,
        (Some(Subresource::Status), _) | (None, Verb::Get) => get::get(&call).await,
        (None, Verb::Create) if named => unsupported(),
        (None, Verb::Update | Verb::Patch) if !named => Err(ApiError::bad_request("name must be provided")),
        (None, Verb::Create | Verb::Update | Verb::Patch) => write::write(&call, body).await,
        (None, Verb::Delete) => delete::delete(&call, body).await,
        (None, Verb::DeleteCollection) => delete::delete_collection(&call, body).await,
    }
}
