//! The Flux sources that definitions name: watching them, and creating those that the server keeps.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use apps_api::chart::{ChartSources, SOURCE_API_VERSION};
use apps_api::definition::Chart;
use apps_api::release::FIELD_MANAGER;
use apps_api::settings::ReleaseSettings;
use apps_client::{HostError, Mirror, Request, Source, State};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::chart_state::{ChartState, FluxSource};
use super::queue::Queue;
use crate::Server;
use crate::catalog::Compiled;

/// Flux gives up on a version that an index lacks, and backs off for minutes from a missing Secret.
const ASK_AGAIN: Duration = Duration::from_secs(15);
/// The kinds that the server keeps, with their plurals, in the order of [`Chart::sources`].
pub const KEPT: [(&str, &str); 2] = [("HelmRepository", "helmrepositories"), ("HelmChart", "helmcharts")];

pub struct Sources {
    server: Arc<Server>,
    definitions: Queue<String>,
    /// The label of the sources that the server keeps.
    pub label: String,
    /// By kind and namespace, for as long as some definition needs them.
    watches: Mutex<HashMap<(String, String), Weak<Watched>>>,
}

pub struct Watched {
    pub mirror: Mirror<FluxSource>,
    /// The definitions to look at when it changes.
    users: Arc<Mutex<BTreeSet<String>>>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub struct Memory {
    watched: Vec<Arc<Watched>>,
    /// Since when the chart has failed, or was last asked for again.
    failing_since: Option<Instant>,
    pub retry_after: Option<Duration>,
}

impl Sources {
    pub fn new(server: &Arc<Server>, definitions: Queue<String>) -> Self {
        let label = format!("{}/chart-source", server.config.settings.group);
        Self { server: server.clone(), definitions, label, watches: Mutex::default() }
    }

