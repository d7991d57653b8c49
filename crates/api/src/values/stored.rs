//! What a release with computed values holds beside them. `docs/storage.md` describes it.

use std::collections::BTreeSet;

use apps_machinery::ApiError;
use serde_json::{Value, json};

use super::{Reference, Source};
use crate::application::Application;
use crate::release::{Layout, Release, packed};

/// A smaller `spec` stays readable, and costs a write no compression.
const PACK_ABOVE: usize = 4 << 10;
/// Of the 256 KiB that all annotations share.
const MAX_STORED: usize = 192 << 10;

impl Layout {
    /// Whether the release's values are computed, and its object's `spec` is beside them.
    pub fn has_computed_values(&self, release: &Release) -> bool {
        release.metadata.annotations.contains_key(&self.spec)
    }

    /// The object's `spec`, without defaults. None if someone has damaged its annotation.
    pub(crate) fn stored_spec(&self, release: &Release) -> Option<Option<Value>> {
        let Some(text) = release.metadata.annotations.get(&self.spec) else { return Some(release.tenant_values()) };
        let spec: Option<serde_json::Map<_, _>> = serde_json::from_str(text).ok().or_else(|| packed::unpack(text))?;
        Some(spec.map(Value::Object))
    }

    pub(super) fn store_spec(&self, release: &mut Release, spec: Option<&Value>) -> Result<(), ApiError> {
        let json = spec.unwrap_or(&Value::Null).to_string();
        let text = if json.len() > PACK_ABOVE { packed::pack(&spec) } else { json };
        if text.len() > MAX_STORED {
            let size = text.len();
            return Err(ApiError::too_large(format!(
                "spec takes {size} bytes when compressed; the limit for a kind with computed values is {MAX_STORED}"
            )));
        }
        release.metadata.annotations.insert(self.spec.clone(), text);
        Ok(())
    }

    /// Replaces the object's `spec`, wherever the release has it. Computed values stay as they are.
    pub(crate) fn replace_stored_spec(&self, release: &mut Release, spec: &Value) -> Result<(), ApiError> {
        if self.has_computed_values(release) {
            return self.store_spec(release, Some(spec));
        }
        release.set_tenant_values(Some(spec.clone()));
        Ok(())
    }

    /// The references that a caller was allowed to make, or that the operator spelled out.
    pub fn references(&self, release: &Release) -> Vec<Reference> {
        let text = release.metadata.annotations.get(&self.references);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The applications among those.
    pub fn used_applications(&self, release: &Release) -> BTreeSet<Source> {
        let sources = self.references(release).into_iter().map(|reference| reference.source);
        sources.filter(|source| matches!(source, Source::Application { .. })).collect()
    }

    /// Whether the leader has something to keep up to date, or to take away, of the release's references and outputs.
    pub fn is_wired(&self, release: &Release) -> bool {
        [&self.references, &self.outputs, &self.waiting]
            .iter()
            .any(|key| release.metadata.annotations.contains_key(*key))
    }

    /// The release's values, with some text in the place of each reference.
    pub fn values_with(&self, release: &Release, text: impl Fn(&Reference) -> String) -> Value {
        let mut values = release.tenant_values().unwrap_or_else(|| json!({}));
        self.references(release).iter().for_each(|reference| reference.fill(&mut values, &text(reference)));
        values
    }

    /// What a rollout may make the release refer to: the sources that it has, and those of a write that waits for it.
    pub(super) fn allowed_sources(&self, release: &Release) -> Vec<Source> {
        let text = release.metadata.annotations.get(&self.allowed_sources);
        let waiting: Vec<Source> = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        self.references(release).into_iter().map(|reference| reference.source).chain(waiting).collect()
    }

    pub(crate) fn allow_sources(&self, release: &mut Release, references: &[Reference]) {
        let sources = Vec::from_iter(references.iter().map(|reference| &reference.source));
        set_list(release, &self.allowed_sources, &sources);
    }

    /// The name of the Secret with the values of the release's references, if it has any. Flux waits for a Secret of
    /// a new name, so it never installs new values with what the old references gave.
    pub fn values_secret(&self, release: &Release) -> Option<String> {
        let digest = crate::digest(release.metadata.annotations.get(&self.references)?.as_bytes());
        Some(format!("{}{}.{digest}", self.values_secret_prefix, release.metadata.name))
    }

    pub(super) fn store_references(&self, release: &mut Release, references: &[Reference]) {
        set_list(release, &self.references, references);
        self.allow_sources(release, &[]);
        self.name_values_secret(release);
    }

    /// Makes that Secret the last of `valuesFrom`, and leaves the others.
    pub(crate) fn name_values_secret(&self, release: &mut Release) {
        let before: Vec<Value> = release.spec.get("valuesFrom").unwrap_or_default();
        let is_ours =
            |source: &Value| source["name"].as_str().is_some_and(|it| it.starts_with(&self.values_secret_prefix));
        let ours = self.values_secret(release).map(|name| json!({"kind": "Secret", "name": name}));
        let sources = Vec::from_iter(before.iter().filter(|source| !is_ours(source)).cloned().chain(ours));
        if sources != before {
            release.spec.set("valuesFrom", &if sources.is_empty() { Value::Null } else { sources.into() });
        }
    }

    /// How many changes to `spec` have left the release's own as it was, and so not raised its generation.
    fn generation_offset(&self, release: &Release) -> i64 {
        let text = release.metadata.annotations.get(&self.generation_offset);
        text.and_then(|text| text.parse::<u32>().ok()).unwrap_or_default().into()
    }

    pub(super) fn raise_generation(&self, release: &mut Release) {
        let offset = self.generation_offset(release) + 1;
        release.metadata.annotations.insert(self.generation_offset.clone(), offset.to_string());
    }

    /// Turns the release's generations into the object's. What Flux has seen of the one, it has seen of the other.
    pub(crate) fn offset_generations(&self, release: &Release, object: &mut Application) {
        let (offset, status) = (self.generation_offset(release), &mut object.status);
        let conditions = status.conditions.iter_mut().map(|condition| &mut condition.observed_generation);
        let generations = conditions.chain([&mut object.metadata.generation, &mut status.observed_generation]);
        generations.flatten().filter(|generation| **generation > 0).for_each(|generation| *generation += offset);
    }
}

fn set_list(release: &mut Release, key: &str, items: &[impl serde::Serialize]) {
    match items {
        [] => release.metadata.annotations.remove(key),
        _ => release.metadata.annotations.insert(key.to_owned(), json!(items).to_string()),
    };
}
