//! The rollout's state machine among random failures, retries, edits, pins, pauses and restarts.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::collections::BTreeSet;

use apps_api::rollout::{Action, Baseline, Member, RolloutState, Situation, Status, step};
use apps_api::versions::StoredVersion;
use apps_api::{Application, ApplicationDefinition, Kind, Release, Settings};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

const OBJECTS: usize = 8;
/// The first so many are the first wave, which waits for approval.
const CANARIES: usize = 3;
const PIN: &str = "apps.example.io/chart-version";

/// Every third version fails for everybody.
fn is_bad(version: u32) -> bool {
    version.is_multiple_of(3)
}

/// Each version has its own name for the one value.
fn definition(version: u32) -> ApplicationDefinition {
    let chart = json!({"repository": "oci://charts.example", "name": "db", "version": format!("{version}.0.0")});
    let spec = json!({
        "application": {"kind": "Db", "plural": "dbs"},
        "release": {"prefix": "db-", "chart": chart, "mergeSpec": false, "values": {format!("size{version}"): "${spec.size}"}},
        "rollout": {"waves": [{"selector": {"matchLabels": {"canary": "true"}}, "approve": true}]},
    });
    ApplicationDefinition::new("db", serde_json::from_value(spec).unwrap())
}

fn compile(version: u32) -> Kind {
    let kind =
        Kind::compile(&definition(version), &Settings { helmrelease_wait: true, ..Settings::default() }).unwrap();
    assert_eq!(kind.problem(), None);
    kind
}

struct World {
    kind: Kind,
    version: u32,
    generation: i64,
    kept: Vec<StoredVersion>,
    /// As stored, which is all that a restart leaves.
    baseline: Option<String>,
    consent: Option<String>,
    status: Status,
    releases: Vec<Release>,
    sizes: Vec<u64>,
    /// The model's own account: what the second wave may get, and who went from working to the present target.
    approved: BTreeSet<u32>,
    risked: BTreeSet<usize>,
    /// Whether a step has seen one of those fail.
    is_halted: bool,
}

impl World {
    fn new() -> Self {
        let kind = compile(1);
        let create = |index: usize| {
            let metadata = json!({"name": format!("n{index}"), "namespace": "team", "labels": {"canary": (index < CANARIES).to_string()}});
            let object = json!({"apiVersion": "", "kind": "Db", "metadata": metadata, "spec": {"size": 0}});
            let mut release = kind.create(&serde_json::from_value(object).unwrap()).unwrap();
            release.metadata.generation = Some(1);
            release
        };
        let mut world = Self {
            releases: (0..OBJECTS).map(create).collect(),
            kept: vec![StoredVersion::of(&definition(1))],
            kind,
            version: 1,
            generation: 1,
            baseline: None,
            consent: None,
            status: Status::Complete,
            sizes: vec![0; OBJECTS],
            approved: [1].into(),
            risked: BTreeSet::new(),
            is_halted: false,
        };
        (0..OBJECTS).for_each(|index| world.flux(index, false));
        world.step(usize::MAX);
        world
    }

    fn runs(&self, index: usize) -> u32 {
        self.kind.layout.version(&self.releases[index]).semver().unwrap().major.try_into().unwrap()
    }

    fn object(&self, index: usize) -> Value {
        json!(self.kind.read(&self.releases[index]))
    }

    fn has_failed(&self, index: usize) -> bool {
        self.releases[index].condition("Released").is_some_and(|it| it.status == "False")
    }

    fn store(&mut self, index: usize, mut release: Release) {
        let is_changed = json!(release.spec) != json!(self.releases[index].spec);
        release.metadata.generation = release.metadata.generation.map(|it| it + i64::from(is_changed));
        self.releases[index] = release;
        let expected = json!({format!("size{}", self.runs(index)): self.sizes[index]});
        assert_eq!(
            self.releases[index].spec.get("values"),
            Some(expected),
            "the values are the chart's, with the last edit"
        );
    }

    /// What helm-controller reports when it has finished, or while it tries a failed upgrade again.
    fn flux(&mut self, index: usize, retries: bool) {
        let (generation, works) = (self.releases[index].metadata.generation, !is_bad(self.runs(index)));
        let condition = |type_, status| {
            let reason = if works { "UpgradeSucceeded" } else { "UpgradeFailed" };
            json!({"type": type_, "status": status, "reason": reason, "message": "", "observedGeneration": generation, "lastTransitionTime": Timestamp::UNIX_EPOCH})
        };
        let released = if works { "True" } else { "False" };
        let conditions =
            [condition("Ready", if retries && !works { "Unknown" } else { released }), condition("Released", released)];
        if !self.releases[index].is_suspended() {
            self.releases[index].status =
                serde_json::from_value(json!({"observedGeneration": generation, "conditions": conditions})).unwrap();
        }
    }

    fn edit(&mut self, index: usize, patch: &Value) {
        let (mut object, mut release) = (self.object(index), self.releases[index].clone());
        json_patch::merge(&mut object, patch);
        let (old, new): (_, Application) = (self.kind.read(&release), serde_json::from_value(object).unwrap());
        self.sizes[index] = new.spec.as_ref().unwrap()["size"].as_u64().unwrap();
        self.kind.update(&mut release, &old, &new).unwrap();
        self.store(index, release);
    }

    fn annotate(&mut self, index: usize, key: &str, value: Option<String>) {
        self.edit(index, &json!({"metadata": {"annotations": {key: value}}}));
    }

