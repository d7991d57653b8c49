//! A request as every handler gets it.

use std::sync::Arc;
use std::time::Duration;

use apps_api::write::{Edit, Write};
use apps_api::{Kind, Release};
use apps_machinery::{ApiError, Subresource};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use crate::Server;
use crate::http::filters::within_deadline;
use crate::http::request::{Context, ResourceRequest};
use crate::limits::{Flow, HEAVY, MAX_BODY};
use crate::storage::{ObjectKey, WriteError, Written};

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(20);

/// An authorized request for a kind that is served.
#[derive(Clone)]
pub struct Call {
    pub server: Arc<Server>,
    pub context: Context,
    pub target: ResourceRequest,
    pub kind: Arc<Kind>,
    pub subresource: Option<Subresource>,
    pub flow: Flow,
}

impl Call {
    /// What the URL names.
    pub fn key(&self) -> ObjectKey<'_> {
        ObjectKey { namespace: &self.target.namespace, name: &self.target.name }
    }

    /// The steps of `edit` that need no cluster.
    pub fn write<'a>(&'a self, edit: &'a Edit) -> Write<'a> {
        let ObjectKey { namespace, name } = self.key();
        Write { kind: &self.kind, earlier: None, edit, namespace, name, warnings: &self.context.warnings }
    }

    /// Runs `work` once there is memory for documents of this weight.
    pub async fn weighed<T>(
        &self,
        weight: usize,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let _memory = self.flow.memory(weight).await?;
        if weight < HEAVY {
            return work.await;
        }
        // It computes for long enough to hold up other requests, so it gets a thread. It stays on that one because
        // memory that another thread frees is slow to be used again. The filter's deadline cannot reach it there.
        block_in_place(|| Handle::current().block_on(within_deadline(&self.context, work)))
    }

    /// Runs `attempt` until it has run on the current release of the object `name`. Only the last try's warnings are
    /// sent. Each try gathers its own, since a deletecollection has several objects under way.
    pub async fn guaranteed_update<F>(
        &self,
        name: &str,
        attempt: impl Fn(Call, Option<Release>) -> F,
    ) -> Result<Written, ApiError>
    where
        F: Future<Output = Result<Written, WriteError>>,
    {
        let this_try = Self { context: Context { warnings: Arc::default(), ..self.context.clone() }, ..self.clone() };
        let warnings = &this_try.context.warnings;
        let afresh = |release| {
            warnings.lock().clear();
            attempt(this_try.clone(), release)
        };
        let written = self.server.store.guaranteed_update(&self.kind, ObjectKey { name, ..self.key() }, afresh).await;
        self.context.warn(std::mem::take(&mut *warnings.lock()));
        written.inspect(|written| self.context.warn(written.warning.clone()))
    }
}

pub async fn read_body(body: Incoming) -> Result<Bytes, ApiError> {
    match tokio::time::timeout(UPLOAD_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(ApiError::too_large(format!("limit is {MAX_BODY}"))),
        Ok(Err(error)) => Err(ApiError::bad_request(format!("the request's body cannot be read: {error}"))),
        Err(_) => {
            Err(ApiError::new(408, "Timeout", format!("the request's body did not arrive within {UPLOAD_TIMEOUT:?}")))
        }
    }
}
