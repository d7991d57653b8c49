//! Limits on concurrency and memory, for each flow and in all. A flow is a user, or all the service accounts of one
//! namespace, since a tenant can make any number of those. No flow can take more than half of any budget.

mod in_use;
pub mod weight;

use std::sync::Arc;
use std::time::Duration;

use apps_machinery::ApiError;
use bytes::Bytes;
use in_use::InUse;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// kube-apiserver's limit on a request's body.
pub const MAX_BODY: usize = 3 << 20;
/// A request of this weight or more waits only with others like it, so that everyday ones never queue behind one.
pub const HEAVY: usize = 1 << 20;
/// So few bytes, in a request's body or from the host, are bounded well enough by the limit on requests.
const SMALL: usize = 32 << 10;
/// For one flow.
pub const MAX_LOG_STREAMS: usize = 100;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Something that is in short supply.
#[derive(Clone, Copy)]
enum Budget {
    /// Requests being served or waiting.
    Admitted,
    /// Requests being served, until the last byte of their replies.
    Requests,
    Watches,
    /// The bodies of the requests being served.
    BodyBytes,
    /// The weight of the requests being served that are not heavy.
    Light,
    /// The weight of those that are.
    Heavy,
    /// The parts of lists and watches that are on their way out.
    ReplyBytes,
    /// The trees of applications that are being read from the host.
    Trees,
    /// The logs that are open, each on a connection to the host.
    LogStreams,
}

impl Budget {
    const ALL: [Self; 9] = [
        Self::Admitted,
        Self::Requests,
        Self::Watches,
        Self::BodyBytes,
        Self::Light,
        Self::Heavy,
        Self::ReplyBytes,
        Self::Trees,
        Self::LogStreams,
    ];

    /// For one flow, and in all.
    fn sizes(self) -> [usize; 2] {
        match self {
            Self::Admitted => [256, 2048],
            Self::Requests => [32, 256],
            Self::Watches => [2500, 20_000],
            Self::BodyBytes => [MAX_BODY + (1 << 20), 16 << 20],
            Self::Light => [2 << 20, 8 << 20],
            Self::Heavy => [8 << 20, 16 << 20],
            Self::ReplyBytes => [12 << 20, 48 << 20],
            Self::Trees => [4, 12],
            Self::LogStreams => [MAX_LOG_STREAMS, 3 * MAX_LOG_STREAMS],
        }
    }
}

struct Pool([Arc<Semaphore>; Budget::ALL.len()]);

impl Pool {
    fn new(size: fn([usize; 2]) -> usize) -> Arc<Self> {
        Arc::new(Self(Budget::ALL.map(|budget| Arc::new(Semaphore::new(size(budget.sizes()))))))
    }
}

pub struct Limits {
    total: Arc<Pool>,
    flows: InUse<String, Pool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { total: Pool::new(|[_, total]| total), flows: InUse::default() }
    }
}

impl Limits {
    pub fn requests_in_flight(&self) -> usize {
        self.taken(Budget::Requests)
    }

    pub fn watches_in_flight(&self) -> usize {
        self.taken(Budget::Watches)
    }

    pub fn flow(&self, username: &str) -> Flow {
        let name = match username.rsplit_once(':') {
            Some((namespace, _))
                if namespace.starts_with("system:serviceaccount:") && !namespace.ends_with(":kube-system") =>
            {
                namespace
            }
            _ => username,
        };
        let own = self.flows.get_or(name, || Pool::new(|[flow, _]| flow));
        Flow { name: name.into(), pools: [own, self.total.clone()] }
    }

    fn taken(&self, budget: Budget) -> usize {
        budget.sizes()[1] - self.total.0[budget as usize].available_permits()
    }
}

/// Whom work is charged to.
#[derive(Clone)]
pub struct Flow {
    pub name: Arc<str>,
    /// Its own first, so that a flood queues there and not in front of others.
    pools: [Arc<Pool>; 2],
}

/// A share of the budgets, until it is dropped.
pub struct Ticket {
    permits: Vec<OwnedSemaphorePermit>,
    flow: Flow,
}

impl Flow {
    /// Waits for a request's turn.
    pub async fn turn(&self, body_bytes: usize) -> Result<Ticket, ApiError> {
        let ticket = self.ticket().take_now(Budget::Admitted, 1)?;
        let body_bytes = if body_bytes > SMALL { body_bytes } else { 0 };
        in_time(ticket.wait_for(&[(Budget::BodyBytes, body_bytes), (Budget::Requests, 1)])).await
    }

