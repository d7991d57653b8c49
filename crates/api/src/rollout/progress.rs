//! What a rollout has to remember over a restart, and what every replica needs to know of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use crate::versions::{Offer, VersionId};

/// How many of a wave's earlier versions stay open to pins.
const EARLIER: usize = 8;

/// Where a rollout is going.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The chart.
    pub version: VersionId,
    /// Names all the settings whose change makes Helm upgrade.
    pub digest: String,
}

/// How far the rollout to a target is. It is part of the definition's baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Progress {
    /// Where it is going.
    pub target: Target,
    /// The [`Policy::membership`] that `waves` is for.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub membership: String,
    /// What each wave has, with the last one that the definition does not name.
    pub waves: Vec<WaveProgress>,
    /// How many waves have soaked and been approved.
    pub passed: usize,
    /// Whether nobody may get the target just now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub halted: bool,
    /// The releases that failed on the target, with the cause. One stays here until it is ready on it or the definition
    /// changes, so that neither a retry, a pin nor a delete sends the target on to the next.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub failed: BTreeMap<String, String>,
    /// The definition's generation when they did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<i64>,
}

/// The last target that one wave has completed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WaveProgress {
    /// That target.
    pub has: Target,
    /// When it did, unless it had nothing to show for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak_from: Option<Timestamp>,
    /// The versions that it had before, the latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<VersionId>,
}

impl WaveProgress {
    pub(super) fn complete(&mut self, target: &Target, soak_from: Option<Timestamp>) {
        let before = std::mem::replace(&mut self.has, target.clone()).version;
        self.earlier.retain(|version| *version != before);
        self.earlier.extend(Some(before).filter(|before| before.number().is_some() && *before != target.version));
        self.earlier.drain(..self.earlier.len().saturating_sub(EARLIER));
        self.soak_from = soak_from;
    }
}

impl Progress {
    /// This progress, now that the definition has this target and these waves.
    pub fn observe(mut self, target: &Target, policy: &Policy) -> Self {
        if self.target != *target {
            self = Self { target: target.clone(), membership: self.membership, waves: self.waves, ..Self::default() };
        }
        if self.membership != policy.membership || self.waves.len() != policy.waves.len() + 1 {
            // Nobody knows what the new waves have had, but the last wave's is safe for all.
            let last =
                self.waves.pop().unwrap_or_else(|| WaveProgress { has: target.clone(), ..WaveProgress::default() });
            (self.waves, self.passed) = (vec![last; policy.waves.len() + 1], 0);
            self.membership = policy.membership.clone();
        }
        self
    }

    /// Whether a wave's turn has come. One that never left the target need not wait, so going back passes no gate.
    pub fn is_open(&self, wave: usize) -> bool {
        wave <= self.passed || self.waves[wave].has == self.target
    }

    /// What a wave has for new objects and pins. One that an edit has just taken away is as the last.
    pub fn offer(&self, wave: usize) -> Offer {
        let wave = wave.min(self.waves.len() - 1);
        let WaveProgress { has, earlier, .. } = &self.waves[wave];
        let version = if self.is_open(wave) && !self.halted { &self.target.version } else { &has.version };
        let reached = earlier.iter().chain([&has.version, version]);
        Offer {
            version: version.clone(),
            reached: reached.filter(|it| !self.halted || **it != self.target.version).cloned().collect(),
        }
    }

    /// The value of the consent annotation that approves going on after a wave. `consent` is the token for the guarded
    /// settings, to which an approval consents as well.
    pub fn approval(&self, wave: usize, consent: &str) -> String {
        crate::digest(format!("{consent} {} {} {wave}", self.target.digest, self.membership).as_bytes())
    }
}
