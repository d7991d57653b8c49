//! The filter that makes a request wait for its turn. Health, discovery and OpenAPI are exempt: they cost little, and the
//! cluster marks the whole group unavailable when they fail.

use std::sync::Arc;

use apps_machinery::options::Query;
use apps_machinery::{ApiError, Subresource, Verb};
use hyper::body::Body;

use super::filters::Next;
use super::reply::Outcome;
use super::request::{Request, Target};
use super::stall;
use crate::Server;
use crate::limits::MAX_BODY;

/// A whole reply of this size takes less memory than the stream that it waits in.
const SMALL_REPLY: u64 = 16 << 10;

pub async fn limit(server: Arc<Server>, mut request: Request, next: Next) -> Outcome {
    let Target::Resource(target) = &*request.context.target else { return next.run(request).await };
    let size = request.body.size_hint();
    if size.lower() > MAX_BODY as u64 {
        return Err(ApiError::too_large(format!("limit is {MAX_BODY}")));
    }
    let flow = server.limits.flow(request.context.username());
    let is_log = Subresource::named(&target.subresource) == Some(Subresource::Log);
    let follows_log = is_log && Query::new(request.context.query()).flag("follow") == Some(true);
    let watch = (target.verb == Verb::Watch || follows_log).then(|| flow.watch()).transpose()?;
    let turn = Arc::new(flow.turn(size.upper().map_or(MAX_BODY, |bytes| bytes as usize)).await?);
    request.turn = Some(turn.clone());

    let response = next.run(request).await?;
    if response.body().size_hint().upper().is_some_and(|bytes| bytes <= SMALL_REPLY) {
        return Ok(response);
    }
    // A watch gives its turn back when it has sent its initial events, and a log that is followed at once.
    let dropped = watch.as_ref().map(|_| server.metrics.terminated_watchers.clone());
    Ok(response.map(|body| stall::watched(body, watch.map_or(turn, Arc::new), dropped)))
}
