//! The verbs on applications, a file for each.

mod admit;
mod body;
mod chunks;
mod delete;
mod edit;
mod get;
mod list;
mod pages;
mod present;
mod proof;
mod recent;
mod scale;
mod selection;
mod snapshot;
mod store;
mod token;
mod turns;
mod watch;
mod weight;
mod write;

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::text::quote;
pub use recent::Recent;
pub use turns::Turns;

use crate::Server;
use crate::catalog::Served;
use crate::reply::Outcome;
use crate::request::{Context, Request, ResourceRequest, Verb};

/// An authorized request for a kind that is served.
#[derive(Clone)]
struct Call {
    server: Arc<Server>,
    context: Context,
    target: ResourceRequest,
    kind: Arc<Served>,
}

pub async fn handle(server: Arc<Server>, target: ResourceRequest, request: Request) -> Outcome {
    let kind = server.definitions.find(&target.plural).await?;
    let (named, namespaced) = (!target.name.is_empty(), !target.namespace.is_empty());
    let subresource = match target.subresource.as_str() {
        "" => Subresource::None,
        "status" => Subresource::Status,
        "scale" if kind.scaling.is_some() => Subresource::Scale,
        _ => return Err(ApiError::not_found(&kind.resource, &target.name)),
    };
    if target.name.contains('%') {
        return Err(ApiError::bad_request(format!(
            "Name parameter invalid: {}: may not contain '%'",
            quote(&target.name)
        )));
    }
    let (call, body) = (Call { server, context: request.context, target, kind }, request.body);
    match (call.target.verb, subresource) {
        (Verb::List, _) => list::list(&call).await,
        (Verb::Watch, Subresource::None) => watch::watch(&call).await,
        _ if !namespaced => Err(ApiError::no_such_path()),
        (Verb::Get, Subresource::Scale) => scale::get(&call).await,
        (Verb::Get, _) => get::get(&call).await,
        (Verb::Create, Subresource::None) if !named => write::write(call, body).await,
        (Verb::Update | Verb::Patch, Subresource::None | Subresource::Scale) if named => write::write(call, body).await,
        (Verb::Update | Verb::Patch, _) if !named => Err(ApiError::bad_request("name must be provided")),
        (Verb::Delete, Subresource::None) => delete::delete(&call, body).await,
        (Verb::DeleteCollection, _) => delete::delete_collection(&call, body).await,
        (verb, _) => Err(ApiError::method_not_supported(&call.kind.resource, verb.as_str())),
    }
}

enum Subresource {
    None,
    /// Read-only: the status is Flux's.
    Status,
    Scale,
}

pub fn method_not_allowed() -> ApiError {
    ApiError::new(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
}
