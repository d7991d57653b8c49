//! `update`: brings a definition's file to another version of its chart.

mod changes;
mod file;
mod mentions;
mod outline;
mod report;
mod splice;
mod texts;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use apps_api::Settings;
use apps_api::definition::Chart;

use self::file::Original;
use self::report::Report;
use self::splice::Document;
use self::texts::Texts;
use crate::definition::{self, Checked, Severity};
use crate::import::{Access, Constraint, Content, size};
use crate::input::{Manifest, steps};
use crate::terminal::{self, inert};
use crate::{Finding, Verdict, finding, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file with the definition, which is changed in place. With -, stdin goes to stdout
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Which definition, if the file has several
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    access: Access,
    /// Fetch and bundle the schema's http(s) references. Otherwise they are listed, and accept anything
    #[arg(long)]
    fetch_remote_refs: bool,
    /// Leave out whitespace, and the comments of the values [default: as in the file]
    #[arg(long)]
    compact: bool,
    /// As --compact, and leave out the schema's descriptions, titles and examples [default: as in the file]
    #[arg(long)]
    drop_descriptions: bool,
    /// Only report what would change
    #[arg(long, conflicts_with = "stdout")]
    dry_run: bool,
    /// Print the new file, and leave the old one as it is. The report goes to stderr
    #[arg(long)]
    stdout: bool,
    /// Write the result even if the definition has to be fixed afterwards
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let is_piped = args.file.as_os_str() == "-";
    ensure!(!(is_piped && args.access.reads_stdin()), "stdin cannot hold both the file and the password");
    let original = Original::read(&args.file)?;
    let document = Document::parse(&original.name, original.text.clone())?;
    let index = choose(&document.manifests, args.name.as_deref())?;
    let before = document.manifests[index].clone();
    let chart = chart_of(&before)?;
    let subject = format!("{}: {} {}", before.text_at("/metadata/name"), chart.name, chart.version);

    let (document, version, report) = args.update(document, index, &chart)?;
    let is_changed = document.text != original.text;
    let heading = match (version == chart.version, is_changed) {
        (true, false) => format!("{subject} is up to date"),
        (true, true) => format!("{subject}, with its schema and values read again"),
        (false, _) => format!("{subject} -> {version}"),
    };
    let (prints_file, summary) = ((args.stdout || is_piped) && !args.dry_run, inert(heading) + "\n" + &report.paths);
    if prints_file {
        terminal::aside(&summary)
    } else {
        output::print_styled(&summary)?
    }
    let is_refused = !args.force && report.remarks.iter().any(|it| it.severity == Severity::Error);
    // Lines are those of the file that the operator will open.
    let cited = if is_refused || args.dry_run { &before } else { &document.manifests[index] };
    report.warnings.iter().for_each(terminal::warning);
    for remark in &report.remarks {
        let message = cited.cite(&remark.field, None, &remark.message);
        if is_refused && remark.severity == Severity::Error {
            terminal::error(message)
        } else {
            terminal::warning(message)
        }
    }
    if is_refused {
        return Err(finding!(
            "{} is unchanged. Edit those fields to suit {version} and run this again, or add --force and edit them \
             afterwards",
            original.name
        ));
    }
    if prints_file {
        output::print_part(&original.encode(&document.text))?;
    } else if is_changed && args.dry_run {
        terminal::note(format_args!("{} is unchanged, as this is a dry run", original.name));
    } else if is_changed {
        original.replace(&document.text)?;
        let file = &original.name;
        terminal::note(format_args!("wrote {file}; `kubectl appdef diff {file}` shows what applying it would do"));
    }
    Ok(Verdict::Clean)
}

