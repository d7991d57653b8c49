//! A rollout's next step, from nothing but its stored progress and the releases as they are. So a restart or a new leader
//! takes the same step.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::action::{Action, Effect, Options};
use super::policy::Policy;
use super::progress::Progress;
use super::state::{Has, Health, Outcome, RolloutState, Watch};
use crate::definition::RolloutCounts;
use crate::versions::Stays;

/// Flux has few workers, and a tenant's create should not wait behind a whole fleet.
const MAX_QUEUED: usize = 25;
/// The definition's annotation has room for no more.
const MAX_REMEMBERED: usize = 100;

/// What a step depends on, beside the releases.
pub struct Situation<'a> {
    /// The definition's waves.
    pub policy: &'a Policy,
    /// The definition's generation.
    pub generation: i64,
    /// The token that consents to its guarded settings.
    pub consent_token: &'a str,
    /// Its consent annotation.
    pub consent: Option<&'a str>,
    /// How many failures do not halt it.
    pub tolerated: usize,
    /// Whether the newest chart can be had, once that is known.
    pub has_chart: Option<bool>,
    /// The time.
    pub now: Timestamp,
}

/// One release.
pub struct Member<'a> {
    /// `<namespace>/<name>`.
    pub key: &'a str,
    /// Its wave's index.
    pub wave: usize,
    /// Where it stands.
    pub state: &'a RolloutState,
    /// Whether it lacks the newest settings.
    pub is_stale: bool,
    /// If so, and it could be read.
    pub options: Option<&'a Options>,
}

/// What a rollout is doing or waiting for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    /// All that may move has, and works.
    #[default]
    Complete,
    /// Releases are being updated, or have yet to become ready.
    Progressing,
    /// For the chart.
    AwaitsChart,
    /// After this wave, until this time.
    Soaking(usize, Timestamp),
    /// After this wave, for this token.
    AwaitsApproval(usize, String),
    /// For consent to a change of these fields.
    AwaitsConsent(BTreeSet<String>),
    /// Too many have failed.
    Halted,
    /// There is nothing left to move, and applications fail.
    Failing,
    /// There is nothing left to move but objects that the newest version does not accept.
    Incompatible,
}

/// What to do now.
#[derive(Debug, Default)]
pub struct Step {
    /// To be stored before anything is done.
    pub progress: Progress,
    /// What to say.
    pub status: Status,
    /// How many releases are where.
    pub counts: RolloutCounts,
    /// The writes to make, each on the member with this index.
    pub actions: Vec<(usize, Action)>,
    /// The keys of the releases that fail on what they were given, with the cause.
    pub failing: BTreeMap<String, String>,
    /// The members that stay where they are, and why. None for want of consent.
    pub held: Vec<(usize, Option<Stays>)>,
}

/// One wave's releases, by how far they are with the target.
#[derive(Clone, Default)]
struct Wave {
    /// They were ready before, and are ready on it.
    proven: usize,
    in_flight: usize,
    /// They are to be upgraded, in the order of this rank.
    waiting: Vec<(u8, usize, Action)>,
    /// Whether one waits for consent, or could not be read.
    is_blocked: bool,
}

/// The next step.
pub fn step(situation: &Situation, progress: &Progress, members: &[Member]) -> Step {
    let waves = vec![Wave::default(); progress.waves.len()];
    let step = Step { progress: progress.clone(), ..Step::default() };
    let mut survey = Survey {
        situation,
        members,
        step,
        waves,
        queued: 0,
        settings: Vec::new(),
        guarded: BTreeSet::new(),
        bad_settings: false,
    };
    survey.sort_changes();
    survey.judge_outcomes();
    survey.advance();
    survey.step
}

struct Survey<'a> {
    situation: &'a Situation<'a>,
    members: &'a [Member<'a>],
    step: Step,
    waves: Vec<Wave>,
    /// The changes that Flux has yet to finish.
    queued: usize,
    /// The changes that make Helm upgrade nothing.
    settings: Vec<(usize, Action)>,
    guarded: BTreeSet<String>,
    /// Whether one of those has failed.
    bad_settings: bool,
}

