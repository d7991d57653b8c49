//! Which version an object gets at a write.

use apps_machinery::ApiError;
use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{AtVersion, VersionId};
use crate::definition::Pins;
use crate::kind::Kind;
use crate::release::Release;
use crate::rollout::Policy;

/// What a rollout has for one wave.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// What a new object gets.
    pub version: VersionId,
    /// The versions that the wave has reached, and that no halt closes. The last is the wave's own.
    pub reached: Vec<VersionId>,
}

impl Policy {
    /// Whether a pin can hold an object at this version.
    pub fn can_hold(&self, version: &VersionId) -> bool {
        let is_allowed = |number| self.minimum_version.as_ref().is_none_or(|least| number >= *least);
        self.pins != Pins::None && version.semver().is_some_and(is_allowed)
    }

    /// What an object may be pinned to, its own version first. `way_back` is the one before an upgrade that never became
    /// ready. `known` are the newest, and then the others that are kept.
    pub fn pinnable(
        &self,
        running: Option<&VersionId>,
        way_back: Option<&VersionId>,
        offer: &Offer,
        known: &[VersionId],
    ) -> Vec<VersionId> {
        let own = running.unwrap_or(&offer.version);
        let is_reached = |version: &VersionId| {
            // A wave that has gone back has not reached what it went back from.
            let is_later = version.semver() > own.semver() && version.semver() <= offer.version.semver();
            running.is_some() && offer.reached.contains(version) && (is_later || Some(version) == known.first())
        };
        let is_allowed =
            |version: &VersionId| self.pins == Pins::Any || Some(version) == way_back || is_reached(version);
        // Another chart takes the operator's consent.
        let mut others =
            Vec::from_iter(known.iter().filter(|it| *it != own && it.is_same_chart(own) && is_allowed(it)));
        others.sort_by_key(|version| version.semver());
        [own].into_iter().chain(others).filter(|version| self.can_hold(version)).cloned().collect()
    }
}

impl Kind {
    /// The version that an object's pin names.
    pub fn pin<'a>(&self, metadata: &'a ObjectMeta) -> Option<&'a str> {
        metadata.annotations.as_ref()?.get(&self.layout.pin).map(String::as_str)
    }

    /// The version of a new object, or of one whose write sets this `pin`, which was not there before.
    pub fn version_for(
        &self,
        stored: Option<&Release>,
        pin: Option<&str>,
        offer: &Offer,
    ) -> Result<AtVersion<'_>, FieldError> {
        let newest = || AtVersion { newest: self, older: None };
        let offered = self.at(&offer.version).filter(|_| self.problem().is_none()).unwrap_or_else(newest);
        let Some(pin) = pin else { return Ok(stored.map_or(offered, |release| self.running(release))) };

        let running = stored.map(|release| self.layout.version(release));
        let way_back = stored.and_then(|release| self.layout.way_back(release));
        let known = [vec![self.versions.id.clone()], self.versions.older()].concat();
        let offer = Offer { version: offered.versions.id.clone(), ..offer.clone() };
        let pinnable = self.rollout.pinnable(running.as_ref(), way_back.as_ref(), &offer, &known);
        match (pinnable.iter().find(|version| version.number() == Some(pin)), stored) {
            (Some(version), Some(release)) if Some(version) == running.as_ref() => Ok(self.running(release)),
            (Some(version), _) => {
                self.at(version).ok_or_else(|| self.pin_error(format!("{} is no longer kept", quote(pin))))
            }
            (None, _) if pinnable.is_empty() => Err(self.pin_error(match self.rollout.pins {
                Pins::None => "the operator allows no pins for this kind",
                _ if running.unwrap_or(offer.version).number().is_none() => {
                    "the kind's chart has no versions to choose from"
                }
                _ => "its version is below the oldest that the operator allows, and its wave has no other yet",
            })),
            (None, _) => {
                let numbers = Vec::from_iter(pinnable.iter().map(VersionId::label));
                Err(FieldError::not_supported(self.pin_field(), &pin.into(), &numbers))
            }
        }
    }

    /// The pin that a write sets, if it names another version than the release runs.
    pub(crate) fn moving_pin<'a>(&self, release: &Release, old: &ObjectMeta, new: &'a ObjectMeta) -> Option<&'a str> {
        self.pin(new).filter(|pin| Some(*pin) != self.pin(old) && Some(*pin) != self.layout.version(release).number())
    }

    /// The version that a release runs after a write whose pin has passed [`Kind::version_for`].
    pub(crate) fn after_write(
        &self,
        release: &Release,
        old: &ObjectMeta,
        new: &ObjectMeta,
    ) -> Result<AtVersion<'_>, ApiError> {
        let Some(pin) = self.moving_pin(release, old, new) else { return Ok(self.running(release)) };
        let (running, mut known) =
            (self.layout.version(release), [self.versions.id.clone()].into_iter().chain(self.versions.older()));
        let version =
            known.find(|it| it.number() == Some(pin) && it.is_same_chart(&running)).and_then(|id| self.at(&id));
        let name = new.name.as_deref().unwrap_or_default();
        version.ok_or_else(|| {
            ApiError::invalid(&self.resource, name, vec![self.pin_error(format!("{} is not kept", quote(pin)))])
        })
    }

    /// A refusal of an object's pin.
    pub fn pin_error(&self, why: impl Into<String>) -> FieldError {
        FieldError::forbidden(self.pin_field(), why)
    }

    fn pin_field(&self) -> String {
        format!("metadata.annotations[{}]", self.layout.pin)
    }
}
