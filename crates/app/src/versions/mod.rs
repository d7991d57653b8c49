//! `kubectl app versions`.

mod probe;

use anyhow::Result;
use apps_client::Request;
use apps_plugin::block_on;
use apps_plugin::cluster::explain;
use apps_plugin::output::{self, Format};
use apps_plugin::terminal::{GREEN, RED, inert};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Serialize;

use self::probe::{Fault, Probe};
use crate::application::Application;
use crate::cli::Scope;
use crate::table::{Cell, Table};
use crate::target::{self, Target};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// Print the same in this format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    /// None until Flux has tried one.
    running: Option<String>,
    pinned: Option<String>,
    up_to_date: Option<Condition>,
    /// Those that may be pinned.
    versions: Vec<Version>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    cannot_pin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unpin_command: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    version: String,
    /// Whether it takes the object's present spec.
    fits: bool,
    faults: Vec<Fault>,
    pin_command: String,
}

pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = scope.connection.open()?;
    let target = Target::resolve(&args.target, scope, &cluster)?;
    let read = block_on(Request::get(target.path(&[])).json(&cluster.client));
    let Application { mut metadata, status, .. } = read.map_err(|error| explain(&cluster, &error))?;

    let Target { kind, namespace, name } = &target;
    let key = format!("{}/chart-version", kind.group);
    let annotate = format!("kubectl annotate -n {namespace} {}.{}/{name}", kind.singular, kind.group);
    let probe = Probe { cluster: &cluster, target: &target, key: &key };
    let (offer, pinned) = (probe.offer()?, metadata.annotations.remove(&key));
    let judge = |version: &String| {
        let (faults, pin_command) = (probe.faults(version)?, format!("{annotate} --overwrite {key}={version}"));
        Ok(Version { version: version.clone(), fits: faults.is_empty(), faults, pin_command })
    };
    let report = Report {
        running: Some(status.version).filter(|version| !version.is_empty()),
        up_to_date: status.conditions.into_iter().find(|condition| condition.type_ == "UpToDate"),
        versions: offer.iter().flatten().map(judge).collect::<Result<_>>()?,
        cannot_pin: offer.err(),
        unpin_command: pinned.as_ref().map(|_| format!("{annotate} {key}-")),
        pinned,
    };
    match args.output {
        Some(format) => output::print(&format.text(&report)?),
        None => output::print_styled(&report.draw(&format!("{}/{name}", kind.singular))),
    }
}

impl Report {
    /// An OCIRepository adds a digest to the version that Flux reports.
    fn runs(&self, version: &str) -> bool {
        let rest = self.running.as_ref().and_then(|running| running.strip_prefix(version));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('+'))
    }

    fn draw(&self, subject: &str) -> String {
        let line = |text: String| inert(text) + "\n";
        let runs = self.running.as_ref().map_or("is not installed yet".into(), |version| format!("runs {version}"));
        let pin = self.pinned.as_ref().map_or("is not pinned".into(), |version| format!("is pinned to {version}"));
        let mut text = line(format!("{subject} {runs}, and {pin}"));
        if let Some(behind) = self.up_to_date.as_ref().filter(|condition| condition.status != "True") {
            text += &line(format!("{}: {}", behind.reason, behind.message));
        }
        text += "\n";
        text += &match &self.cannot_pin {
            Some(why) => line(format!("You cannot pin it: {why}")),
            None => Table::default().lines(&self.rows()) + "\n",
        };
        for Version { version, pin_command, .. } in self.versions.iter().filter(|it| it.fits) {
            if self.pinned.as_ref() != Some(version) {
                let verb = if self.runs(version) { "stay on" } else { "move to" };
                text += &line(format!("To {verb} {version}: {pin_command}"));
            }
        }
        if self.versions.iter().any(|it| !it.fits) {
            text += "To move to a version that your spec does not fit, change the spec and the pin in one write.\n";
        }
        text + &self.unpin_command.as_ref().map(|command| line(format!("To unpin: {command}"))).unwrap_or_default()
    }

    fn rows(&self) -> Vec<Vec<Cell>> {
        let mut rows = vec![["VERSION", "STATE", "SPEC FITS", "DETAILS"].map(Cell::plain).to_vec()];
        for Version { version, fits, faults, .. } in &self.versions {
            let marks = [(self.runs(version), "running"), (self.pinned.as_ref() == Some(version), "pinned")];
            let state = Vec::from_iter(marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark)).join(", ");
            let verdict = if *fits { Cell::styled("yes", GREEN) } else { Cell::styled("no", RED) };
            let mut details = faults.iter().map(|Fault { field, message }| match field.as_str() {
                "" => Cell::plain(message),
                _ => Cell::plain(format_args!("{field}: {message}")),
            });
            rows.push([Cell::plain(version), Cell::plain(state), verdict].into_iter().chain(details.next()).collect());
            rows.extend(details.map(|detail| vec![Cell::plain(""), Cell::plain(""), Cell::plain(""), detail]));
        }
        rows
    }
}
