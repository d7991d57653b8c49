//! The server's own policies on what tenants set: `scheduling-syntax`, `scheduling-syntax-by-name` and
//! `templated-values`.

mod affinity;
mod place;
mod scheduling;
mod selectors;
pub(crate) mod templates;
mod tolerations;

use std::collections::BTreeMap;

use apps_machinery::field::FieldError;
use apps_machinery::status::MAX_CAUSES;
use apps_machinery::text::quote;
use apps_schema::{Next, Schema, Visit};
use serde_json::Value;

use crate::definition::Level;

const SCHEDULING: &str = "scheduling-syntax";
const SCHEDULING_BY_NAME: &str = "scheduling-syntax-by-name";
const TEMPLATES: &str = "templated-values";
const NAMES: [&str; 3] = [SCHEDULING, SCHEDULING_BY_NAME, TEMPLATES];

/// How strict the server is where a definition does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Posture {
    /// A finding in a field that is only recognized by its name is a warning.
    #[default]
    Default,
    /// Every finding is an error.
    Strict,
}

/// The level of each policy for one kind.
#[derive(Clone, Copy, Debug)]
pub struct Policies {
    scheduling: Level,
    scheduling_by_name: Level,
    templates: Level,
}

impl Policies {
    /// The posture's levels, under a definition's `policies`.
    pub fn new(posture: Posture, overrides: &BTreeMap<String, Level>) -> Self {
        let level = |name, otherwise| overrides.get(name).copied().unwrap_or(otherwise);
        Self {
            scheduling: level(SCHEDULING, Level::Error),
            scheduling_by_name: level(
                SCHEDULING_BY_NAME,
                if posture == Posture::Strict { Level::Error } else { Level::Warn },
            ),
            templates: level(TEMPLATES, Level::Error),
        }
    }
}

/// Refuses a misspelt policy or syntax, which would otherwise check nothing in silence.
pub fn check_definition(schema: &Schema, overrides: &BTreeMap<String, Level>) -> Result<(), String> {
    if let Some(name) = overrides.keys().find(|name| !NAMES.contains(&name.as_str())) {
        return Err(format!("spec.policies: {} is not one of {}", quote(name), NAMES.join(", ")));
    }
    match schema.syntaxes().find(|name| scheduling::by_mark(name).is_none()) {
        Some(name) => Err(format!("x-apps-syntax: {} is not one of {}", quote(name), scheduling::marks().join(", "))),
        None => Ok(()),
    }
}

/// What the policies have to say about a write.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// Any of these refuses it.
    pub errors: Vec<FieldError>,
    /// For the client.
    pub warnings: Vec<String>,
}

impl Findings {
    /// No more errors would be shown.
    fn is_full(&self) -> bool {
        self.errors.len() >= MAX_CAUSES
    }

    /// Takes findings of `templated-values` that were made elsewhere.
    pub(crate) fn add_templates(&mut self, policies: &Policies, found: Vec<FieldError>) {
        self.add(TEMPLATES, policies.templates, found);
    }

    fn add(&mut self, policy: &str, level: Level, found: Vec<FieldError>) {
        for error in found {
            match level {
                // A mark may sit inside a field that is checked as a whole.
                _ if self.errors.contains(&error) => {}
                Level::Error => self.errors.push(error),
                Level::Warn if self.warnings.len() < MAX_CAUSES => {
                    self.warnings.push(format!("{error} (policy {policy})"))
                }
                Level::Warn | Level::Off => {}
            }
        }
    }
}

/// Whether the tenant has left this value as it was stored, or as the schema's default has it.
fn is_untouched(visit: &Visit) -> bool {
    visit.old == Some(visit.value) || visit.default == Some(visit.value)
}

/// Runs the policies on a pruned and defaulted `spec`. An update is judged only on what it changes.
pub fn check(schema: &Schema, policies: &Policies, spec: &Value, old_spec: Option<&Value>) -> Findings {
    let mut findings = Findings::default();
    schema.walk(spec, old_spec, |visit| {
        if findings.is_full() {
            return Next::Skip;
        }
        findings.add(TEMPLATES, policies.templates, templates::check(visit));
        if is_untouched(visit) {
            return Next::Skip;
        }
        if let Some(syntax) = visit.syntax.and_then(scheduling::by_mark) {
            findings.add(SCHEDULING, policies.scheduling, scheduling::check(syntax, visit));
        }
        Next::Descend
    });
    // A walk of its own, which ends at every field whose syntax is known: a label may well be called "affinity".
    schema.walk(spec, old_spec, |visit| {
        if policies.scheduling_by_name == Level::Off
            || visit.syntax.is_some()
            || is_untouched(visit)
            || findings.is_full()
        {
            return Next::Skip;
        }
        let Some(syntax) = visit.key.and_then(scheduling::by_name) else { return Next::Descend };
        // Charts write "" for what is not set.
        if visit.value != "" {
            findings.add(SCHEDULING_BY_NAME, policies.scheduling_by_name, scheduling::check(syntax, visit));
        }
        Next::Skip
    });
    findings
}
