//! The list and the one watch that feed the cache.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;

use super::Objects;
use crate::Server;
use crate::host::{Backoff, HostError, Part, Scope, WatchEvent};

/// The host sends a bookmark every minute. A watch that is silent for much longer is dead, whatever TCP says.
const MAX_SILENCE: Duration = Duration::from_secs(150);

#[derive(Clone, Copy)]
enum Step {
    List,
    Watch,
}

pub async fn follow_releases(server: Arc<Server>) {
    let (mut step, mut backoff) = (Step::List, Backoff::default());
    loop {
        let started = Instant::now();
        let outcome = match step {
            Step::List => list(&server).await,
            Step::Watch => {
                // An upgrade of the host ends the watch.
                let asking = server.clone();
                tokio::spawn(async move { asking.host.learn_version().await });
                watch(&server).await
            }
        };
        if started.elapsed() > Duration::from_secs(10) {
            backoff = Backoff::default();
        }
        if let Err(error) = &outcome {
            tracing::warn!(%error, "cannot watch HelmReleases; is Flux's helm-controller installed, and may we read them?");
        }
        let (next, pause) = match (step, outcome) {
            (Step::List, Ok(())) => (Step::Watch, false),
            // Our revision is no longer in the host's history, or, after a restore, not in it yet.
            (_, Err(error)) if matches!(error.code(), Some(410 | 504)) => (Step::List, true),
            // A watch from a revision that a restored host has not reached is accepted, and stays silent.
            (_, Err(HostError::Timeout)) => (Step::List, true),
            _ => (step, true),
        };
        step = next;
        if pause {
            tokio::time::sleep(backoff.next().unwrap_or_default()).await;
        }
    }
}

async fn list(server: &Server) -> Result<(), HostError> {
    let (cache, mut kinds) = (&server.cache, HashMap::<String, Objects>::new());
    let keep = |release| {
        if let Some(kind) = cache.layout.kind_of(&release) {
            let entry = cache.entry(&release);
            kinds.entry(kind.to_owned()).or_default().insert(entry.key.clone(), entry);
        }
    };
    let revision = server.host.list(&Scope::default(), None, &Part::WHOLE, keep).await?.revision;
    tracing::info!(revision, releases = kinds.values().map(Objects::len).sum::<usize>(), "listed the releases");
    cache.reset(kinds, revision);
    Ok(())
}

async fn watch(server: &Server) -> Result<(), HostError> {
    let mut events = pin!(server.host.watch(server.cache.revision(), fastrand::u64(300..600)).await?);
    while let Some(event) =
        tokio::time::timeout(MAX_SILENCE, events.try_next()).await.map_err(|_| HostError::Timeout)??
    {
        match event {
            WatchEvent::Applied(release) => server.cache.record(&release, true),
            WatchEvent::Deleted(release) => server.cache.record(&release, false),
            WatchEvent::Bookmark(revision) => server.cache.bookmark(revision),
        }
    }
    Ok(())
}
