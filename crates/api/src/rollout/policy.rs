//! A definition's `rollout`, compiled.

use apps_machinery::selector::{LabelSelector, Labels};
use jiff::SignedDuration;
use serde_json::json;

use crate::definition::{Pins, RolloutSpec, Wave};

/// The order of a rollout, and the rules for pins.
#[derive(Debug, Default)]
pub struct Policy {
    /// What tenants may pin.
    pub pins: Pins,
    /// No pin holds below it.
    pub minimum_version: Option<semver::Version>,
    /// Those that the definition names. What they do not select is one more, the last.
    pub waves: Vec<WavePolicy>,
    /// Names who is in which wave.
    pub membership: String,
}

/// One wave.
#[derive(Debug, Default)]
pub struct WavePolicy {
    namespaces: LabelSelector,
    objects: LabelSelector,
    /// How long to wait after it.
    pub soak: SignedDuration,
    /// Whether to wait for approval after it.
    pub approve: bool,
}

impl Policy {
    /// Fails with the field at fault.
    pub fn compile(spec: &RolloutSpec) -> Result<Self, String> {
        let minimum = |text: &str| {
            crate::versions::parse(text)
                .ok_or_else(|| format!("spec.rollout.minimumVersion: {text:?} is not a version, such as 1.8.0"))
        };
        let wave =
            |(index, wave)| WavePolicy::compile(wave).map_err(|why| format!("spec.rollout.waves[{index}].{why}"));
        let selectors = Vec::from_iter(spec.waves.iter().map(|wave| [&wave.namespace_selector, &wave.selector]));
        Ok(Self {
            pins: spec.pins.unwrap_or_default(),
            minimum_version: spec.minimum_version.as_deref().map(minimum).transpose()?,
            waves: spec.waves.iter().enumerate().map(wave).collect::<Result<_, _>>()?,
            membership: if selectors.is_empty() {
                String::new()
            } else {
                crate::digest(json!(selectors).to_string().as_bytes())
            },
        })
    }

    /// Whether [`Policy::wave`] reads a namespace's labels.
    pub fn selects_namespaces(&self) -> bool {
        self.waves.iter().any(|wave| !wave.namespaces.is_empty())
    }

    /// The index of an object's wave.
    pub fn wave(&self, namespace: &(impl Labels + ?Sized), object: &(impl Labels + ?Sized)) -> usize {
        self.waves
            .iter()
            .position(|wave| wave.namespaces.matches(namespace) && wave.objects.matches(object))
            .unwrap_or(self.waves.len())
    }
}

impl WavePolicy {
    fn compile(wave: &Wave) -> Result<Self, String> {
        let selector = |field: &str, given: &Option<_>| {
            let selector = given.as_ref().map(LabelSelector::try_from).transpose();
            selector.map(Option::unwrap_or_default).map_err(|why| format!("{field}: {why}"))
        };
        let soak = |text: &str| {
            let soak = text
                .parse::<SignedDuration>()
                .ok()
                .filter(|soak| (0..24 * 366).contains(&soak.as_hours()) && !soak.is_negative());
            soak.ok_or_else(|| format!("soak: {text:?} is not a duration of up to a year in s, m or h, such as 10m"))
        };
        Ok(Self {
            namespaces: selector("namespaceSelector", &wave.namespace_selector)?,
            objects: selector("selector", &wave.selector)?,
            soak: wave.soak.as_deref().map(soak).transpose()?.unwrap_or_default(),
            approve: wave.approve,
        })
    }
}
