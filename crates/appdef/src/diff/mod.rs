//! `diff`: what applying a definition would do to the live objects and their releases.

mod changes;
mod report;

use anyhow::Result;
use apps_api::definition::Claims;
use apps_api::rollout::{Baseline, Has, RolloutState};
use apps_api::settings::ReleaseSettings;
use apps_api::values::Reference;
use apps_api::versions::{Stays, StoredVersion};
use apps_api::{Application, ApplicationDefinition, Kind, Release, Settings, release};
use jiff::Timestamp;
use serde_json::{Value, json};

use self::report::{Affected, Report};
use crate::cluster::{Cluster, Connection};
use crate::definition::{self, Checked};
use crate::input::{self, Manifest};
use crate::output::{self, Format};
use crate::{Verdict, finding, terminal};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: input::Files,
    /// Print a list of reports in this format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten, next_help_heading = "The server's flags")]
    settings: Settings,
}

pub fn run(args: &Args, connection: &Connection) -> Result<Verdict> {
    let mut manifests = input::read_all(&args.files.paths())?;
    manifests.retain(definition::is_one);
    if manifests.is_empty() {
        return Err(finding!("the input has no {}", definition::KIND));
    }
    let cluster = connection.open()?;
    let live = definition::live(&cluster, &args.settings.definitions_group)?;
    let settings = &definition::with_server_namespace(&args.settings, &live);
    let live_one = |manifest: &Manifest| {
        live.iter().find(|it| it.metadata.name.as_deref() == Some(manifest.text_at("/metadata/name")))
    };

    // Those that the input replaces give up their names, and claim them anew below.
    let mut claims = Claims::default();
    for kept in live.iter().filter(|it| !manifests.iter().any(|manifest| live_one(manifest) == Some(it))) {
        claims.take(kept);
    }
    let mut reports = Vec::new();
    for manifest in &manifests {
        let mut checked = Checked::of(manifest, live_one(manifest), settings);
        checked.claim(&mut claims);
        if let Some((definition, kind)) = checked.or_report(manifest) {
            let live = live_one(manifest);
            let kept = live.map(|live| kept_versions(&cluster, live, settings)).transpose()?.unwrap_or_default();
            let comparison = Comparison::new(&definition, &kind, live, settings);
            comparison.old.iter().chain([&kind]).for_each(|kind| kind.versions.keep(&kept));
            reports.push(comparison.run(&cluster)?);
        }
    }

    match args.output {
        Some(format) => output::print(&format.text(&reports)?)?,
        None => output::print_styled(&reports.iter().map(Report::text).collect::<Vec<_>>().join("\n"))?,
    }
    let affected = reports.iter().flat_map(|report| &report.objects).filter(|object| object.reason.is_none()).count();
    Ok(Verdict::of(affected + manifests.len() - reports.len()))
}

/// The live definition's version, and the older ones that the server keeps.
fn kept_versions(cluster: &Cluster, live: &ApplicationDefinition, flags: &Settings) -> Result<Vec<StoredVersion>> {
    let mut versions = vec![StoredVersion::of(live)];
    // Only then are rights on the server's ConfigMaps needed.
    let current = versions[0].id();
    if live.status.iter().flat_map(|status| &status.versions).any(|used| used.version != current.label()) {
        let path = ["api", "v1", "namespaces", &flags.server_namespace, "configmaps"];
        cluster.list(&path, &StoredVersion::key(&flags.group), |object: Value| {
            let kept = StoredVersion::from_config_map(&object, &flags.group);
            let kept = kept.filter(|(of, version)| live.metadata.name.as_ref() == Some(of) && version.id() != current);
            versions.extend(kept.map(|(_, version)| version));
        })?;
    }
    Ok(versions)
}

struct Comparison<'a> {
    new: &'a Kind,
    settings: &'a ReleaseSettings,
    /// Nothing when the kind is not served today. Its releases may exist all the same.
    old: Option<Kind>,
    /// As the server would record it after the edit.
    baseline: Baseline,
    consent_key: String,
    report: Report,
}

impl<'a> Comparison<'a> {
    fn new(
        definition: &ApplicationDefinition,
        new: &'a Kind,
        live: Option<&ApplicationDefinition>,
        flags: &Settings,
    ) -> Self {
        let settings = new.release.as_ref().expect("a definition with no errors has release settings");
        let old = live.and_then(|live| Kind::compile(live, flags).ok());
        let key = Baseline::key(&flags.definitions_group);
        let mut stored = live.and_then(|live| live.metadata.annotations.as_ref()?.get(&key).cloned());
        // Before a server has seen the live definition there is no annotation, and it would write this one.
        if let Some(Kind { release: Ok(live), rollout, .. }) = &old {
            stored = Some(json!(Baseline::observe(stored.as_deref(), live, rollout, Timestamp::now())).to_string());
        }
        let report = Report {
            definition: definition.metadata.name.clone().unwrap_or_default(),
            new: live.is_none(),
            changes: live.map(|live| changes::of_definition(live, definition)).unwrap_or_default(),
            ..Report::default()
        };
        let baseline = Baseline::observe(stored.as_deref(), settings, &new.rollout, Timestamp::now());
        Self {
            new,
            settings,
            old,
            baseline,
            consent_key: ReleaseSettings::consent_key(&flags.definitions_group),
            report,
        }
    }

