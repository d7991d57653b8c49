//! Giving a definition's release settings to the releases that exist, a few at a time. It has a queue of its own, so
//! that a write that hangs delays no status.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use apps_api::Kind;
use apps_api::rollout::{Baseline, Outcome, RolloutState};
use apps_client::HostError;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::definition::TICK;
use super::queue::Queue;
use super::survey::Progress;
use crate::Server;
use crate::catalog::{CatalogEntry, Compiled, inputs};
use crate::storage::{Key, Version};

const AT_ONCE: usize = 64;
const RETRY_REFUSED: Duration = Duration::from_secs(30);

pub struct Rollouts {
    server: Arc<Server>,
    queue: Queue<String>,
    definitions: Queue<String>,
    /// By the definition's name. Each survey replaces the plan, so a halt takes hold before the next write.
    plans: Mutex<HashMap<String, Plan>>,
    /// When the next write of any rollout may begin.
    next_slot: Mutex<Instant>,
}

struct Plan {
    target: Arc<Target>,
    next: VecDeque<Version>,
    room: usize,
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

    /// Takes a survey as the plan, and adds to it what the host has refused.
    pub fn plan(&self, entry: &CatalogEntry, baseline: &Baseline, progress: &mut Progress) {
        let (name, mut plans) = (entry.definition.name().to_owned(), self.plans.lock());
        let earlier = plans.remove(&name);
        let Some(kind) = entry.kind.clone().filter(|_| progress.can_go_on()) else { return };
        let refused =
            earlier.filter(|plan| plan.target.kind.id == kind.id).map(|plan| plan.refused).unwrap_or_default();
        progress.refused = progress.next.iter().find_map(|it| Some((it.key.clone(), refused.get(&it.key)?.1.clone())));
        let is_due = |version: &&Version| refused.get(&version.key).is_none_or(|(at, _)| at.elapsed() > RETRY_REFUSED);
        let most = 2 * self.server.config.rollout_rate.get() as usize;
        let next = progress.next.iter().filter(is_due).take(most).cloned().collect();
        let target = Arc::new(Target { definition: entry.definition.clone(), kind, baseline: baseline.clone() });
        plans.insert(name.clone(), Plan { target, next, room: progress.room, refused });
        self.queue.add(name);
    }

    pub fn forget(&self, name: &str) {
        self.plans.lock().remove(name);
    }

    async fn work(self: Arc<Self>, name: String) -> Option<Duration> {
        let mut checked: Option<Arc<Target>> = None;
        while self.plans.lock().get(&name).is_some_and(|plan| plan.room > 0 && !plan.next.is_empty()) {
            self.wait_for_slot().await;
            let (target, version) = self.plans.lock().get_mut(&name).and_then(Plan::take)?;
            if !checked.replace(target.clone()).is_some_and(|checked| Arc::ptr_eq(&checked, &target))
                && !self.is_current(&target.definition).await
            {
                // The next survey makes a new plan.
                self.plans.lock().get_mut(&name)?.next.clear();
                break;
            }
            let updated = self.update(&target, &version).await;
            let mut plans = self.plans.lock();
            let plan = plans.get_mut(&name).filter(|plan| plan.target.kind.id == target.kind.id)?;
            // A survey that came meanwhile has it again.
            plan.next.retain(|next| next.key != version.key);
            match updated {
                Ok(is_upgrading) => plan.room = plan.room.saturating_sub(is_upgrading.into()),
                Err(error) => drop(plan.refused.insert(version.key, (Instant::now(), error.detail()))),
            }
            self.definitions.add_after(name.clone(), TICK);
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

    /// Returns whether Flux now has an upgrade to do. A release that has changed is left to the next survey.
    async fn update(&self, Target { kind, baseline, .. }: &Target, version: &Version) -> Result<bool, HostError> {
        let Ok(body) = self.server.store.load(kind, version).await else { return Ok(false) };
        let Ok(change) = kind.change(&body.release(), &baseline.adopted, Timestamp::now()) else { return Ok(false) };
        let Some(release) = self.server.store.replace(change.release).await? else { return Ok(false) };
        self.server.metrics.rollout_updates.inc();
        Ok(
            matches!(RolloutState::of(&release, &kind.layout), RolloutState::Applied { outcome, .. } if outcome != Outcome::Settled),
        )
    }
}

impl Plan {
    fn take(&mut self) -> Option<(Arc<Target>, Version)> {
        Some((self.target.clone(), (self.room > 0).then(|| self.next.pop_front())??))
    }
}
