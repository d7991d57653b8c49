//! What the leader does in the background. Serving needs none of it.
//!
//! Each write is still idempotent and guarded by a resourceVersion: a replica that was frozen can wake up and write once
//! more before it learns that another leads.

mod chart_state;
mod collect;
mod definition;
mod health;
mod lease;
mod lifecycle;
mod names;
mod queue;
mod rolled_out;
mod rollout;
mod sources;
mod status;
mod survey;
mod wiring;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use crate::Server;

/// Leads whenever this replica has the Lease, until the server terminates.
pub async fn run(server: Arc<Server>, port: u16) {
    let mut lease = lease::Candidate::new(&server, port);
    let campaign = async {
        // A replica that cannot load would keep the Lease from one that can.
        while server.loading().is_some() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        loop {
            lease.acquire().await;
            tracing::info!("leading");
            server.metrics.leader.set(1);
            let mut controllers = start(&server);
            tokio::select! {
                () = lease.keep() => tracing::warn!("no longer leading"),
                ended = controllers.join_next() => panic!("a controller ended: {ended:?}"),
            }
            server.metrics.leader.set(0);
        }
    };
    server.terminating.run_until_cancelled(campaign).await;
    server.metrics.leader.set(0);
    lease.release().await;
}

/// The controllers, which stop when this is dropped. What they remember is lost with them, and losing it loses nothing.
fn start(server: &Arc<Server>) -> JoinSet<()> {
    let mut controllers = JoinSet::new();
    definition::Controller::start(server, &mut controllers);
    health::Controller::start(server, &mut controllers);
    wiring::Wiring::start(server, &mut controllers);
    controllers
}