    fn run(mut self, cluster: &Cluster) -> Result<Report> {
        let Kind { layout, resource, .. } = self.new;
        let selector = format!("{}={},{}={}", layout.kind_label, resource.kind, layout.group_label, layout.group);
        let path: Vec<_> =
            ["apis"].into_iter().chain(release::API_VERSION.split('/')).chain(["helmreleases"]).collect();
        let found = terminal::progress(format_args!("Reading {}", resource.plural), |spinner| {
            cluster.list(&path, &selector, |release: Release| {
                if self.new.owns(&release) {
                    self.judge(&release);
                    spinner.set_message(format!("Checked {} {}", self.report.releases.total, resource.plural));
                }
            })
        })?;
        anyhow::ensure!(found, "the cluster has no HelmReleases of {}: is Flux installed?", release::API_VERSION);
        // Under the wrong group no release is found, and every edit would look harmless.
        let is_unserved = || matches!(cluster.get::<Value>(&["apis", &layout.group], &[]), Ok(None));
        if !self.report.new && self.report.releases.total == 0 && is_unserved() {
            anyhow::bail!("the cluster does not serve {}: give the server's group as --group", layout.group);
        }
        if self.report.releases.reinstalled > 0 {
            self.report.consent = Some(format!("{}={}", self.consent_key, self.settings.consent_token()));
        }
        Ok(self.report)
    }

    fn judge(&mut self, release: &Release) {
        let (object, mut affected) = (self.new.read(release), Affected::default());
        affected.errors = faults(&self.new.running(release), &object);
        if let Some(old) = &self.old {
            let before = old.read(release);
            affected.changes = changes::between("spec", before.spec.as_ref(), object.spec.as_ref());
            if !affected.errors.is_empty() {
                // A kind with a problem refuses every spec, which says nothing of the object.
                let old = &old.running(release);
                let known = if old.problem().is_none() { faults(old, &before) } else { Vec::new() };
                affected.errors.retain(|error| !known.contains(error));
                self.report.already_invalid += usize::from(affected.errors.is_empty());
            }
        }
        self.judge_release(release, &mut affected);
        if affected.held || !affected.errors.is_empty() || !affected.changes.is_empty() {
            let (namespace, name) = (release.metadata.namespace.clone(), object.metadata.name.unwrap_or_default());
            self.report.objects.push(Affected { namespace, name, ..affected });
        }
    }

    fn judge_release(&mut self, release: &Release, affected: &mut Affected) {
        let (layout, counts) = (&self.new.layout, &mut self.report.releases);
        let state = RolloutState::of(release, layout);
        counts.total += 1;
        counts.left_alone += usize::from(state.settings == Has::Others);
        if !state.is_stale(&self.baseline) {
            return;
        }
        match self.new.forward(release, &self.baseline.adopted, Timestamp::now()) {
            Ok(change) => {
                counts.reinstalled += usize::from(!change.guarded.is_empty());
                counts.upgraded += usize::from(change.guarded.is_empty() && change.changes_spec);
                self.report.held_for.extend(change.guarded);
                let describe = |reference: &Reference| format!("<{} of {}>", reference.key, reference.source);
                let [old, new] = [release, &change.release].map(|release| layout.values_with(release, describe));
                affected.changes.extend(changes::between("values", Some(&old), Some(&new)));
            }
            Err(stays @ (Stays::Pinned | Stays::Paused)) => {
                (counts.held, affected.held, affected.reason) = (counts.held + 1, true, Some(stays.to_string()));
            }
            Err(Stays::Incompatible(held)) => {
                (counts.held, affected.held) = (counts.held + 1, true);
                let faults = held.faults().iter().map(ToString::to_string);
                let unknown = Vec::from_iter(faults.filter(|fault| !affected.errors.contains(fault)));
                affected.errors.extend(unknown);
            }
        }
    }
}

/// Why the object's manifest would be refused if it were applied anew, where ratcheting does not help.
fn faults(kind: &Kind, object: &Application) -> Vec<String> {
    let mut object = json!(object);
    let mut faults = kind.conform(&mut object, None).map_or_else(|why| vec![why], |conformed| conformed.unknown);
    if let Err(refusal) = kind.validate(&object, None) {
        let causes = refusal.into_status().details.and_then(|details| details.causes).unwrap_or_default();
        let described = causes
            .into_iter()
            .map(|it| format!("{}: {}", it.field.unwrap_or_default(), it.message.unwrap_or_default()));
        // An adopted release keeps a name that a new object could not have.
        faults.extend(described.filter(|fault| !fault.starts_with("metadata.")));
    }
    faults
}