    pub fn watch(&self, kind: &str, namespace: &str) -> Arc<Watched> {
        let mut watches = self.watches.lock();
        watches.retain(|_, watched| watched.strong_count() > 0);
        let slot = watches.entry((kind.to_owned(), namespace.to_owned())).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let source = Source { namespace: Some(namespace.to_owned()), ..Source::all(SOURCE_API_VERSION, kind) };
            let mirror = Mirror::start(&self.server.client, source, |object| FluxSource::deserialize(object).ok());
            let users = Arc::<Mutex<BTreeSet<String>>>::default();
            let (mut changes, waiting, queue) = (mirror.state.clone(), users.clone(), self.definitions.clone());
            let task = tokio::spawn(async move {
                while changes.changed().await.is_ok() {
                    std::mem::take(&mut *waiting.lock()).into_iter().for_each(|name| queue.add(name));
                }
            });
            let watched = Arc::new(Watched { mirror, users, _task: AbortOnDropHandle::new(task) });
            *slot = Arc::downgrade(&watched);
            watched
        })
    }

    /// The state of the source that all releases of a definition share. None if each has its own.
    pub async fn reconcile(
        &self,
        definition: &Compiled,
        settings: &ReleaseSettings,
        memory: &mut Memory,
    ) -> Option<ChartState> {
        let earlier = std::mem::take(memory);
        let (source, chart) = (settings.chart_source()?, settings.declared.chart.as_ref());
        let (namespace, name) = (source.namespace.as_deref()?, &source.name);
        let kinds = if chart.is_some() { KEPT.map(|(kind, _)| kind).to_vec() } else { vec![source.kind.as_str()] };
        memory.watched = kinds.iter().map(|kind| self.watch(kind, namespace)).collect();
        for (kind, watched) in kinds.iter().zip(&memory.watched) {
            watched.users.lock().insert(definition.name().to_owned());
            if let Some(state) = unavailable(kind, &watched.mirror.state.borrow()) {
                return Some(state);
            }
        }
        let mut found = Vec::from_iter(memory.watched.iter().map(|watched| watched.mirror.get(namespace, name)));
        let is_kept = found.iter().all(|source| is_owner(definition, source.as_deref()));
        let state = match (found.pop().flatten(), chart) {
            (Some(source), _) => ChartState::of_source(&source, found.pop().flatten().as_deref()),
            (None, Some(_)) => ChartState::Fetching("the server is creating the chart's sources".to_owned()),
            (None, None) => {
                ChartState::failed("SourceNotFound", format!("the {} {namespace}/{name} does not exist", source.kind))
            }
        };

        let Some(chart) = chart else { return Some(state) };
        if !matches!(state, ChartState::Ready(_)) {
            memory.failing_since =
                earlier.failing_since.or_else(|| matches!(state, ChartState::Failed(..)).then(Instant::now));
            memory.retry_after = memory.failing_since.map(|since| ASK_AGAIN.saturating_sub(since.elapsed()));
        }
        let is_due = memory.retry_after == Some(Duration::ZERO);
        if is_due {
            (memory.failing_since, memory.retry_after) = (Some(Instant::now()), Some(ASK_AGAIN));
        }
        if (!is_kept || is_due)
            && let Err(error) = self.apply(definition, chart, is_due).await
        {
            memory.retry_after = Some(ASK_AGAIN);
            return Some(ChartState::failed(
                "SourceRefused",
                format!("cannot create the chart's sources: {}", error.detail()),
            ));
        }
        Some(state)
    }

    /// Makes sure that the sources of the older versions exist, as they may not after a restore.
    pub async fn keep_older(&self, definition: &Compiled, charts: &[Chart], memory: &mut Memory) {
        let namespace = &self.server.installation.namespace;
        for chart in charts.iter().filter(|_| self.server.config.settings.chart_sources == ChartSources::Shared) {
            let lacks = |(kind, _): &(&str, &str)| {
                let mirror = &self.watch(kind, namespace).mirror;
                mirror.is_loaded() && !is_owner(definition, mirror.get(namespace, &chart.source_name()).as_deref())
            };
            if KEPT.iter().any(lacks) && self.apply(definition, chart, false).await.is_err() {
                memory.retry_after.get_or_insert(ASK_AGAIN);
            }
        }
    }

    /// Each definition is a field manager and an owner, so definitions share a source, and it goes with the last of them.
    async fn apply(&self, definition: &Compiled, chart: &Chart, ask_again: bool) -> Result<(), HostError> {
        let (name, api_version) = (chart.source_name(), &self.server.definitions.api.api_version);
        let owner = json!({"apiVersion": api_version, "kind": "ApplicationDefinition", "name": definition.name(), "uid": definition.uid()});
        let mut metadata = json!({"name": name, "labels": {&self.label: "true"}, "ownerReferences": [owner]});
        if ask_again {
            metadata["annotations"] = json!({"reconcile.fluxcd.io/requestedAt": jiff::Timestamp::now()});
        }
        for ((kind, spec), (_, plural)) in chart.sources().into_iter().zip(KEPT) {
            let source = json!({"apiVersion": SOURCE_API_VERSION, "kind": kind, "metadata": metadata, "spec": spec});
            let manager = format!("{FIELD_MANAGER}-{}", definition.uid());
            Request::apply(self.path(plural, &name), &manager, &source).bytes(&self.server.client).await?;
        }
        Ok(())
    }

    /// The path of a source in the server's namespace.
    pub fn path(&self, plural: &str, name: &str) -> String {
        apps_client::path(SOURCE_API_VERSION, &self.server.installation.namespace, plural, &[name])
    }
}

fn is_owner(definition: &Compiled, source: Option<&FluxSource>) -> bool {
    let mut owners = source.iter().flat_map(|source| source.metadata.owner_references.iter().flatten());
    owners.any(|owner| owner.uid == definition.uid())
}

/// Why the sources of a kind cannot be read.
fn unavailable(kind: &str, mirror: &State) -> Option<ChartState> {
    Some(match mirror {
        State::Loaded { .. } => return None,
        State::Starting => ChartState::Fetching(format!("the server is listing the sources of the kind {kind}")),
        State::Unknown => ChartState::failed(
            "SourceKindNotServed",
            format!(
                "the cluster does not serve {kind} in {SOURCE_API_VERSION}; is Flux's source-controller installed?"
            ),
        ),
        State::Failed(why) => ChartState::failed("SourceUnreadable", format!("cannot read the {kind}: {why}")),
    })
}
