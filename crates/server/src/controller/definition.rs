//! Looking after each definition: its finalizer, its chart's sources, its rollout and its status.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use apps_api::release::KnownFields;
use apps_client::{HostError, Mirror, Source};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinSet;

use super::chart_state::{self, ChartState};
use super::names::OtherResources;
use super::queue::Queue;
use super::rollout::Rollouts;
use super::sources::Sources;
use super::status::Observed;
use super::{collect, lifecycle, sources, status, survey};
use crate::Server;
use crate::catalog::{Catalog, CatalogEntry};

const AT_ONCE: usize = 32;
/// How often a definition is looked at while its releases change, or it waits for something that sends no event.
pub const TICK: Duration = Duration::from_secs(1);

pub struct Controller {
    server: Arc<Server>,
    sources: Arc<Sources>,
    rollouts: Arc<Rollouts>,
    release_fields: Mirror<KnownFields>,
    others: Arc<OtherResources>,
    /// By name. It is taken out while its definition is worked on.
    memories: Mutex<HashMap<String, Memory>>,
}

#[derive(Default)]
struct Memory {
    uid: String,
    lifecycle: lifecycle::Memory,
    sources: sources::Memory,
    survey: survey::Memory,
    status: status::Memory,
}

impl Controller {
    pub fn start(server: &Arc<Server>, tasks: &mut JoinSet<()>) {
        let queue = Queue::default();
        let crd = Source {
            name: Some("helmreleases.helm.toolkit.fluxcd.io".into()),
            ..Source::all("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        };
        let this = Arc::new(Self {
            server: server.clone(),
            sources: Arc::new(Sources::new(server, queue.clone())),
            rollouts: Rollouts::start(server, queue.clone(), tasks),
            release_fields: Mirror::start(&server.client, crd, |crd| KnownFields::of_crd(&crd)),
            others: OtherResources::start(server, tasks),
            memories: Mutex::default(),
        });
        tasks.spawn(collect::unused_sources(server.clone(), this.sources.clone()));
        tasks.spawn(this.clone().follow(queue.clone()));
        tasks.spawn(queue.run(AT_ONCE, move |name| this.clone().work(name)));
    }

    /// Queues each definition when something that it depends on changes.
    async fn follow(self: Arc<Self>, queue: Queue<String>) {
        let (mut catalogs, mut releases) = (self.server.definitions.subscribe(), self.server.store.cache.listen());
        let (mut fields, mut others) = (self.release_fields.state.clone(), self.others.subscribe());
        let (mut catalog, mut by_kind) = (Arc::<Catalog>::default(), HashMap::<String, String>::new());
        catalogs.mark_changed();
        loop {
            tokio::select! {
                Ok(()) = catalogs.changed() => {
                    let before = std::mem::replace(&mut catalog, catalogs.borrow_and_update().clone());
                    changed(&before, &catalog).into_iter().for_each(|name| queue.add(name));
                    let named = |it: &CatalogEntry| Some((it.kind.as_ref()?.resource.kind.clone(), it.definition.name().into()));
                    by_kind = catalog.entries.iter().filter_map(named).collect();
                }
                Some((kind, _)) = releases.recv() => {
                    by_kind.get(&kind).into_iter().for_each(|name| queue.add_after(name.clone(), TICK));
                }
                _ = async { tokio::select! { _ = fields.changed() => {}, _ = others.changed() => {} } } => {
                    catalog.entries.iter().for_each(|entry| queue.add(entry.definition.name().to_owned()));
                }
            }
        }
    }

    async fn work(self: Arc<Self>, name: String) -> Option<Duration> {
        let memory = self.memories.lock().remove(&name);
        let Some(entry) = self.server.definitions.catalog().named(&name).cloned() else {
            self.rollouts.forget(&name);
            return None;
        };
        let uid = entry.definition.uid();
        let mut memory =
            memory.filter(|it| it.uid == uid).unwrap_or_else(|| Memory { uid: uid.into(), ..Memory::default() });
        let again = match self.reconcile(&entry, &mut memory).await {
            Ok(again) => again,
            Err(error) => {
                // After these the definition has changed or gone, and the watch brings the news.
                if !matches!(error.code(), Some(404 | 409)) {
                    tracing::warn!(%error, definition = name, "cannot update a definition");
                }
                Some(TICK)
            }
        };
        self.memories.lock().insert(name, memory);
        again
    }

    /// Returns when to look again, if no event would say so.
    async fn reconcile(&self, entry: &CatalogEntry, memory: &mut Memory) -> Result<Option<Duration>, HostError> {
        let (server, definition) = (&self.server, &entry.definition);
        let remaining = lifecycle::remaining_objects(&server.store, entry, &mut memory.lifecycle).await?;
        let baseline = lifecycle::baseline(entry, jiff::Timestamp::now());
        if let Some(metadata) =
            lifecycle::metadata_patch(&server.definitions.marks, entry, remaining, baseline.as_ref())
        {
            // The change comes back through the watch, and the next pass goes on from there.
            return server
                .definitions
                .api
                .patch(&definition.metadata, None, json!({"metadata": metadata}))
                .await
                .map(|()| None);
        }

        let mut observed = Observed { remaining, ..Observed::default() };
        if let (Some(kind), Some(baseline)) = (&entry.kind, &baseline)
            && let Ok(settings) = &kind.release
        {
            let dropped =
                self.release_fields.list("").pop().map(|known| known.dropped(&settings.spec)).unwrap_or_default();
            let source = self.sources.reconcile(definition, settings, &mut memory.sources).await;
            let chart_is_ready = matches!(source, Some(ChartState::Ready(_)));
            let rollout = survey::Rollout {
                definition,
                kind,
                settings,
                baseline,
                marks: &server.definitions.marks,
                chart_is_ready,
            };
            let mut progress = memory.survey.survey(&server.store, &rollout).await;
            self.rollouts.plan(entry, baseline, &mut progress);
            observed.chart = Some(chart_state::of_definition(settings, source, &progress.chart_use, &dropped));
            (observed.progress, observed.dropped) = (Some(progress), dropped);
        }
        observed.name_warnings = entry.kind.as_ref().map(|kind| self.others.warnings(kind)).unwrap_or_default();

        let is_waiting =
            definition.is_terminating() || observed.progress.as_ref().is_some_and(survey::Progress::can_go_on);
        let paced = status::report(&server.definitions, entry, &observed, &mut memory.status).await?;
        Ok([paced, is_waiting.then_some(TICK), memory.sources.retry_after].into_iter().flatten().min())
    }
}

/// The names of the definitions that differ between two catalogs.
fn changed(before: &Catalog, after: &Catalog) -> Vec<String> {
    let mut old: HashMap<_, _> = before.entries.iter().map(|entry| (entry.definition.name(), entry)).collect();
    let mut names = Vec::new();
    for new in &after.entries {
        let is_same = |old: &CatalogEntry| Arc::ptr_eq(&old.definition, &new.definition) && old.problem == new.problem;
        if !old.remove(new.definition.name()).is_some_and(is_same) {
            names.push(new.definition.name());
        }
    }
    names.into_iter().chain(old.into_keys()).map(str::to_owned).collect()
}
