//! What an update means for the operator.

use apps_plugin::terminal::{GREEN, RED, inert};
use serde_json::Value;

use super::changes::Changes;
use super::mentions;
use super::outline::{Outline, ValuePath};
use super::texts::Texts;
use crate::definition::{Checked, Remark, Severity};
use crate::import::ARBITRARY_OBJECTS;
use crate::input::steps;

#[derive(Default)]
pub struct Report {
    /// A line for each path that is added or dropped, with colours.
    pub paths: String,
    pub warnings: Vec<String>,
    /// About the definition's own fields. An error keeps the file from being written.
    pub remarks: Vec<Remark>,
}

impl Report {
    /// Compares what two versions know, and holds the definition's own fields against what is dropped.
    pub fn compare(&mut self, definition: &Value, old: &Texts, new: &Texts, version: &str) {
        let (old, new) = (old.parsed(), new.parsed());
        let (Some(old), Some(new)) = (Outline::new(&old[0], &old[1]), Outline::new(&new[0], &new[1])) else {
            return self.warnings.push("the schemas describe too many paths to be compared".into());
        };
        let changes = Changes::between(&old, &new);
        let renamed = |path: &ValuePath| {
            changes.successor(path).map(|new| format!(" (probably renamed to {new})")).unwrap_or_default()
        };
        for path in &changes.added {
            self.paths += &format!("  {GREEN}adds{GREEN:#}   {}\n", inert(path));
        }
        for path in &changes.dropped {
            self.paths += &format!("  {RED}drops{RED:#}  {}\n", inert(format_args!("{path}{}", renamed(path))));
        }
        for mention in mentions::all(definition).into_iter().filter(|it| changes.drops(&it.path)) {
            let (field, path) = (&mention.field, &mention.path);
            let message = format!("{field} names {path}, which {version} drops{}", renamed(path));
            let severity = if mention.is_essential { Severity::Error } else { Severity::Warning };
            self.remarks.push(Remark { severity, field: steps(field), inside: None, message });
        }

        let application = &definition["spec"]["application"];
        if application["expose"].as_array().is_none_or(Vec::is_empty) && application["openAPISchema"].is_null() {
            let added = changes.added.iter().map(ToString::to_string);
            self.warnings
                .extend(added.filter(|path| ARBITRARY_OBJECTS.iter().any(|it| path[1..] == **it)).map(|path| {
                format!(
                    "through the new {path} tenants can have Flux install any object; list what they may set in expose"
                )
            }));
        }
    }

    /// Adds why the server would not serve the result, where that is not said yet.
    pub fn refusals(&mut self, checked: &Checked) {
        for Remark { field, message, .. } in checked.errors() {
            if !self.remarks.iter().any(|it| it.severity == Severity::Error && it.field == *field) {
                let message = format!("the server would not serve this: {message}");
                self.remarks.push(Remark { severity: Severity::Error, field: field.clone(), inside: None, message });
            }
        }
    }

    /// Tells of the files with hooks that are not among the `old` ones, if those are known.
    pub fn hooks(&mut self, release: &Value, old: Option<&[String]>, new: &[String], version: &str) {
        let gained = Vec::from_iter(new.iter().filter(|file| !old.unwrap_or_default().contains(file)).cloned());
        let waits = ["install", "upgrade"].iter().all(|action| release["template"][action]["disableWait"] == false)
            || !release["waitStrategy"].is_null()
            || release["healthCheckExprs"].as_array().is_some_and(|checks| !checks.is_empty());
        if gained.is_empty() || (old.is_none() && waits) {
            return;
        }
        let (verb, files) = (if old.is_some() { "gains" } else { "has" }, gained.join(", "));
        let remedy = match waits {
            true => "",
            false => {
                ". If it needs ready workloads, set install.disableWait and upgrade.disableWait to false in \
                 spec.release.template"
            }
        };
        self.warnings.push(format!("{version} {verb} a post-install or post-upgrade hook, in {files}{remedy}"));
    }

    /// Tells where the definition was not what its own version gives.
    pub fn edits(&mut self, ours: &Texts, charts: &Texts, version: &str) {
        let pairs = ours.parsed().into_iter().zip(charts.limited_to(ours).parsed());
        for (field, _) in Texts::FIELDS.iter().zip(pairs).filter(|(_, (ours, charts))| ours != charts) {
            self.warnings.push(format!(
                "{field} differs from that of {version}, and what was changed in it is not carried over. Keep your \
                 own rules in hints, and your own values in spec.release.values"
            ));
        }
    }
}
