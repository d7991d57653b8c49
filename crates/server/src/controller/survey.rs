//! Gathering what a rollout's next step depends on, and putting that step in the terms of the cache and the status.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use apps_api::Kind;
use apps_api::definition::{NamedApplication, RolloutCounts, VersionUse};
use apps_api::rollout::{
    Action, Baseline, Has, Health, Member, Options, Outcome, Progress, Situation, Status, Step, step,
};
use apps_api::settings::ReleaseSettings;
use apps_api::versions::{Stays, VersionId};
use jiff::Timestamp;

use crate::Server;
use crate::catalog::Compiled;
use crate::storage::{ChartUse, Entry, Key, Version};

/// How many failing and how many held applications the status names.
const NAMED: usize = 5;
const MAX_MESSAGE: usize = 1024;

/// A definition with usable settings.
pub struct Rollout<'a> {
    pub definition: &'a Compiled,
    pub kind: &'a Kind,
    pub settings: &'a ReleaseSettings,
    pub baseline: &'a Baseline,
    pub has_chart: Option<bool>,
}

/// How far a rollout is, and what comes next.
#[derive(Default)]
pub struct Survey {
    /// The revision of the cache that it was made from.
    pub revision: u64,
    pub progress: Progress,
    pub status: Status,
    pub counts: RolloutCounts,
    /// The writes to make, in order.
    pub next: Vec<(Version, Action)>,
    /// The newest first.
    pub versions: Vec<(VersionId, VersionUse)>,
    pub failing: Vec<NamedApplication>,
    /// Those that the operator can do something about come first.
    pub held: Vec<NamedApplication>,
    /// How many are held for want of consent.
    pub unconsented: usize,
    /// The versions that an application runs or could go back to.
    pub in_use: Vec<VersionId>,
    /// Until the next upgrade's time is up.
    pub next_deadline: Option<Duration>,
    /// A release that the host would not update, and its reason.
    pub refused: Option<(Key, String)>,
    pub chart_use: ChartUses,
}

/// What Flux says of the chart on the releases that have the definition's settings.
#[derive(Clone, Default)]
pub struct ChartUses {
    pub fetched: bool,
    pub denied: bool,
    pub failed: Option<(Key, Box<str>)>,
}

#[derive(Default)]
pub struct Memory {
    /// The compilation of the kind and of its versions that `options` is about.
    kind: (u64, u64),
    /// For each release that lacks the newest settings, at a revision.
    options: HashMap<Key, (u64, Options)>,
}

impl Memory {
    pub async fn survey(&mut self, server: &Server, rollout: &Rollout<'_>) -> Survey {
        let Rollout { definition, kind, settings, baseline, has_chart } = *rollout;
        let (revision, objects) = server.store.cache.latest(&kind.resource.kind);
        let entries = Vec::from_iter(objects.values().filter(|it| kind.object_name(it.names().1).is_some()).cloned());
        drop(objects);
        self.judge_stale(server, rollout, &entries, revision).await;
        let mut members = Vec::with_capacity(entries.len());
        for entry in &entries {
            let (state, wave) = (&entry.summary.rollout, server.wave(kind, entry.names().0, &**entry).await);
            let options = self.options.get(&entry.key).map(|(_, options)| options);
            members.push(Member { key: &entry.key, wave, state, is_stale: state.is_stale(baseline), options });
        }
        let marks = &server.definitions.marks;
        let situation = Situation {
            policy: &kind.rollout,
            generation: definition.metadata.generation.unwrap_or_default(),
            consent_token: &settings.consent_token(),
            consent: definition.annotation(&marks.consent),
            tolerated: definition.annotation(&marks.tolerate_failures).and_then(|text| text.parse().ok()).unwrap_or(0),
            has_chart,
            now: Timestamp::now(),
        };
        let mut survey = Survey::of(step(&situation, &baseline.progress, &members), kind, &entries, revision);
        let current =
            entries.iter().zip(&members).filter(|(_, it)| !it.is_stale && matches!(it.state.settings, Has::Digest(_)));
        current.for_each(|(entry, _)| survey.chart_use.add(entry));
        survey
    }

