//! How far a definition's release settings have reached its releases, and which may get them next.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use apps_api::Kind;
use apps_api::definition::RolloutCounts;
use apps_api::rollout::{Baseline, Outcome, RolloutState};
use apps_api::settings::ReleaseSettings;
use jiff::{SignedDuration, Timestamp};

use crate::catalog::{Compiled, Marks};
use crate::storage::{ChartUse, Entry, Key, Objects, Store, Version};

/// An upgrade takes minutes to fail. Without this limit the rate alone would let a bad change reach every release first.
const MAX_UPGRADING: usize = 25;
/// While Flux is at work on none of them, a release whose change it has not picked up in this time no longer counts.
const PICK_UP: SignedDuration = SignedDuration::from_secs(15);

/// A definition with usable settings.
pub struct Rollout<'a> {
    pub definition: &'a Compiled,
    pub kind: &'a Kind,
    pub settings: &'a ReleaseSettings,
    pub baseline: &'a Baseline,
    pub marks: &'a Marks,
    pub chart_is_ready: bool,
}

/// How far a rollout is, and what it waits for.
#[derive(Clone, Default)]
pub struct Progress {
    pub counts: RolloutCounts,
    /// The guarded fields that held releases would have changed.
    pub held_for: BTreeSet<String>,
    /// How many of the held releases have an object that cannot take the values, and the first of them with its reason.
    pub incompatible: Option<(i64, Key, String)>,
    /// One of the failed releases, when there are more of them than the definition tolerates.
    pub halted_by: Option<Key>,
    /// A release that the host would not update, and its reason.
    pub refused: Option<(Key, String)>,
    /// The releases that may be updated now, in order.
    pub next: Vec<Version>,
    /// How many more upgrades Flux may have under way.
    pub room: usize,
    pub chart_use: ChartUses,
}

/// What Flux says of the chart on the releases that have the definition's settings.
#[derive(Clone, Default)]
pub struct ChartUses {
    pub fetched: bool,
    pub denied: bool,
    pub failed: Option<(Key, Box<str>)>,
}

/// The guarded fields that the change would touch, or why it cannot be made, for a release at a revision.
type Guarded = HashMap<Key, (u64, Result<Vec<String>, String>)>;

#[derive(Default)]
pub struct Memory {
    /// The compilation of the kind that `guarded` is about.
    kind: u64,
    guarded: Guarded,
}

impl Progress {
    pub fn can_go_on(&self) -> bool {
        !self.next.is_empty()
    }
}

impl Memory {
    pub async fn survey(&mut self, store: &Store, rollout: &Rollout<'_>) -> Progress {
        let Rollout { kind, baseline, .. } = rollout;
        let (revision, objects) = store.cache.latest(&kind.resource.kind);
        let mut known = std::mem::take(&mut self.guarded);
        if std::mem::replace(&mut self.kind, kind.id) != kind.id {
            known.clear();
        }
        let stale =
            Vec::from_iter(rollout.objects(&objects).filter(|it| it.summary.rollout.is_stale(baseline)).cloned());
        for entry in stale {
            let mut guarded = known.remove(&entry.key).filter(|(revision, _)| *revision == entry.revision);
            if guarded.is_none()
                && let Ok(body) = store.load(kind, &entry.version(revision)).await
            {
                let change = kind.change(&body.release(), &baseline.adopted, Timestamp::now());
                guarded = Some((entry.revision, change.map(|change| change.guarded).map_err(|held| held.to_string())));
            }
            self.guarded.extend(guarded.map(|guarded| (entry.key.clone(), guarded)));
        }
        rollout.progress(revision, &objects, &self.guarded, Timestamp::now())
    }
}

impl Rollout<'_> {
    fn objects<'a>(&self, objects: &'a Objects) -> impl Iterator<Item = &'a Arc<Entry>> {
        objects.values().filter(|entry| self.kind.object_name(entry.names().1).is_some())
    }

    fn progress(&self, revision: u64, objects: &Objects, guarded: &Guarded, now: Timestamp) -> Progress {
        let consents = self.definition.annotation(&self.marks.consent) == Some(&self.settings.consent_token());
        let (mut progress, mut pending, mut failed) = (Progress::default(), Vec::new(), None);
        let (mut queued, mut overdue, mut at_work) = (0, 0, 0);
        for entry in self.objects(objects) {
            let state = &entry.summary.rollout;
            if state.is_stale(self.baseline) {
                match guarded.get(&entry.key).map(|(_, fields)| fields) {
                    Some(Err(why)) => {
                        progress.counts.held += 1;
                        progress.incompatible.get_or_insert_with(|| (0, entry.key.clone(), why.clone())).0 += 1;
                    }
                    Some(Ok(fields)) if !consents && !fields.is_empty() => {
                        progress.counts.held += 1;
                        progress.held_for.extend(fields.iter().cloned());
                    }
                    known => {
                        progress.counts.pending += 1;
                        pending.extend(known.map(|_| entry));
                    }
                }
                continue;
            }
            progress.counts.updated += i64::from(*state != RolloutState::LeftAlone);
            let RolloutState::Applied { outcome, .. } = state else { continue };
            progress.chart_use.add(entry);
            match outcome {
                Outcome::Failed => {
                    progress.counts.failed += 1;
                    failed.get_or_insert(&entry.key);
                }
                Outcome::Queued(at) if now.duration_since(*at) >= PICK_UP => overdue += 1,
                Outcome::Queued(_) => queued += 1,
                Outcome::Upgrading => at_work += 1,
                Outcome::Settled => {}
            }
        }
        // Upgrades that hang take up Flux's workers, and then the queue behind them is the sign of trouble.
        progress.room = MAX_UPGRADING.saturating_sub(queued + if at_work > 0 { at_work + overdue } else { 0 });
        let tolerated = self.definition.annotation(&self.marks.tolerate_failures).and_then(|text| text.parse().ok());
        progress.halted_by = failed.filter(|_| progress.counts.failed > tolerated.unwrap_or(0)).cloned();

        // No release is pointed at a chart that cannot be had. One that is being deleted needs no chart, and cannot be
        // harmed by an upgrade, but may need the new settings to go.
        let awaited =
            self.settings.chart_source().filter(|_| self.settings.declared.chart.is_some() && !self.chart_is_ready);
        let has_chart =
            |entry: &Entry| awaited.as_ref().is_none_or(|it| entry.summary.helm_chart.as_deref() == Some(&it.name));
        pending.retain(|entry| entry.summary.is_deleted || (progress.halted_by.is_none() && has_chart(entry)));
        pending.sort_by_key(|entry| !entry.summary.is_deleted);
        progress.next = pending.into_iter().map(|entry| entry.version(revision)).collect();
        progress
    }
}

impl ChartUses {
    fn add(&mut self, entry: &Entry) {
        match &entry.summary.chart {
            ChartUse::Untried => {}
            ChartUse::Fetched => self.fetched = true,
            ChartUse::Denied => self.denied = true,
            ChartUse::Failed(message) => drop(self.failed.get_or_insert_with(|| (entry.key.clone(), message.clone()))),
        }
    }
}
