//! Looking after each definition: its finalizer, its chart's sources, its rollout and its status.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use apps_api::release::KnownFields;
use apps_api::rollout::{Baseline, Status};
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
const TICK: Duration = Duration::from_secs(1);
/// While a rollout is not complete. A namespace's labels and the kept versions change without an event for it.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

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
        if remaining == Some(0) {
            collect::all_versions(&server.definitions, definition).await?;
        }
        let baseline = entry.kind.as_ref().and_then(|_| definition.current_baseline(jiff::Timestamp::now()));
        if self.patch_metadata(entry, remaining, baseline.as_ref()).await? {
            return Ok(None);
        }

        let mut observed = Observed { remaining, ..Observed::default() };
        if let (Some(kind), Some(baseline)) = (&entry.kind, &baseline)
            && let Ok(settings) = &kind.release
        {
            let dropped =
                self.release_fields.list("").pop().map(|known| known.dropped(&settings.spec)).unwrap_or_default();
            if remaining != Some(0) {
                observed.unkept =
                    server.definitions.kept.save(definition, true).await.err().map(|error| error.detail());
            }
            let source = self.sources.reconcile(definition, settings, &mut memory.sources).await;
            self.sources.keep_older(definition, &kind.versions.older_charts(), &mut memory.sources).await;
            let has_chart = match source.as_ref().filter(|_| settings.declared.chart.is_some()) {
                None | Some(ChartState::Ready(_)) => Some(true),
                Some(ChartState::Failed(..)) => Some(false),
                Some(_) => None,
            };
            let mut survey = memory
                .survey
                .survey(server, &survey::Rollout { definition, kind, settings, baseline, has_chart })
                .await;
            // A halt or a passed gate is on record before anything follows from it.
            if survey.progress != baseline.progress {
                let baseline = Baseline { progress: survey.progress, ..baseline.clone() };
                return self.patch_metadata(entry, remaining, Some(&baseline)).await.map(|_| None);
            }
            self.rollouts.plan(entry, baseline, &mut survey);
            collect::unused_versions(&server.definitions, definition, &survey.in_use).await;
            observed.chart = Some(chart_state::of_definition(settings, source, &survey.chart_use, &dropped));
            (observed.survey, observed.dropped) = (Some(survey), dropped);
        } else {
            self.rollouts.pause(definition.name());
        }
        observed.name_warnings = entry.kind.as_ref().map(|kind| self.others.warnings(kind)).unwrap_or_default();

        let is_waiting = definition.is_terminating() || observed.survey.as_ref().is_some_and(|it| !it.next.is_empty());
        let waits = observed.survey.as_ref().map(|survey| match survey.status {
            Status::Soaking(..) => [Some(TICK), None],
            Status::Complete => [survey.next_deadline, None],
            _ => [survey.next_deadline, Some(LOOK_AGAIN)],
        });
        let paced = status::report(&server.definitions, entry, &observed, &mut memory.status).await?;
        let unkept = observed.unkept.map(|_| LOOK_AGAIN);
        let again = [paced, is_waiting.then_some(TICK), memory.sources.retry_after, unkept];
        Ok(again.into_iter().chain(waits.into_iter().flatten()).flatten().min())
    }

    /// Returns whether it had to. The change comes back through the watch, and the next pass goes on from there.
    async fn patch_metadata(
        &self,
        entry: &CatalogEntry,
        remaining: Option<usize>,
        baseline: Option<&Baseline>,
    ) -> Result<bool, HostError> {
        let (definitions, definition) = (&self.server.definitions, &entry.definition);
        let Some(metadata) = lifecycle::metadata_patch(&definitions.marks, entry, remaining, baseline) else {
            return Ok(false);
        };
        self.rollouts.pause(definition.name());
        definitions.api.patch(&definition.metadata, None, json!({"metadata": metadata})).await.map(|()| true)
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
