//! The copy of what an object's references give. Flux reads this, and never a tenant's Secret.

use std::fmt::Write;

use apps_machinery::field::FieldError;
use apps_schema::{Next, UNKNOWN_TEXT};
use serde_json::{Map, Value};

use super::template::{keys, rooted};
use super::{Reference, judge};
use crate::kind::Kind;
use crate::policy::Findings;
use crate::policy::templates::OPENING;
use crate::release::{Release, unreadable};

impl Kind {
    /// The `values.yaml` of the release's values Secret, given the text of each of its references. No error quotes any.
    pub fn referenced_values(&self, release: &Release, texts: &[(Reference, String)]) -> Result<String, FieldError> {
        let (mut copy, before) = (Value::Object(Map::new()), self.values_with_stand_ins(release));
        let mut whole = before.clone();
        for (reference, text) in texts {
            reference.fill(&mut copy, text);
            reference.fill(&mut whole, text);
        }
        let mut findings = Findings { errors: unreadable(&copy), warnings: Vec::new() };
        findings.errors.iter_mut().for_each(|error| error.detail = "has a character that Flux cannot read".into());
        findings.add_templates(&self.policies, self.templates_in(&copy));
        // Another chart's schema has no say.
        let has_chart = self.release.as_ref().is_ok_and(|settings| settings.has_chart(release, &self.layout));
        if let Some(schema) = self.values_schema().filter(|_| has_chart) {
            let known = schema.validate_values(&before, None);
            let is_new =
                |error: &FieldError| !known.iter().any(|it| (it.kind, &it.field) == (error.kind, &error.field));
            findings.errors.extend(schema.validate_values(&whole, Some(&before)).into_iter().filter(is_new));
        }
        let Some(mut error) = findings.errors.into_iter().next() else { return Ok(as_yaml(&copy)) };
        (error.field, error.value) = (rooted("values", &error.field), None);
        if let Some((reference, _)) = texts.iter().find(|(it, _)| judge::is_within(&it.field(), &error.field)) {
            let _ = write!(error.detail, " (it is {} of {})", reference.key, reference.source);
        }
        Err(error)
    }

    /// The release's values as they were judged.
    pub(super) fn values_with_stand_ins(&self, release: &Release) -> Value {
        self.layout.values_with(release, |_| UNKNOWN_TEXT.to_owned())
    }

    fn templates_in(&self, copy: &Value) -> Vec<FieldError> {
        let is_marked = |path: &[String]| {
            let mut marked = false;
            self.values_schema().into_iter().for_each(|schema| {
                schema.walk(copy, None, |visit| {
                    marked |= visit.templates && keys(visit.path) == path;
                    Next::Descend
                });
            });
            marked
        };
        let mut errors = Vec::new();
        self.schema.walk(copy, None, |visit| {
            if visit.value.as_str().is_some_and(|text| text.contains(OPENING)) && !is_marked(&keys(visit.path)) {
                let why = format!(
                    "may not contain \"{OPENING}\", which a chart could run as a template (policy templated-values)"
                );
                errors.push(FieldError::forbidden(visit.path, why));
            }
            Next::Descend
        });
        errors
    }
}

/// JSON that Flux's YAML parser reads as it is. That takes U+2028 for a line break, and knows no surrogate pairs.
fn as_yaml(values: &Value) -> String {
    let mut text = String::new();
    for character in values.to_string().chars() {
        match character {
            '\u{7f}'..='\u{ffff}' => drop(write!(text, "\\u{:04x}", u32::from(character))),
            plain => text.push(plain),
        }
    }
    text
}
