//! What an edit to one definition would do.

use std::collections::BTreeSet;

use apps_machinery::text::cut;
use serde::Serialize;

use super::changes::Change;
use crate::terminal::{GREEN, RED, YELLOW, count, inert};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub definition: String,
    /// Whether the cluster has no definition of this name.
    pub new: bool,
    pub changes: Vec<Change>,
    /// Only those that the edit affects.
    pub objects: Vec<Affected>,
    /// Objects that the new definition refuses only for reasons that the live one has too.
    pub already_invalid: usize,
    pub releases: Releases,
    /// The changed settings that need consent.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub held_for: BTreeSet<String>,
    /// The annotation that gives it, as `key=value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<String>,
}

/// An object that would become invalid, or read differently, or get other values.
#[derive(Debug, Default, Serialize)]
pub struct Affected {
    pub namespace: String,
    pub name: String,
    /// Whether it stays behind, for its errors or for `reason`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// That it is pinned or paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub errors: Vec<String>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Releases {
    pub total: usize,
    pub upgraded: usize,
    /// Held until the operator consents.
    pub reinstalled: usize,
    /// Those that stay behind: pinned, paused, or not accepted by the new version or values.
    #[serde(skip_serializing_if = "is_zero")]
    pub held: usize,
    /// Managed by another Helm release.
    pub left_alone: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Report {
    /// For people, with colours.
    pub fn text(&self) -> String {
        let state = match (self.new, self.changes.len()) {
            (true, _) => "new".to_owned(),
            (false, 0) => "unchanged".to_owned(),
            (false, changes) => count(changes, "change"),
        };
        let mut lines = vec![format!("applicationdefinition/{}: {state}", self.definition)];
        lines.extend(self.changes.iter().map(|change| format!("  {}", change_text(change))));
        let changes = |field: &str| self.changes.iter().any(|change| change.field.starts_with(field));
        if changes("spec.application.chartValues") && !changes("spec.release.chart") {
            let what =
                "chartValues is a copy of the chart's defaults to validate with, and editing it installs nothing";
            lines.push(format!("{YELLOW}note:{YELLOW:#} {what}. To set a value for every object, use release.values"));
        }
        for object in &self.objects {
            let (style, fate) = match (object.held, object.errors.is_empty()) {
                (true, _) => (RED, "be held"),
                (_, false) => (RED, "become invalid"),
                (_, true) => (YELLOW, "change"),
            };
            lines.push(format!("{style}{}/{} would {fate}{style:#}", object.namespace, object.name));
            let details =
                object.reason.iter().chain(&object.errors).map(inert).chain(object.changes.iter().map(change_text));
            lines.extend(details.map(|detail| format!("    {detail}")));
        }

        let Releases { total, upgraded, reinstalled, held, left_alone } = self.releases;
        let invalid = self.objects.iter().filter(|object| !object.errors.is_empty()).count();
        let changed =
            self.objects.iter().filter(|object| object.errors.is_empty() && !object.changes.is_empty()).count();
        let also = |number, what| if number > 0 { format!(", {number} {what}") } else { String::new() };
        let (already, left_alone) = (also(self.already_invalid, "already invalid"), also(left_alone, "left alone"));
        lines.push(format!(
            "{}: {invalid} would become invalid, {changed} would change{already}",
            count(total, "object")
        ));
        lines.push(format!(
            "{}: {upgraded} would be upgraded, {reinstalled} could be reinstalled{}{left_alone}",
            count(total, "release"),
            also(held, "would be held")
        ));
        if let Some(consent) = &self.consent {
            let fields = self.held_for.iter().map(String::as_str).collect::<Vec<_>>().join(" and ");
            lines.push(format!(
                "A change to {fields} can make Flux uninstall, or act with other rights. It is held until you consent:"
            ));
            lines.push(format!("  kubectl annotate --overwrite applicationdefinition {} {consent}", self.definition));
        }
        lines.join("\n") + "\n"
    }
}

fn change_text(Change { field, from, to }: &Change) -> String {
    let [from, to] = [from, to].map(|value| value.as_ref().map(|value| cut(&value.to_string()).into_owned()));
    let (style, text) = match (from, to) {
        (Some(from), Some(to)) => (YELLOW, format!("~ {field}: {from} -> {to}")),
        (Some(from), None) => (RED, format!("- {field}: {from}")),
        (None, to) => (GREEN, format!("+ {field}: {}", to.unwrap_or_default())),
    };
    format!("{style}{}{style:#}", inert(text))
}