    /// Only a release that has changed is read again.
    async fn judge_stale(&mut self, server: &Server, rollout: &Rollout<'_>, entries: &[Arc<Entry>], revision: u64) {
        let (Rollout { kind, baseline, .. }, mut known) = (rollout, std::mem::take(&mut self.options));
        let compilation = (kind.id, kind.versions.changes());
        if std::mem::replace(&mut self.kind, compilation) != compilation {
            known.clear();
        }
        for entry in entries.iter().filter(|entry| entry.summary.rollout.is_stale(baseline)) {
            let mut options = known.remove(&entry.key).filter(|(revision, _)| *revision == entry.revision);
            if options.is_none()
                && let Ok(body) = server.store.load(kind, &entry.version(revision)).await
            {
                options = Some((entry.revision, kind.options(&body.release(), &baseline.adopted)));
                tokio::task::yield_now().await;
            }
            self.options.extend(options.map(|options| (entry.key.clone(), options)));
        }
    }
}

impl Survey {
    fn of(step: Step, kind: &Kind, entries: &[Arc<Entry>], revision: u64) -> Self {
        let Step { progress, status, counts, actions, failing, mut held } = step;
        let named = |key: &str, reason: &str, message: &str| {
            let (namespace, release) = key.split_once('/').unwrap_or_default();
            let (name, message) =
                (kind.object_name(release).unwrap_or(release), message.chars().take(MAX_MESSAGE).collect());
            NamedApplication { namespace: namespace.into(), name: name.into(), reason: reason.into(), message }
        };
        held.sort_by_key(|(_, stays)| !matches!(stays, Some(Stays::Incompatible(_))));
        let why_held = |(index, stays): &(usize, Option<Stays>)| match stays {
            Some(stays) => named(&entries[*index].key, stays.reason(), &stays.to_string()),
            None => named(&entries[*index].key, "ConsentRequired", "the change needs the operator's consent"),
        };
        let watches = || entries.iter().filter_map(|entry| entry.summary.rollout.watch.as_deref());
        let (versions, now) = (count_versions(entries, &kind.versions.id), Timestamp::now());
        let ways_back = watches().filter(|watch| !watch.became_ready).filter_map(|watch| watch.from.as_ref());
        let offered = progress.waves.iter().map(|wave| &wave.has.version);
        let in_use = BTreeSet::from_iter(versions.iter().map(|(id, _)| id).chain(ways_back).chain(offered));
        let open = watches().filter(|watch| watch.outcome != Outcome::Ready);
        Self {
            revision,
            next: actions.into_iter().map(|(index, action)| (entries[index].version(revision), action)).collect(),
            failing: failing.iter().take(NAMED).map(|(key, cause)| named(key, "Failed", cause)).collect(),
            unconsented: held.iter().filter(|(_, stays)| stays.is_none()).count(),
            held: held.iter().take(NAMED).map(why_held).collect(),
            in_use: in_use.into_iter().cloned().collect(),
            next_deadline: open.filter_map(|watch| watch.deadline.duration_since(now).try_into().ok()).min(),
            versions,
            progress,
            status,
            counts,
            ..Self::default()
        }
    }
}

/// What we did not create counts as the newest, by which it is read.
fn count_versions(entries: &[Arc<Entry>], newest: &VersionId) -> Vec<(VersionId, VersionUse)> {
    let mut counts = BTreeMap::<&VersionId, (i64, i64)>::new();
    for state in entries.iter().map(|entry| &entry.summary.rollout) {
        let (applications, failing) =
            counts.entry(if state.version.as_str().is_empty() { newest } else { &state.version }).or_default();
        *applications += 1;
        *failing += i64::from(matches!(state.health, Health::Failing { .. }));
    }
    let used = |(id, (applications, failing)): (&VersionId, _)| {
        (id.clone(), VersionUse { version: id.label().into(), applications, failing })
    };
    let mut versions = Vec::from_iter(counts.into_iter().map(used));
    versions.sort_by_cached_key(|(id, _)| std::cmp::Reverse((id == newest, id.semver())));
    versions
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
