//! Wiring applications together: the values Secret of each one's references, and the status and binding Secret of its
//! outputs. Each is worked out again whenever something changes that it was read from.

mod binding;
mod dependencies;
mod references;
mod secrets;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use apps_api::values::Report;
use apps_api::{Kind, Release};
use apps_client::HostError;
use tokio::task::JoinSet;

use self::dependencies::{Dependencies, Reads};
use super::queue::Queue;
use crate::Server;
use crate::storage::{Entry, Key};

const AT_ONCE: usize = 8;
/// Gathers the changes that come together, and bounds the rate of writes for a source that never rests.
const SETTLE: Duration = Duration::from_millis(100);
/// After the host has failed or refused.
const RETRY: Duration = Duration::from_secs(3);
/// For an object that may join an application's tree without a change to anything that is watched.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

/// An application: its kind, and the key of its release.
type Application = (String, Key);

pub struct Wiring {
    server: Arc<Server>,
    dependencies: Arc<Dependencies>,
}

/// One pass over one application.
struct Pass<'a> {
    server: &'a Server,
    kind: &'a Kind,
    release: &'a Release,
    reads: &'a Reads,
}

impl Wiring {
    pub fn start(server: &Arc<Server>, tasks: &mut JoinSet<()>) {
        let queue = Queue::default();
        let dependencies =
            Dependencies::start(server.client.clone(), queue.clone(), &server.config.settings.group, tasks);
        let this = Arc::new(Self { server: server.clone(), dependencies });
        tasks.spawn(this.clone().follow(queue.clone()));
        tasks.spawn(queue.run(AT_ONCE, move |application| this.clone().work(application)));
    }

    /// Queues the applications that have changed, whose kinds have, and those that use them.
    async fn follow(self: Arc<Self>, queue: Queue<Application>) {
        let (cache, mut compiled) = (&self.server.store.cache, HashMap::new());
        let (mut catalogs, mut releases) = (self.server.definitions.subscribe(), cache.listen());
        let changed = |kind: &Kind, key: Key| {
            let application = (kind.resource.kind.clone(), key);
            self.dependencies.application_changed(&application);
            let entry = cache.get(&application.0, &application.1);
            if entry.map_or_else(|| self.dependencies.has(&application), |entry| is_wired(kind, &entry)) {
                queue.add_after(application, SETTLE);
            }
        };
        catalogs.mark_changed();
        loop {
            tokio::select! {
                Ok(()) = catalogs.changed() => {
                    let catalog = catalogs.borrow_and_update().clone();
                    let named = catalog.served().map(|(kind, _)| (kind.resource.kind.clone(), kind.clone()));
                    let before: HashMap<_, Arc<Kind>> = std::mem::replace(&mut compiled, named.collect());
                    for (name, kind) in compiled.iter().filter(|(name, kind)| before.get(*name).is_none_or(|it| it.id != kind.id)) {
                        cache.latest(name).1.keys().for_each(|key| changed(kind, key.clone()));
                    }
                }
                Some((kind, key)) = releases.recv() => {
                    if let Some(kind) = compiled.get(&kind) {
                        changed(kind, key);
                    }
                }
            }
        }
    }

    async fn work(self: Arc<Self>, application: Application) -> Option<Duration> {
        let reads = self.dependencies.begin(&application);
        let outcome = self.reconcile(&application, &reads).await;
        reads.finish();
        outcome.unwrap_or_else(|error| {
            // Not the host's own words, which can quote a Secret that we sent.
            tracing::warn!(%error, kind = application.0, release = &*application.1, "cannot update references and outputs");
            Some(RETRY)
        })
    }

    async fn reconcile(&self, application: &Application, reads: &Reads) -> Result<Option<Duration>, HostError> {
        let server = &*self.server;
        let Some((kind, release)) = load(server, application).await? else { return Ok(None) };
        // The Secrets go after the release, by the garbage collector.
        if release.metadata.deletion_timestamp.is_some() {
            return Ok(None);
        }
        let (pass, layout) = (Pass { server, kind: &kind, release: &release, reads }, &kind.layout);
        let before = layout.report(&release);
        let copied = pass.copy_references(&before).await?;
        for stale in self.dependencies.other_values_secrets(&release, layout.values_secret(&release).as_deref()) {
            pass.delete_secret(&stale).await?;
        }
        // A definition that is broken takes nothing away from running applications.
        let report = if kind.problem().is_some() { before } else { pass.publish_outputs(&before).await? };
        let look_again = report.problem.is_some().then_some(LOOK_AGAIN);

        let mut updated = release.clone();
        layout.set_report(&mut updated, &Report { values_secret: copied.secret, ..report });
        layout.set_waiting(&mut updated, copied.obstacle.as_ref().map(|it| (it.reason, it.message.as_str())));
        // If it has changed meanwhile, it is queued again.
        if updated.metadata.annotations != release.metadata.annotations {
            server.store.replace(updated).await?;
        }
        Ok(copied.obstacle.and_then(|it| it.retry_after).or(look_again))
    }
}

fn is_wired(kind: &Kind, entry: &Entry) -> bool {
    entry.summary.is_wired || !kind.outputs.is_empty()
}

/// An application's kind at the version that it runs, and its release, as the cache has them.
async fn load(server: &Server, (kind, key): &Application) -> Result<Option<(Arc<Kind>, Release)>, HostError> {
    let (catalog, cache) = (server.definitions.catalog(), &server.store.cache);
    let (Some(kind), Some(entry)) = (catalog.kind_named(kind), cache.get(kind, key)) else { return Ok(None) };
    let body = server.store.load(kind, &entry.version(cache.revision())).await;
    let release = body.map_err(|error| HostError::failed(anyhow::anyhow!("{}", error.message())))?.release();
    Ok(kind.owns(&release).then(|| (kind.running(&release).older.unwrap_or_else(|| kind.clone()), release)))
}
