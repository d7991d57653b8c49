//! Giving a definition's release settings to the releases that exist, a few at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use apps_api::definition::RolloutCounts;
use apps_api::rollout::{Baseline, Outcome, Standing};
use apps_api::settings::ReleaseSettings;
use jiff::{SignedDuration, Timestamp};

use crate::Server;
use crate::cache::{Entry, Key, Objects};
use crate::catalog::{Registered, Served, inputs};
use crate::host::HostError;

/// An upgrade takes minutes to fail. Without this limit the rate alone would let a bad change reach every release first.
const MAX_UPGRADING: usize = 25;
/// While Flux is at work on none of them, a release whose change it has not picked up in this time no longer counts.
const PICK_UP: SignedDuration = SignedDuration::from_secs(15);
const RETRY_REFUSED: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Memory {
    /// What was found when nothing was left to do. It holds while the definition and the releases stay the same.
    idle: Option<(Option<String>, Objects, Progress)>,
    /// The compilation of the kind that the two maps are about.
    kind: u64,
    /// The guarded fields that the change would touch, for a release at a revision.
    guarded: HashMap<Key, (u64, Vec<String>)>,
    refused: HashMap<Key, (Instant, String)>,
}

/// How far a rollout is, and what it waits for.
#[derive(Clone, Default)]
pub struct Progress {
    pub counts: RolloutCounts,
    /// The guarded fields that held releases would have changed.
    pub held_for: BTreeSet<String>,
    /// One of the failed releases, when there are more of them than the definition tolerates.
    pub halted_by: Option<Key>,
    /// A release that the host would not update, and its reason.
    pub refused: Option<(Key, String)>,
    upgrading: usize,
}

/// The annotation on a definition with the number of failed releases that do not halt its rollout.
pub fn tolerance_key(definitions_group: &str) -> String {
    format!("{definitions_group}/tolerate-failures")
}

/// Updates as many stale releases as the budget and the state of the updated ones allow.
pub async fn advance(
    server: &Server,
    definition: &Registered,
    kind: &Served,
    baseline: &Baseline,
    memory: &mut Memory,
    budget: &mut u32,
) -> Result<Progress, HostError> {
    let Ok(settings) = &kind.release else { return Ok(Progress::default()) };
    let (_, objects) = server.cache.latest(&kind.resource.kind);
    let version = &definition.metadata.resource_version;
    if let Some((_, _, progress)) = memory.idle.as_ref().filter(|idle| idle.0 == *version && idle.1.ptr_eq(&objects)) {
        return Ok(progress.clone());
    }
    if memory.kind != kind.id {
        *memory = Memory { kind: kind.id, ..Memory::default() };
    }
    let rollout = Rollout { server, definition, kind, settings, baseline };
    let (mut progress, pending) = rollout.survey(&objects, memory);
    memory.idle = pending.is_empty().then(|| (version.clone(), objects.clone(), progress.clone()));
    if progress.halted_by.is_none() && !pending.is_empty() {
        rollout.update(&pending, &mut progress, memory, budget).await?;
    }
    let refusal = |entry: &Arc<Entry>| Some((entry.key.clone(), memory.refused.get(&entry.key)?.1.clone()));
    progress.refused = pending.iter().find_map(refusal);
    Ok(progress)
}

struct Rollout<'a> {
    server: &'a Server,
    definition: &'a Registered,
    kind: &'a Served,
    settings: &'a ReleaseSettings,
    baseline: &'a Baseline,
}