    fn apply(&mut self, version: u32) {
        if version != self.version {
            self.kept.push(StoredVersion::of(&definition(version)));
            (self.kind, self.version, self.generation) = (compile(version), version, self.generation + 1);
            (self.consent, self.status, self.is_halted) = (None, Status::Progressing, false);
            self.kind.versions.keep(&self.kept);
            self.risked.clear();
        }
    }

    fn approve(&mut self) {
        if let Status::AwaitsApproval(_, token) = &self.status {
            self.consent = Some(token.clone());
            self.approved.insert(self.version);
        }
    }

    /// A leader takes a step, and dies after so many of its writes.
    fn step(&mut self, writes: usize) {
        let (kind, now) = (&self.kind, Timestamp::UNIX_EPOCH);
        let settings = kind.release.as_ref().unwrap();
        let baseline = Baseline::observe(self.baseline.as_deref(), settings, &kind.rollout, now);
        let judge = |release| (RolloutState::of(release, &kind.layout), kind.options(release, &baseline.adopted));
        let judged = Vec::from_iter(self.releases.iter().map(judge));
        let members = Vec::from_iter(judged.iter().enumerate().map(|(index, (state, options))| Member {
            key: &self.releases[index].metadata.name,
            wave: usize::from(index >= CANARIES),
            state,
            is_stale: state.is_stale(&baseline),
            options: Some(options),
        }));
        let situation = Situation {
            policy: &kind.rollout,
            generation: self.generation,
            consent_token: &settings.consent_token(),
            consent: self.consent.as_deref(),
            tolerated: 0,
            has_chart: Some(true),
            now,
        };
        let next = step(&situation, &baseline.progress, &members);
        let is_recorded = next.progress == baseline.progress;
        self.baseline = Some(json!(Baseline { progress: next.progress, ..baseline.clone() }).to_string());
        self.is_halted |= self.risked.iter().any(|index| is_bad(self.version) && self.has_failed(*index));
        assert!(!self.is_halted || next.status == Status::Halted, "{:?} after a failure", next.status);
        assert!(is_bad(self.version) || next.status != Status::Halted, "a good version is halted");
        self.status = next.status;
        for (index, action) in next.actions.into_iter().take(if is_recorded { writes } else { 0 }) {
            self.perform(index, action, &baseline);
        }
    }

    fn perform(&mut self, index: usize, action: Action, baseline: &Baseline) {
        let (before, object, stored) = (self.runs(index), self.object(index), self.releases[index].clone());
        let (was_ready, was_paused) = (self.kind.layout.is_ready(&stored), stored.is_suspended());
        let release = self.kind.perform(action, stored, &baseline.adopted, Timestamp::UNIX_EPOCH).unwrap();
        self.store(index, release);
        if self.runs(index) == before {
            return;
        }
        assert!(!self.is_halted, "n{index} moved past a halt");
        assert!(
            !was_paused && object["metadata"]["annotations"][PIN] != format!("{before}.0.0"),
            "n{index} moved against its tenant"
        );
        assert!(index < CANARIES || self.approved.contains(&self.version), "n{index} moved without approval");
        self.risked.extend(was_ready.then_some(index));
        assert!(!is_bad(self.version) || self.risked.len() <= 1, "a bad version broke {:?}", self.risked);
    }
}

fn run(seed: u64) -> (bool, bool) {
    let (mut random, mut world) = (Rng::with_seed(seed), World::new());
    let (mut was_halted, mut was_approved) = (false, false);
    for _ in 0..150 {
        let index = random.usize(..OBJECTS);
        match random.u8(..100) {
            0..3 => world.apply(random.u32(1..=6)),
            3..8 => world.edit(index, &json!({"spec": {"size": random.u8(..)}})),
            8..11 => world.annotate(index, PIN, Some(format!("{}.0.0", world.runs(index)))),
            11..15 => world.annotate(index, PIN, None),
            15..19 => world.annotate(index, "apps.example.io/suspend", (random.u8(..3) == 0).then(|| "true".into())),
            19..25 => world.approve(),
            25..55 => world.flux(index, random.bool()),
            55..70 => (0..OBJECTS).for_each(|index| world.flux(index, random.bool())),
            _ => world.step(random.usize(..6)),
        }
        (was_halted, was_approved) = (was_halted || world.is_halted, was_approved || world.approved.len() > 1);
    }

    // Whatever has happened, a good version gets to everybody.
    world.apply(7);
    for index in 0..OBJECTS {
        [PIN, "apps.example.io/suspend"].into_iter().for_each(|key| world.annotate(index, key, None));
    }
    for _ in 0..20 {
        world.step(usize::MAX);
        world.approve();
        (0..OBJECTS).for_each(|index| world.flux(index, false));
    }
    assert_eq!(
        (Vec::from_iter((0..OBJECTS).map(|index| world.runs(index))), world.status),
        (vec![7; OBJECTS], Status::Complete)
    );
    (was_halted, was_approved)
}

#[test]
fn nothing_moves_past_a_halt_a_pin_a_pause_or_an_approval() {
    let outcomes = Vec::from_iter((0..60).map(|seed| {
        println!("seed {seed}");
        run(seed)
    }));
    assert!(outcomes.iter().filter(|(halted, _)| *halted).count() >= 10, "too few runs were halted");
    assert!(outcomes.iter().filter(|(_, approved)| *approved).count() >= 10, "too few runs were approved");
}
