//! The paths of the server.

use std::sync::Arc;

use apps_api::VERSION;
use apps_machinery::ApiError;
use http::{Method, StatusCode};

use super::reply::{self, Outcome};
use super::request::{Request, Target};
use crate::{Server, discovery, handlers, metrics};

pub async fn route(server: Arc<Server>, request: Request) -> Outcome {
    let context = &request.context;
    match &*context.target {
        Target::Resource(target) if target.group == server.config.settings.group && target.version == VERSION => {
            handlers::handle(server, target.clone(), request).await
        }
        Target::Resource(_) => Err(ApiError::no_such_path()),
        Target::Path(_) if !matches!(context.head.method, Method::GET | Method::HEAD) => {
            let message = "the server does not allow this method on the requested resource";
            Err(ApiError::new(405, "MethodNotAllowed", message))
        }
        Target::Path(path) if path.trim_matches('/') == "metrics" => {
            Ok(reply::bytes(StatusCode::OK, metrics::CONTENT_TYPE, server.metrics.encode(&server)))
        }
        Target::Path(path) => {
            discovery::serve(server.discovery.documents(&server.definitions.catalog()), context, path).await
        }
    }
}