impl Args {
    /// The new document, the version that it has, and what there is to say about it.
    fn update(&self, mut document: Document, index: usize, chart: &Chart) -> Result<(Document, String, Report)> {
        let (before, mut report) = (document.manifests[index].clone(), Report::default());
        let puller = self.access.puller(chart)?;
        let (new, version) = puller.content(&self.access.version(), self.fetch_remote_refs)?;
        if !self.access.has_version() && Constraint::is_newer(&chart.version, &version) {
            bail!("the latest release, {version}, is older than {}; to go back, name it with --version", chart.version);
        }
        let pull_old = || {
            let exact = chart.version.parse().map_err(anyhow::Error::msg)?;
            anyhow::Ok(puller.content(&exact, self.fetch_remote_refs)?.0)
        };
        let pulled = (version != chart.version).then(pull_old).transpose().unwrap_or_else(|error| {
            terminal::note(format_args!(
                "comparing with the file alone, as {} cannot be had: {error:#}",
                chart.version
            ));
            None
        });
        let old: Option<&Content> = if version == chart.version { Some(&new) } else { pulled.as_ref() };

        let ours = Texts::in_definition(&before);
        let old_shape = ours.shape(old)?;
        let shape = old_shape.at_least(self.compact, self.drop_descriptions);
        let theirs = Texts::of_chart(&new, &shape)?;
        document = document.with(index, "spec.release.chart.version", &version)?;
        for (field, text) in Texts::FIELDS.iter().zip(theirs.limited_to(&ours).each()) {
            if let Some(text) = text {
                document = document.with(index, field, text)?;
            }
        }

        if ours.schema.is_some() {
            new.explain();
        }
        let olds = old.map(|old| Texts::of_chart(old, &old_shape)).transpose()?;
        if let Some(olds) = &olds {
            report.edits(&ours, olds, &chart.version);
        }
        if ours.schema.is_some() && ours.values.is_none() && new.has_values() && old.is_some_and(|it| !it.has_values())
        {
            report.warnings.push(format!(
                "{version} has default values, and the definition has no chartValues to hold them. Add \
                 `chartValues: '{{}}'` to spec.application, and run this again"
            ));
        }
        let known = ours.or(olds.unwrap_or_default());
        report.compare(&before.value, &known, &theirs.limited_to(&known), &version);
        let after = &document.manifests[index];
        size::check(&after.value.to_string(), &shape)?;
        report.refusals(&Checked::of(after, None, &Settings::default()));
        report.hooks(&before.value["spec"]["release"], old.map(|it| &it.hooks[..]), &new.hooks, &version);
        Ok((document, version, report))
    }
}

fn choose(manifests: &[Manifest], name: Option<&str>) -> Result<usize> {
    let name_of = |index: &usize| manifests[*index].text_at("/metadata/name");
    let all = Vec::from_iter((0..manifests.len()).filter(|index| definition::is_one(&manifests[*index])));
    let names = Vec::from_iter(all.iter().map(name_of)).join(", ");
    match (&Vec::from_iter(all.iter().filter(|it| name.is_none_or(|name| name == name_of(it))))[..], name) {
        ([index], _) => Ok(**index),
        _ if all.is_empty() => Err(finding!("the input has no {}", definition::KIND)),
        ([], Some(name)) => bail!("the file has no definition called {name}; it has {names}"),
        (_, Some(name)) => Err(finding!("the file has {name} more than once")),
        (_, None) => bail!("the file has several definitions; choose one with --name: {names}"),
    }
}

fn chart_of(manifest: &Manifest) -> Result<Chart> {
    let fault = |message: String| {
        Finding::at(&manifest.file, Some(manifest.locate(&steps("spec.release.chart"), None)), message)
    };
    match &manifest.value["spec"]["release"]["chart"] {
        serde_json::Value::Null => Err(fault(
            "the definition has no spec.release.chart, so its chart's address is unknown. Put one in place of \
             chartRef, with repository, name and version"
                .into(),
        )),
        chart => serde_path_to_error::deserialize(chart).map_err(|error| fault(format!("spec.release.chart: {error}"))),
    }
}
