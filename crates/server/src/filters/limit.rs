//! Limits on what is in flight, for each flow and in all. Health, discovery and OpenAPI are exempt: they cost little,
//! and the cluster marks the whole group unavailable when they fail.

use std::sync::Arc;
use std::time::Duration;

use apps_machinery::ApiError;
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Next;
use crate::Server;
use crate::in_use::InUse;
use crate::reply::Outcome;
use crate::request::{Request, Target, Verb};

/// kube-apiserver's limit on a request's body.
pub const MAX_BODY: usize = 3 << 20;
/// A request of this weight or more waits only with others like it, so that everyday ones never queue behind one.
pub const HEAVY: usize = 1 << 20;
/// Bodies up to this size are bounded well enough by the limit on requests, and need not wait behind large ones.
const SMALL_BODY: u32 = 32 << 10;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// The limits of one flow. A flow is a user, or all the service accounts of one namespace, since a tenant can make any
/// number of those.
const FLOW: Quota =
    Quota { requests: 32, admitted: 256, body_bytes: MAX_BODY + (1 << 20), light: 2 << 20, watches: 2500, ahead: 4 };
const TOTAL: Quota =
    Quota { requests: 256, admitted: 2048, body_bytes: 16 << 20, light: 8 << 20, watches: 20_000, ahead: 16 };
/// The weight of the heavy requests being served, for one flow and in all. One that weighs more runs alone.
const HEAVY_AT_ONCE: usize = 8 << 20;

struct Quota {
    /// Requests being served.
    requests: usize,
    /// Requests being served or waiting.
    admitted: usize,
    /// The bodies of the requests being served.
    body_bytes: usize,
    /// The weight of the requests being served that are not heavy.
    light: usize,
    watches: usize,
    /// Proofs of pages that no request has asked for yet.
    ahead: usize,
}

struct Pool {
    requests: Arc<Semaphore>,
    admitted: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
    light: Arc<Semaphore>,
    heavy: Arc<Semaphore>,
    watches: Arc<Semaphore>,
    ahead: Arc<Semaphore>,
}

pub struct Limits {
    total: Arc<Pool>,
    flows: InUse<String, Pool>,
}

/// A request's share of the pools, until it is dropped.
pub struct Ticket {
    permits: Vec<OwnedSemaphorePermit>,
    pools: [Arc<Pool>; 2],
}

impl Pool {
    fn new(quota: &Quota) -> Arc<Self> {
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Arc::new(Self {
            requests: semaphore(quota.requests),
            admitted: semaphore(quota.admitted),
            body_bytes: semaphore(quota.body_bytes),
            light: semaphore(quota.light),
            heavy: semaphore(HEAVY_AT_ONCE),
            watches: semaphore(quota.watches),
            ahead: semaphore(quota.ahead),
        })
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { total: Pool::new(&TOTAL), flows: InUse::default() }
    }
}

impl Limits {
    pub fn requests_in_flight(&self) -> usize {
        TOTAL.requests - self.total.requests.available_permits()
    }

    pub fn watches_in_flight(&self) -> usize {
        TOTAL.watches - self.total.watches.available_permits()
    }

    /// Waits until there is room for a request whose documents take `weight` bytes.
    pub async fn memory(&self, username: &str, weight: usize) -> Result<Ticket, ApiError> {
        let mut ticket = self.ticket(username);
        let wait = async {
            for pool in &ticket.pools {
                let lane = if weight < HEAVY { &pool.light } else { &pool.heavy };
                ticket.permits.push(lane.clone().acquire_many_owned(weight.min(HEAVY_AT_ONCE) as u32).await.ok()?);
            }
            Some(ticket)
        };
        in_time(wait).await
    }

    /// A place for work ahead of a user's next request, if one is free.
    pub fn ahead(&self, username: &str) -> Option<Ticket> {
        self.ticket(username).take(|pool| &pool.ahead)
    }

    fn ticket(&self, username: &str) -> Ticket {
        let flow = match username.rsplit_once(':') {
            Some((namespace, _))
                if namespace.starts_with("system:serviceaccount:") && !namespace.ends_with(":kube-system") =>
            {
                namespace
            }
            _ => username,
        };
        let pool = self.flows.get_or(flow, || Pool::new(&FLOW));
        Ticket { permits: Vec::new(), pools: [pool, self.total.clone()] }
    }
}

impl Ticket {
    /// Takes a place in both pools, or nothing, at once.
    fn take(mut self, semaphore: fn(&Pool) -> &Arc<Semaphore>) -> Option<Self> {
        for pool in &self.pools {
            self.permits.push(semaphore(pool).clone().try_acquire_owned().ok()?);
        }
        Some(self)
    }

    /// Waits in its own flow first, so that a flood queues there and not in front of others.
    async fn wait_for_turn(mut self, body_bytes: u32) -> Option<Self> {
        for pool in &self.pools {
            if body_bytes > SMALL_BODY {
                self.permits.push(pool.body_bytes.clone().acquire_many_owned(body_bytes).await.ok()?);
            }
            self.permits.push(pool.requests.clone().acquire_owned().await.ok()?);
        }
        Some(self)
    }
}

fn busy() -> ApiError {
    ApiError::too_many_requests("Too many requests, please try again later.", 1)
}

async fn in_time(wait: impl Future<Output = Option<Ticket>>) -> Result<Ticket, ApiError> {
    tokio::time::timeout(MAX_WAIT, wait).await.ok().flatten().ok_or_else(busy)
}

pub async fn limit(server: Arc<Server>, request: Request, next: Next) -> Outcome {
    let Target::Resource(target) = &*request.context.target else { return next.run(request).await };
    let size = request.body.size_hint();
    if size.lower() > MAX_BODY as u64 {
        return Err(ApiError::too_large(format!("limit is {MAX_BODY}")));
    }
    let body_bytes = size.upper().unwrap_or(MAX_BODY as u64) as u32;

    let ticket = || server.limits.ticket(request.context.username());
    let watch = match target.verb {
        Verb::Watch => Some(ticket().take(|pool| &pool.watches).ok_or_else(busy)?),
        _ => None,
    };
    let turn = ticket().take(|pool| &pool.admitted).ok_or_else(busy)?.wait_for_turn(body_bytes);
    let _turn = in_time(turn).await?;

    let response = next.run(request).await?;
    let Some(watch) = watch else { return Ok(response) };
    Ok(response.map(|body| {
        let hold = move |frame| {
            let _held_until_the_watch_ends = &watch;
            frame
        };
        body.map_frame(hold).boxed_unsync()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_tenant_cannot_take_all_the_places_for_work_ahead() {
        let limits = Limits::default();
        let taken = Vec::from_iter((0..100).filter_map(|_| limits.ahead("greedy")));
        assert_eq!((taken.len(), limits.ahead("other").is_some()), (FLOW.ahead, true));
        drop(taken);
        assert!(limits.ahead("greedy").is_some());
    }
}
