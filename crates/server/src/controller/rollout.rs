//! Making the writes of each rollout's steps, at the rate that they share. It has a queue of its own, so
//! that a write that hangs delays no status.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use apps_api::Kind;
use apps_api::rollout::{Action, Baseline};
use apps_client::HostError;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::queue::Queue;
use super::survey::Survey;
use crate::Server;
use crate::catalog::{CatalogEntry, Compiled, inputs};
use crate::storage::{Key, Version};

const AT_ONCE: usize = 64;
/// For the watch to bring the last write of a plan.
const SETTLE: Duration = Duration::from_millis(20);
const RETRY_REFUSED: Duration = Duration::from_secs(30);

pub struct Rollouts {
    server: Arc<Server>,
    queue: Queue<String>,
    definitions: Queue<String>,
    /// By the definition's name. Each survey takes from the plan what it no longer calls for, so a halt takes hold before the next write.
    plans: Mutex<HashMap<String, Plan>>,
    /// When the next write of any rollout may begin.
    next_slot: Mutex<Instant>,
}

struct Plan {
    target: Arc<Target>,
    next: VecDeque<(Version, Action)>,
    is_writing: bool,
    /// The revision of its last write.
    written: u64,
    refused: HashMap<Key, (Instant, String)>,
}

struct Target {
    definition: Arc<Compiled>,
    kind: Arc<Kind>,
    baseline: Baseline,
}

impl Rollouts {
    pub fn start(server: &Arc<Server>, definitions: Queue<String>, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let (queue, next_slot) = (Queue::default(), Mutex::new(Instant::now()));
        let this = Arc::new(Self {
            server: server.clone(),
            queue: queue.clone(),
            definitions,
            plans: Mutex::default(),
            next_slot,
        });
        let worker = this.clone();
        tasks.spawn(queue.run(AT_ONCE, move |name| worker.clone().work(name)));
        this
    }

    /// Takes a survey as the plan, and adds to it what the host has refused. One that has not seen all our writes would
    /// count too few upgrades as under way, so it can only take away.
    pub fn plan(&self, entry: &CatalogEntry, baseline: &Baseline, survey: &mut Survey) {
        let Some(kind) = entry.kind.clone() else { return };
        let target = Arc::new(Target { definition: entry.definition.clone(), kind, baseline: baseline.clone() });
        let (name, mut plans) = (entry.definition.name().to_owned(), self.plans.lock());
        let plan = plans.entry(name.clone()).or_insert_with(|| Plan::new(target.clone()));
        if plan.target.kind.id != target.kind.id || survey.next.is_empty() {
            plan.refused.clear();
        }
        let refusal = |(version, _): &(Version, Action)| plan.refused.get(&version.key);
        survey.refused = survey.next.iter().find_map(|write| Some((write.0.key.clone(), refusal(write)?.1.clone())));
        let is_complete = !plan.is_writing && survey.revision >= plan.written;
        let is_planned = |(version, action): &&(Version, Action)| {
            is_complete || plan.next.iter().any(|(planned, what)| planned.key == version.key && what == action)
        };
        let due = survey.next.iter().filter(|write| refusal(write).is_none_or(|(at, _)| at.elapsed() > RETRY_REFUSED));
        let most = 2 * self.server.config.rollout_rate.get() as usize;
        (plan.next, plan.target) = (due.take(most).filter(is_planned).cloned().collect(), target);
        if !plan.next.is_empty() {
            self.queue.add(name);
        }
    }

    /// Makes no more writes until the next plan.
    pub fn pause(&self, name: &str) {
        self.plans.lock().get_mut(name).into_iter().for_each(|plan| plan.next.clear());
    }

    pub fn forget(&self, name: &str) {
        self.plans.lock().remove(name);
    }

    async fn work(self: Arc<Self>, name: String) -> Option<Duration> {
        let mut checked: Option<Arc<Target>> = None;
        while self.plans.lock().get(&name).is_some_and(|plan| !plan.next.is_empty()) {
            self.wait_for_slot().await;
            let (target, (version, action)) = self.plans.lock().get_mut(&name).and_then(Plan::take)?;
            let is_checked = checked.replace(target.clone()).is_some_and(|checked| Arc::ptr_eq(&checked, &target));
            let is_current = is_checked || self.is_current(&target.definition).await;
            let written = if is_current { self.update(&target, &version, action).await } else { Ok(None) };
            let mut plans = self.plans.lock();
            let plan = plans.get_mut(&name)?;
            plan.is_writing = false;
            match written {
                // The next survey makes a new plan.
                Ok(_) if !is_current => plan.next.clear(),
                Ok(revision) => plan.written = plan.written.max(revision.unwrap_or_default()),
                Err(error) => drop(plan.refused.insert(version.key, (Instant::now(), error.detail()))),
            }
            if is_current && plan.next.is_empty() {
                self.definitions.add_after(name.clone(), SETTLE);
            }
        }
        None
    }

    /// All rollouts share `--rollout-rate`, in turn.
    async fn wait_for_slot(&self) {
        let slot = {
            let mut next = self.next_slot.lock();
            let slot = Instant::now().max(*next);
            *next = slot + Duration::from_secs(1) / self.server.config.rollout_rate.get();
            slot
        };
        tokio::time::sleep_until(slot).await;
    }

    /// Asked after the releases were read, and each write is a compare-and-swap on what was read. So a replica whose
    /// definition is out of date can never undo the work of one that has the newer.
    async fn is_current(&self, definition: &Compiled) -> bool {
        let Ok(live) = self.server.definitions.api.metadata(definition.name()).await else { return false };
        let consent = &self.server.definitions.marks.consent;
        let live_consent = live.annotations.as_ref().and_then(|annotations| annotations.get(consent));
        inputs(&live) == inputs(&definition.metadata)
            && live_consent.map(String::as_str) == definition.annotation(consent)
    }

    /// Returns the new revision. A release that has changed is left to the next survey.
    async fn update(&self, target: &Target, version: &Version, action: Action) -> Result<Option<u64>, HostError> {
        let Target { kind, baseline, .. } = target;
        let Ok(body) = self.server.store.load(kind, version).await else { return Ok(None) };
        let Some(release) = kind.perform(action, body.release(), &baseline.adopted, Timestamp::now()) else {
            return Ok(None);
        };
        let Some(release) = self.server.store.replace(release).await? else { return Ok(None) };
        if matches!(action, Action::Forward | Action::InPlace) {
            self.server.metrics.rollout_updates.inc();
        }
        Ok(Some(release.revision()))
    }
}

impl Plan {
    fn new(target: Arc<Target>) -> Self {
        Self { target, next: VecDeque::new(), is_writing: false, written: 0, refused: HashMap::new() }
    }

    fn take(&mut self) -> Option<(Arc<Target>, (Version, Action))> {
        let write = self.next.pop_front()?;
        self.is_writing = true;
        Some((self.target.clone(), write))
    }
}
