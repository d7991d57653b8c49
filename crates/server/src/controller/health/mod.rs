//! Keeping each application's `Ready` true to its workloads, and telling of it in events.
//!
//! A watch only ever casts doubt on an object. Every verdict comes from reading the doubted ones from the host, so a
//! watch that lags can delay `Ready` but never bring it early.

mod diagnose;
mod pace;
mod report;
mod tracker;
mod watches;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use apps_api::release::Phase;
use apps_api::{Kind, Release};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::queue::Queue;
use crate::Server;
use crate::storage::Key;

const AT_ONCE: usize = 16;
const AFTER_ERROR: Duration = Duration::from_secs(3);
/// What happened this long before we led may not have been told.
const HANDOVER: Duration = Duration::from_secs(120);

/// The kind in a release's labels, and the release.
type Application = (Arc<str>, Key);

pub struct Controller {
    server: Arc<Server>,
    queue: Queue<Application>,
    tracker: Mutex<tracker::Tracker>,
    watches: watches::Watches,
    /// Whether Flux has been seen to work in this cluster, and when we last looked.
    flux: tokio::sync::Mutex<(bool, Option<tokio::time::Instant>)>,
    news_since: Timestamp,
}

impl Controller {
    pub fn start(server: &Arc<Server>, tasks: &mut JoinSet<()>) {
        let this = Arc::new(Self {
            server: server.clone(),
            queue: Queue::default(),
            tracker: Mutex::default(),
            watches: watches::Watches::default(),
            flux: tokio::sync::Mutex::default(),
            news_since: Timestamp::now() - HANDOVER,
        });
        tasks.spawn(async move {
            let changes = this.server.store.cache.listen();
            this.take_over().await;
            let worker = this.clone();
            let work = this.queue.clone().run(AT_ONCE, move |application| worker.clone().work(application));
            tokio::join!(work, this.follow_releases(changes), this.clone().follow_workloads());
        });
    }

    /// Trusts what is shown as healthy until the watches' first lists say otherwise, which saves a read of every object.
    async fn take_over(&self) {
        for (kind, _) in self.server.definitions.catalog().served() {
            let name = Arc::<str>::from(kind.resource.kind.as_str());
            for entry in self.server.store.cache.latest(&name).1.values() {
                let Some(release) = entry.body().map(|body| body.release()) else { continue };
                if release.phase() == Phase::Released && kind.layout.is_ready(&release) {
                    self.track(&(name.clone(), entry.key.clone()), &release, false).await;
                }
                tokio::task::consume_budget().await;
            }
        }
    }

    /// Queues each release that changes, and all of a kind when that comes to be served.
    async fn follow_releases(&self, mut changes: tokio::sync::mpsc::UnboundedReceiver<(String, Key)>) {
        let (mut catalogs, mut served) = (self.server.definitions.subscribe(), BTreeSet::<Arc<str>>::new());
        catalogs.mark_changed();
        loop {
            tokio::select! {
                Some((kind, key)) = changes.recv() => {
                    self.queue.add((served.get(kind.as_str()).cloned().unwrap_or_else(|| kind.into()), key));
                }
                Ok(()) = catalogs.changed() => {
                    let catalog = catalogs.borrow_and_update().clone();
                    let now = BTreeSet::from_iter(catalog.served().map(|(kind, _)| kind.resource.kind.as_str().into()));
                    for kind in now.difference(&served) {
                        let (_, objects) = self.server.store.cache.latest(kind);
                        objects.values().for_each(|entry| self.queue.add((kind.clone(), entry.key.clone())));
                    }
                    served = now;
                }
            }
        }
    }

    async fn work(self: Arc<Self>, application: Application) -> Option<Duration> {
        let attempt = async {
            let Some((kind, release)) = self.load(&application).await? else {
                self.tracker.lock().forget(&application);
                return anyhow::Ok(None);
            };
            self.report_flux(&application, &kind, &release).await;
            Ok(self.reconcile(&application, &kind, &release).await?)
        };
        attempt.await.unwrap_or_else(|error| {
            tracing::warn!(release = &*application.1, error = format!("{error:#}"), "cannot check the health");
            Some(AFTER_ERROR.max(self.tracker.lock().troubled(&application)))
        })
    }

    async fn load(&self, (name, key): &Application) -> anyhow::Result<Option<(Arc<Kind>, Release)>> {
        let (catalog, store) = (self.server.definitions.catalog(), &self.server.store);
        let kind = catalog.served().map(|(kind, _)| kind).find(|kind| *kind.resource.kind == **name).cloned();
        let Some((kind, entry)) = kind.zip(store.cache.get(name, key)) else { return Ok(None) };
        let body = store.load(&kind, &entry.version(store.cache.revision())).await;
        let release = body.map_err(|error| anyhow::anyhow!("{}", error.message()))?.release();
        Ok(kind.owns(&release).then_some((kind, release)))
    }

    /// Follows the inventory of a release, from now on and in place of the one before.
    async fn track(&self, application: &Application, release: &Release, is_doubted: bool) {
        let (rules, inventory) = (self.server.inspector.rules(release).await, release.inventory());
        if self.tracker.lock().track(application, release, rules, &inventory, is_doubted) {
            self.watches.want(&inventory);
        }
    }
}