    /// A place for a watch, if one is free.
    pub fn watch(&self) -> Result<Ticket, ApiError> {
        self.ticket().take_now(Budget::Watches, 1)
    }

    /// Places for so many logs, if they are free.
    pub fn log_streams(&self, count: usize) -> Result<Ticket, ApiError> {
        self.ticket().take_now(Budget::LogStreams, count as u32)
    }

    /// Waits for a turn to read an application's tree.
    pub async fn tree(&self) -> Result<Ticket, ApiError> {
        in_time(self.ticket().wait_for(&[(Budget::Trees, 1)])).await
    }

    /// Waits until there is room for documents that take `weight` bytes.
    pub async fn memory(&self, weight: usize) -> Result<Ticket, ApiError> {
        let budget = if weight < HEAVY { Budget::Light } else { Budget::Heavy };
        in_time(self.ticket().wait_for(&[(budget, weight)])).await
    }

    /// Waits until there is room to read this many bytes of releases from the host. Their values stay unparsed.
    pub async fn memory_to_read(&self, bytes: usize) -> Result<Option<Ticket>, ApiError> {
        if bytes <= SMALL { Ok(None) } else { self.memory(bytes).await.map(Some) }
    }

    /// Waits until there is room for part of a reply. Those who hold the room send it or are dropped, so the wait ends.
    pub async fn reply_memory(&self, bytes: usize) -> Ticket {
        self.ticket().wait_for(&[(Budget::ReplyBytes, bytes)]).await
    }

    fn ticket(&self) -> Ticket {
        Ticket { permits: Vec::new(), flow: self.clone() }
    }
}

impl Ticket {
    /// `bytes`, holding this ticket until the connection has sent the last of them.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        holding(bytes, self)
    }

    fn take_now(mut self, budget: Budget, count: u32) -> Result<Self, ApiError> {
        for pool in &self.flow.pools {
            self.permits.push(pool.0[budget as usize].clone().try_acquire_many_owned(count).map_err(|_| busy())?);
        }
        Ok(self)
    }

    /// What needs more than a flow has gets all of that, and so runs alone in its flow.
    async fn wait_for(mut self, needs: &[(Budget, usize)]) -> Self {
        for pool in &self.flow.pools {
            for &(budget, amount) in needs.iter().filter(|(_, amount)| *amount > 0) {
                let permits = pool.0[budget as usize].clone().acquire_many_owned(amount.min(budget.sizes()[0]) as u32);
                self.permits.push(permits.await.expect("no budget is ever closed"));
            }
        }
        self
    }
}

/// `bytes`, which keep `guard` until the last copy of them is dropped.
pub fn holding(bytes: Bytes, guard: impl Send + 'static) -> Bytes {
    struct Held<Guard>(Bytes, Guard);
    impl<Guard> AsRef<[u8]> for Held<Guard> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Held(bytes, guard))
}

fn busy() -> ApiError {
    ApiError::too_many_requests("Too many requests, please try again later.", 1)
}

async fn in_time(wait: impl Future<Output = Ticket>) -> Result<Ticket, ApiError> {
    tokio::time::timeout(MAX_WAIT, wait).await.map_err(|_| busy())
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn one_flow_that_takes_all_it_can_leaves_as_much_for_another() {
        let limits = Limits::default();
        for budget in Budget::ALL {
            let take_all = |user| limits.flow(user).ticket().wait_for(&[(budget, usize::MAX)]).now_or_never();
            let held = take_all("system:serviceaccount:greedy:a").unwrap();
            assert!(take_all("system:serviceaccount:greedy:b").is_none());
            assert!(take_all("other").is_some());
            drop(held);
        }
    }

    #[test]
    fn a_reply_counts_until_its_last_byte_is_dropped() {
        let flow = Limits::default().flow("user");
        let mut bytes = flow.reply_memory(usize::MAX).now_or_never().unwrap().attach(Bytes::from_static(b"ab"));
        drop(bytes.split_to(1));
        assert!(flow.reply_memory(1).now_or_never().is_none());
        drop(bytes);
        assert!(flow.reply_memory(1).now_or_never().is_some());
    }
}
