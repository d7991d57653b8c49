//! What a rollout could do to one release, and doing it.

use jiff::Timestamp;

use super::change::Change;
use crate::kind::Kind;
use crate::release::Release;
use crate::settings::Declared;
use crate::versions::Stays;

/// One write to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Gives it the newest version, values and settings.
    Forward,
    /// Gives it the newest settings on the version that it runs.
    InPlace,
    /// Records that it became ready after its upgrade.
    MarkReady,
    /// Moves its resourceVersion, so that watchers learn of its `UpToDate` condition.
    Notice,
}

/// What a change would mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effect {
    /// Whether Helm upgrades.
    pub upgrades: bool,
    /// Whether the release refers to another source afterwards.
    pub changes_source: bool,
    /// The changed fields that need the operator's consent.
    pub guarded: Vec<String>,
}

/// What could be done to a release that lacks the newest settings. It holds until either changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// By [`Action::Forward`].
    pub forward: Result<Effect, Stays>,
    /// By [`Action::InPlace`].
    pub in_place: Option<Effect>,
    /// Names its `UpToDate` condition, if that is false.
    pub notice: Option<Box<str>>,
}

impl Kind {
    /// What could be done to a release.
    pub fn options(&self, release: &Release, adopted: &Declared) -> Options {
        let effect = |Change { upgrades, changes_source, guarded, .. }| Effect { upgrades, changes_source, guarded };
        let forward = self.forward(release, adopted, Timestamp::UNIX_EPOCH).map(effect);
        let notice = self.notice(release, || forward.as_ref().err().cloned()).map(Into::into);
        Options { forward, in_place: self.in_place(release, adopted, Timestamp::UNIX_EPOCH).map(effect), notice }
    }

    /// The release after an action, unless there is nothing to write.
    pub fn perform(&self, action: Action, mut release: Release, adopted: &Declared, now: Timestamp) -> Option<Release> {
        match action {
            Action::Forward => release = self.forward(&release, adopted, now).ok()?.release,
            Action::InPlace => release = self.in_place(&release, adopted, now)?.release,
            Action::MarkReady => return self.layout.mark_ready(&mut release).then_some(release),
            Action::Notice => {}
        }
        match self.notice(&release, || self.forward(&release, adopted, now).err()) {
            Some(notice) => release.metadata.annotations.insert(self.layout.notice.clone(), notice),
            None => release.metadata.annotations.remove(&self.layout.notice),
        };
        Some(release)
    }

    fn notice(&self, release: &Release, stays: impl FnOnce() -> Option<Stays>) -> Option<String> {
        let lack = self.lack(release)?;
        Some(crate::digest(format!("{lack} {}", stays().map(|stays| stays.to_string()).unwrap_or_default()).as_bytes()))
    }
}