impl Rollout<'_> {
    /// Counts the releases, and returns those that may be updated.
    fn survey(&self, objects: &Objects, memory: &mut Memory) -> (Progress, Vec<Arc<Entry>>) {
        let group = &self.server.config.settings.definitions_group;
        let consent = self.definition.annotation(&ReleaseSettings::consent_key(group));
        let consents = consent.is_some_and(|token| token == self.settings.consent_token());
        let (mut progress, mut pending, mut failed) = (Progress::default(), Vec::new(), None);
        let (mut known, now) = (std::mem::take(&mut memory.guarded), Timestamp::now());

        let (mut at_work, mut overdue) = (0, 0);
        for entry in objects.values().filter(|entry| self.kind.object_name(entry.names().1).is_some()) {
            if entry.standing.is_stale(self.baseline) {
                let guarded = known.remove(&entry.key).filter(|(revision, _)| *revision == entry.revision);
                let guarded = guarded.map_or_else(|| self.change(entry).guarded, |(_, fields)| fields);
                if consents || guarded.is_empty() {
                    pending.push(entry.clone());
                } else {
                    progress.counts.held += 1;
                    progress.held_for.extend(guarded.iter().cloned());
                }
                memory.guarded.insert(entry.key.clone(), (entry.revision, guarded));
                continue;
            }
            progress.counts.updated += i64::from(entry.standing != Standing::LeftAlone);
            let Standing::Stamped { outcome, .. } = entry.standing else { continue };
            match outcome {
                Outcome::Failed => {
                    progress.counts.failed += 1;
                    failed.get_or_insert(&entry.key);
                }
                Outcome::Queued(at) if now.duration_since(at) >= PICK_UP => overdue += 1,
                Outcome::Queued(_) => progress.upgrading += 1,
                Outcome::Upgrading => at_work += 1,
                Outcome::Settled => {}
            }
        }
        // Upgrades that hang take up Flux's workers, and then the queue behind them is the sign of trouble.
        progress.upgrading += if at_work > 0 { at_work + overdue } else { 0 };
        progress.counts.pending = pending.len() as i64;
        let tolerated = self.definition.annotation(&tolerance_key(group)).and_then(|text| text.parse().ok());
        progress.halted_by = failed.filter(|_| progress.counts.failed > tolerated.unwrap_or(0)).cloned();
        (progress, pending)
    }

    async fn update(
        &self,
        pending: &[Arc<Entry>],
        progress: &mut Progress,
        memory: &mut Memory,
        budget: &mut u32,
    ) -> Result<(), HostError> {
        let due =
            |entry: &&Arc<Entry>| memory.refused.get(&entry.key).is_none_or(|(at, _)| at.elapsed() > RETRY_REFUSED);
        let batch: Vec<_> = pending.iter().filter(due).take(*budget as usize).collect();
        if batch.is_empty() || progress.upgrading >= MAX_UPGRADING || !self.is_current().await? {
            return Ok(());
        }
        for entry in batch {
            let change = self.change(entry);
            *budget -= 1;
            match self.server.host.replace(change.release, false).await {
                Ok(release) => {
                    self.server.metrics.rollout_updates.inc();
                    let standing = Standing::of(&release, &self.kind.layout);
                    progress.upgrading += usize::from(
                        matches!(standing, Standing::Stamped { outcome, .. } if outcome != Outcome::Settled),
                    );
                }
                // Another replica was first, or the release changed. The next survey knows which.
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                Err(error @ HostError::Refused(_)) => {
                    drop(memory.refused.insert(entry.key.clone(), (Instant::now(), error.detail())))
                }
                Err(error) => return Err(error),
            }
            if progress.upgrading >= MAX_UPGRADING {
                break;
            }
        }
        Ok(())
    }

    /// Asked after the releases were read, and each write is a compare-and-swap on what was read. So a replica whose
    /// definition is out of date can never undo the work of one that has the newer.
    async fn is_current(&self) -> Result<bool, HostError> {
        let live = self.server.definitions.store.metadata(self.definition.name()).await?;
        let consent = ReleaseSettings::consent_key(&self.server.config.settings.definitions_group);
        let live_consent = live.annotations.as_ref().and_then(|annotations| annotations.get(&consent));
        Ok(inputs(&live) == inputs(&self.definition.metadata)
            && live_consent.map(String::as_str) == self.definition.annotation(&consent))
    }

    fn change(&self, entry: &Entry) -> apps_api::rollout::Change {
        self.settings.change(&entry.release(), &self.baseline.adopted, &self.kind.layout, Timestamp::now())
    }
}
