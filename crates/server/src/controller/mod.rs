//! What the server writes in the background. Every replica does all of it: each write is idempotent and guarded by a
//! resourceVersion, so there is no leader.

mod announce;
mod lifecycle;
mod rollout;
mod status;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use announce::announce_changes;

use crate::Server;
use crate::catalog::Listing;
use crate::host::HostError;

const TICK: Duration = Duration::from_secs(1);

/// What a replica remembers of a definition between passes. Losing it loses nothing.
#[derive(Default)]
struct Memory {
    lifecycle: lifecycle::Memory,
    rollout: rollout::Memory,
    status: status::Memory,
}

/// Looks after every definition, when one changes and once a second.
pub async fn reconcile_definitions(server: Arc<Server>) {
    let mut changes = server.definitions.subscribe();
    let mut memories = HashMap::<Option<String>, Memory>::new();
    let (mut budget, mut refilled) = (0, None::<Instant>);
    let mut passes = 0_usize;
    loop {
        let _woken_or_due = tokio::time::timeout(TICK, changes.changed()).await;
        if server.loading().is_some() || server.terminating.is_cancelled() {
            continue;
        }
        if refilled.is_none_or(|at| at.elapsed() >= TICK) {
            (budget, refilled) = (server.config.rollout_rate.get(), Some(Instant::now()));
        }
        let catalog = changes.borrow_and_update().clone();
        let mut previous = std::mem::take(&mut memories);
        // Each pass starts elsewhere, so that one long rollout does not take the whole budget from the others.
        passes = passes.wrapping_add(1);
        let (back, front) = catalog.listings.split_at(passes % catalog.listings.len().max(1));
        for listing in front.iter().chain(back) {
            let uid = &listing.definition.metadata.uid;
            let memory = memories.entry(uid.clone()).or_insert(previous.remove(uid).unwrap_or_default());
            match reconcile(&server, listing, memory, &mut budget).await {
                // The definition changed or went, and the watch brings the news.
                Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                Err(error) => {
                    tracing::warn!(%error, definition = listing.definition.name(), "cannot update a definition")
                }
                Ok(()) => {}
            }
        }
    }
}

async fn reconcile(server: &Server, listing: &Listing, memory: &mut Memory, budget: &mut u32) -> Result<(), HostError> {
    let remaining = lifecycle::remaining_objects(server, listing, &mut memory.lifecycle).await?;
    let baseline = lifecycle::baseline(server, listing, &mut memory.lifecycle);
    if let Some(metadata) = lifecycle::metadata_patch(server, listing, remaining, baseline.as_ref()) {
        // The change comes back through the watch, and the next pass goes on from there.
        return server
            .definitions
            .store
            .patch(&listing.definition.metadata, None, serde_json::json!({"metadata": metadata}))
            .await;
    }
    let progress = match (&listing.kind, &baseline) {
        (Some(kind), Some(baseline)) => {
            Some(rollout::advance(server, &listing.definition, kind, baseline, &mut memory.rollout, budget).await?)
        }
        _ => None,
    };
    status::report(server, listing, progress, remaining, &mut memory.status).await
}