impl Survey<'_> {
    /// Sorts what each release lacks into upgrades, by wave, and other settings.
    fn sort_changes(&mut self) {
        let Situation { consent, consent_token, .. } = *self.situation;
        let is_approval = |wave| consent == Some(&self.step.progress.approval(wave, consent_token));
        let consents = consent == Some(consent_token) || (0..self.waves.len()).any(is_approval);
        let may = |effect: &Effect| consents || effect.guarded.is_empty();
        for (index, member) in self.members.iter().enumerate() {
            let Some(Options { forward, in_place, .. }) = member.options.filter(|_| member.is_stale) else {
                self.step.counts.updated += i64::from(!member.is_stale && member.state.settings != Has::Others);
                self.step.counts.pending += i64::from(member.is_stale);
                self.waves[member.wave].is_blocked |= member.is_stale;
                continue;
            };
            let change = match (forward, in_place) {
                (Ok(effect), _) => Some((effect, Action::Forward)),
                (Err(_), effect) => effect.as_ref().map(|effect| (effect, Action::InPlace)),
            };
            match change {
                Some((effect, _)) if !may(effect) => {
                    self.guarded.extend(effect.guarded.iter().cloned());
                    self.waves[member.wave].is_blocked = true;
                    self.step.held.push((index, None));
                }
                Some((effect, action)) if !effect.upgrades || member.state.is_deleted => {
                    self.settings.push((index, action))
                }
                Some((_, action)) => self.waves[member.wave].waiting.push((rank(member.state), index, action)),
                None => self.step.held.push((index, forward.clone().err())),
            }
            self.step.counts.pending += i64::from(change.is_some_and(|(effect, _)| may(effect)));
        }
        self.step.counts.held = self.step.held.len() as i64;
    }

    fn judge_outcomes(&mut self) {
        let (situation, progress) = (self.situation, &mut self.step.progress);
        let is_under_way = self.waves.iter().any(|wave| !wave.waiting.is_empty())
            || progress.waves.iter().any(|it| it.has != progress.target);
        let mut remembered = std::mem::take(&mut progress.failed);
        remembered.retain(|key, _| {
            progress.failed_at == Some(situation.generation)
                && (self.step.counts.pending > 0 || self.members.iter().any(|it| it.key == key))
        });
        let failing = &mut self.step.failing;
        for (index, Member { key, wave, state, is_stale, .. }) in self.members.iter().enumerate() {
            if let Health::Failing { cause, on_moved_source: true } = &state.health
                && state.watch.as_ref().is_none_or(|watch| watch.target.is_none() || watch.became_ready)
            {
                failing.insert((*key).to_owned(), cause.to_string());
            }
            let Some(watch) = &state.watch else { continue };
            let is_late = situation.now >= watch.deadline;
            self.queued += usize::from(watch.outcome == Outcome::Queued && !is_late);
            if watch.outcome == Outcome::Ready && watch.target.is_some() && !watch.became_ready {
                self.step.actions.push((index, Action::MarkReady));
            }
            let (wave, key) = (&mut self.waves[*wave], *key);
            let has_target = watch.target.as_deref() == Some(&progress.target.digest);
            if has_target
                && matches!(watch.outcome, Outcome::Starting | Outcome::Failed)
                && matches!(state.health, Health::Failing { .. })
            {
                failing.insert(key.to_owned(), watch.cause.to_string());
            }
            match (watch.target.as_deref(), watch.outcome) {
                (None, Outcome::Failed) if !is_stale => {
                    self.bad_settings = true;
                    failing.insert(key.to_owned(), cause(watch));
                }
                _ if !has_target => {}
                (_, outcome) if !watch.counts => wave.in_flight += usize::from(outcome == Outcome::Queued && !is_late),
                (_, Outcome::Ready) => {
                    wave.proven += 1;
                    remembered.remove(key);
                }
                // Long after the rollout, a relapse is worth telling and no reason to hold back the next edit.
                (_, outcome) if outcome == Outcome::Failed || is_late => match watch.became_ready && !is_under_way {
                    false if remembered.len() < MAX_REMEMBERED => {
                        remembered.entry(key.to_owned()).or_insert_with(|| cause(watch));
                    }
                    _ => drop(failing.insert(key.to_owned(), cause(watch))),
                },
                _ => {
                    wave.in_flight +=
                        usize::from(!remembered.contains_key(key) && (is_under_way || !watch.became_ready))
                }
            }
        }
        let blamed = if self.bad_settings || remembered.len() >= MAX_REMEMBERED { failing.len() } else { 0 };
        let is_halted = remembered.len() + blamed > situation.tolerated;
        failing.extend(remembered.clone());
        self.step.counts.failed = failing.len() as i64;
        self.step.status = if is_halted { Status::Halted } else { Status::Complete };
        progress.halted = is_halted || situation.has_chart == Some(false);
        (progress.failed_at, progress.failed) = ((!remembered.is_empty()).then_some(situation.generation), remembered);
    }

    fn advance(&mut self) {
        let is_halted = self.step.status == Status::Halted;
        let may_upgrade = !is_halted && self.situation.has_chart == Some(true);
        let (mut active, mut gate) = (None, None);
        for index in 0..self.waves.len() {
            let (wave, progress) = (&self.waves[index], &mut self.step.progress);
            if !progress.is_open(index) {
                continue;
            }
            if !wave.waiting.is_empty() || wave.in_flight > 0 {
                active.get_or_insert(index);
            } else if may_upgrade && !wave.is_blocked {
                if progress.waves[index].has != progress.target {
                    progress.waves[index].complete(&progress.target, (wave.proven > 0).then_some(self.situation.now));
                }
                // An approval consents as well, so it is not asked for before the consent.
                if index == progress.passed && active.is_none() && self.guarded.is_empty() {
                    gate = self.pass_gate(index);
                }
            }
        }

        let mut room = MAX_QUEUED.saturating_sub(self.queued);
        if let Some(active) = active {
            let upgrades = self.next_upgrades(active, &mut room);
            self.step.actions.extend(upgrades.into_iter().filter(|_| !is_halted));
        }
        // Settings do not wait for a version that does.
        let is_stopped = |wave: usize| is_halted || !self.step.progress.is_open(wave);
        for (_, index, _) in
            (0..self.waves.len()).filter(|wave| is_stopped(*wave)).flat_map(|wave| &self.waves[wave].waiting)
        {
            let in_place = self.members[*index].options.and_then(|options| options.in_place.as_ref());
            self.settings
                .extend(in_place.filter(|it| !it.upgrades && it.guarded.is_empty()).map(|_| (*index, Action::InPlace)));
        }
        for &(index, action) in &self.settings {
            let state = self.members[index].state;
            let takes_room = !state.is_deleted && state.health != Health::Untouched;
            if state.is_deleted || (!(is_halted && self.bad_settings) && (!takes_room || room > 0)) {
                room -= usize::from(takes_room);
                self.step.actions.push((index, action));
            }
        }
        self.give_notice(is_halted || self.situation.has_chart == Some(false));
        self.step.status = self.status(active.is_some(), gate);
    }

    /// Lets the next wave begin, or says what that waits for.
    fn pass_gate(&mut self, index: usize) -> Option<Status> {
        let (Situation { policy, consent, consent_token, now, .. }, progress) =
            (self.situation, &mut self.step.progress);
        let wave = policy.waves.get(index)?;
        let needs_gate =
            !self.members.is_empty() && progress.waves[index + 1..].iter().any(|later| later.has != progress.target);
        let soaked_at = progress.waves[index].soak_from.and_then(|from| from.checked_add(wave.soak).ok());
        let approval = progress.approval(index, consent_token);
        match soaked_at.filter(|until| now < until) {
            Some(until) if needs_gate => return Some(Status::Soaking(index, until)),
            None if needs_gate && wave.approve && *consent != Some(&approval) => {
                return Some(Status::AwaitsApproval(index, approval));
            }
            _ => progress.passed += 1,
        }
        None
    }

    /// One at first, and twice as many each time that all before are ready.
    fn next_upgrades(&mut self, active: usize, room: &mut usize) -> Vec<(usize, Action)> {
        let wave = &mut self.waves[active];
        let after_this_step = (wave.proven + 2).next_power_of_two() - 1;
        let mut left = after_this_step.saturating_sub(wave.proven + wave.in_flight).min(*room);
        wave.waiting.sort_unstable_by_key(|(rank, index, _)| (*rank, *index));
        let mut upgrades = Vec::new();
        for &(_, index, action) in &wave.waiting {
            let member = &self.members[index];
            let needs_chart = action == Action::Forward
                && member.options.is_some_and(|it| it.forward.as_ref().is_ok_and(|it| it.changes_source));
            let takes_room = member.state.health != Health::Untouched;
            if (!needs_chart || self.situation.has_chart == Some(true)) && (left > 0 || !takes_room) {
                (left, *room) = (left - usize::from(takes_room), *room - usize::from(takes_room));
                upgrades.push((index, action));
            }
        }
        upgrades
    }

    /// Only for those that are not about to move anyway.
    fn give_notice(&mut self, is_halted: bool) {
        let written = BTreeSet::from_iter(self.step.actions.iter().map(|(index, _)| *index));
        let held = BTreeSet::from_iter(self.step.held.iter().map(|(index, _)| *index));
        for (index, member) in self.members.iter().enumerate().filter(|(index, _)| !written.contains(index)) {
            let is_waiting_long = is_halted || !self.step.progress.is_open(member.wave) || held.contains(&index);
            let is_due = match member.options.filter(|_| member.is_stale) {
                Some(options) => is_waiting_long && options.notice != member.state.notice,
                None => !member.is_stale && member.state.notice.is_some(),
            };
            self.step.actions.extend(is_due.then_some((index, Action::Notice)));
        }
    }

    fn status(&mut self, is_active: bool, gate: Option<Status>) -> Status {
        let Step { counts, failing, held, status, .. } = &self.step;
        let is_waiting = self.waves.iter().any(|wave| !wave.waiting.is_empty());
        match gate {
            _ if *status == Status::Halted => Status::Halted,
            _ if !self.guarded.is_empty() => Status::AwaitsConsent(std::mem::take(&mut self.guarded)),
            _ if is_waiting && self.situation.has_chart != Some(true) => Status::AwaitsChart,
            Some(gate) if is_waiting && !is_active => gate,
            _ if is_active || counts.pending > 0 => Status::Progressing,
            _ if !failing.is_empty() => Status::Failing,
            _ if held.iter().any(|(_, stays)| matches!(stays, Some(Stays::Incompatible(_)))) => Status::Incompatible,
            _ => Status::Complete,
        }
    }
}

/// First those that an earlier upgrade broke, so that no second one breaks and a fix comes soonest. Then those that can
/// prove something.
fn rank(state: &RolloutState) -> u8 {
    match (&state.watch, &state.health) {
        (Some(watch), _)
            if watch.target.is_some() && watch.counts && !watch.became_ready && watch.outcome != Outcome::Ready =>
        {
            0
        }
        (_, Health::Ready) => 1,
        _ => 2,
    }
}

fn cause(watch: &Watch) -> String {
    match watch.outcome {
        Outcome::Failed => watch.cause.to_string(),
        _ => format!("not ready within the upgrade's timeout: {}", watch.cause),
    }
}
