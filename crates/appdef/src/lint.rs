//! `lint`: definitions checked with no cluster.

use std::path::Path;

use anyhow::Result;
use apps_api::Settings;
use apps_api::definition::Claims;
use serde::Serialize;

use crate::definition::{self, Checked, Severity};
use crate::input::{self, Manifest, Position};
use crate::output::{self, Format};
use crate::terminal::{self, RED, YELLOW, count, inert};
use crate::{Finding, Verdict, finding};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: input::Files,
    /// Print the findings as a list in this format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// One finding, at its place in a file.
#[derive(Serialize)]
struct Line {
    file: String,
    #[serde(flatten)]
    position: Option<Position>,
    severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition: Option<String>,
    message: String,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (mut lines, mut claims, mut definitions) = (Vec::new(), Claims::default(), 0);
    for file in input::files(&args.files.paths())? {
        match input::read(&file).map_err(anyhow::Error::downcast::<Finding>) {
            Ok(manifests) => {
                for manifest in manifests.iter().filter(|manifest| definition::is_one(manifest)) {
                    lines.extend(lint(manifest, &mut claims));
                    definitions += 1;
                }
            }
            Err(finding) => lines.push(unreadable(&file, finding?)),
        }
    }
    if definitions == 0 && lines.is_empty() {
        return Err(finding!("the input has no {}", definition::KIND));
    }

    match args.output {
        Some(format) => output::print(&format.text(&lines)?)?,
        None => output::print_styled(&lines.iter().map(Line::text).collect::<String>())?,
    }
    let errors = lines.iter().filter(|line| line.severity == Severity::Error).count();
    let (checked, warnings) = (count(definitions, "definition"), count(lines.len() - errors, "warning"));
    terminal::note(format_args!("checked {checked}: {}, {warnings}", count(errors, "error")));
    Ok(Verdict::of(errors))
}

fn lint(manifest: &Manifest, claims: &mut Claims) -> Vec<Line> {
    let mut checked = Checked::of(manifest, None, &Settings::default());
    checked.claim(claims);
    checked.explain_publication();
    let line = |finding: definition::Remark| Line {
        file: manifest.file.to_string(),
        position: Some(manifest.locate(&finding.field, finding.inside)),
        severity: finding.severity,
        definition: Some(manifest.text_at("/metadata/name").to_owned()).filter(|name| !name.is_empty()),
        message: finding.message,
    };
    checked.remarks.into_iter().map(line).collect()
}

fn unreadable(file: &Path, finding: Finding) -> Line {
    let (file, position) = finding.place.unwrap_or_else(|| (file.display().to_string(), None));
    Line { file, position, severity: Severity::Error, definition: None, message: finding.message }
}

impl Line {
    /// As compilers write it, which editors and CI systems understand.
    fn text(&self) -> String {
        let (style, label) = if self.severity == Severity::Error { (RED, "error") } else { (YELLOW, "warning") };
        let position = self.position.map(|position| format!(":{position}")).unwrap_or_default();
        let definition = self.definition.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        format!("{}{position}: {style}{label}:{style:#} {}\n", inert(&self.file), inert(definition + &self.message))
    }
}
