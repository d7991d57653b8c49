//! Discovery and OpenAPI.

mod announce;
mod document;
mod documents;

use std::sync::Arc;

pub use announce::announce_changes;
use apps_api::VERSION;
use apps_machinery::ApiError;
use document::Document;
use documents::Documents;
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH, VARY};
use http::{HeaderValue, StatusCode};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroupList;
use parking_lot::Mutex;

use crate::catalog::Catalog;
use crate::http::reply::{self, JSON, Outcome, Response, to_json};
use crate::http::request::Context;

const AGGREGATED: [(&str, &str); 2] = [
    ("v2", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"),
    ("v2beta1", "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"),
];

/// The documents of the newest catalog that was asked about.
pub struct Discovery(Mutex<(u64, Arc<Documents>)>);

impl Discovery {
    pub fn new(group: &str) -> Self {
        Self(Mutex::new((0, Arc::new(Documents::new(group, Vec::new())))))
    }

    pub fn documents(&self, catalog: &Catalog) -> Arc<Documents> {
        let (generation, documents) = &mut *self.0.lock();
        if *generation < catalog.generation {
            let kinds = catalog.served().map(|(kind, aliases)| (kind.clone(), aliases.to_vec())).collect();
            (*generation, *documents) = (catalog.generation, Arc::new(Documents::new(&documents.group, kinds)));
        }
        documents.clone()
    }
}

pub async fn serve(documents: Arc<Documents>, context: &Context, path: &str) -> Outcome {
    let group = documents.group.clone();
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let document = match segments.as_slice() {
        ["apis"] => match aggregated(context) {
            Some((version, content_type)) => {
                return Ok(conditional(context, content_type, documents.aggregated(version)));
            }
            None => Document::new(to_json(&APIGroupList { groups: vec![documents.group()] })),
        },
        ["apis", named] if *named == group => Document::new(to_json(&documents.group())),
        ["apis", named, VERSION] if *named == group => Document::new(to_json(&documents.resources())),
        ["openapi", "v2"] => on_a_thread(move || documents.openapi_v2().clone()).await?,
        ["openapi", "v3"] => on_a_thread(move || documents.openapi_v3_index()).await?,
        // kube-apiserver hands out a stale hash for up to a minute, so any hash gets the current document.
        ["openapi", "v3", "apis", named, VERSION] if *named == group => {
            on_a_thread(move || documents.openapi_v3().clone()).await?
        }
        _ => return Err(ApiError::no_such_path()),
    };
    match context.header(ACCEPT).filter(|accept| !accept.is_empty()) {
        Some(accept) if !["json", "*/*", "application/*"].iter().any(|ours| accept.contains(ours)) => {
            Err(ApiError::not_acceptable(&[JSON]))
        }
        _ => Ok(conditional(context, JSON, document)),
    }
}

/// To build an OpenAPI document takes long, and much memory, which goes back to the system with the thread.
async fn on_a_thread(build: impl FnOnce() -> Document + Send + 'static) -> Result<Document, ApiError> {
    tokio::task::spawn_blocking(build).await.map_err(|_| ApiError::internal("the document could not be built"))
}

/// The first version of aggregated discovery that the client names, with its content type.
fn aggregated(context: &Context) -> Option<(&'static str, &'static str)> {
    context.header(ACCEPT)?.split(',').find_map(|clause| {
        let parts: Vec<&str> = clause.split(';').map(str::trim).collect();
        AGGREGATED.into_iter().find(|(_, content_type)| content_type.split(';').all(|part| parts.contains(&part)))
    })
}

fn conditional(context: &Context, content_type: &'static str, document: Document) -> Response {
    let etag = format!("\"{}\"", document.hash);
    let mut response = match context.header(IF_NONE_MATCH) {
        Some(known) if known.split(',').any(|tag| tag.trim() == etag) => {
            reply::bytes(StatusCode::NOT_MODIFIED, content_type, "")
        }
        _ => reply::bytes(StatusCode::OK, content_type, document.into_json()),
    };
    response.headers_mut().extend(HeaderValue::try_from(etag).ok().map(|etag| (ETAG, etag)));
    response.headers_mut().insert(VARY, HeaderValue::from_static("Accept"));
    response
}
