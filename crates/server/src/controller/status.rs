//! A definition's status.

use std::time::{Duration, Instant};

use apps_api::definition::{DefinitionStatus, RolloutCounts};
use apps_api::settings::ReleaseSettings;
use apps_client::HostError;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::json;

use super::chart_state::ChartState;
use super::rolled_out;
use super::survey::Survey;
use crate::catalog::{CatalogEntry, Definitions, Marks};

/// Between two writes that only change counts.
const PACE: Duration = Duration::from_millis(900);
/// Before a write that only counts objects as tenants create and delete them.
const IDLE_PACE: Duration = Duration::from_secs(5);
/// Before the status is tried again on a CRD that has none, such as cozystack's, unless the definition changes.
const UNSUPPORTED_PACE: Duration = Duration::from_secs(30);
const MAX_WARNINGS: usize = 100;
const MAX_MESSAGE: usize = 4096;
/// By this field Flux upgrades a release whose chart has a new name. Without it, Flux uninstalls first.
const IN_PLACE: &str = "upgrade.chartNameChangeStrategy";

/// What the controller has found out about a definition.
#[derive(Default)]
pub struct Observed {
    pub survey: Option<Survey>,
    /// Why its version could not be stored.
    pub unkept: Option<String>,
    pub chart: Option<ChartState>,
    /// The objects that a deleted definition waits for.
    pub remaining: Option<usize>,
    /// The settings that the host would drop.
    pub dropped: Vec<String>,
    pub name_warnings: Vec<String>,
}

#[derive(Default)]
pub struct Memory {
    /// When the last write was tried, on which resourceVersion, and whether the host had no such path.
    tried: Option<(Instant, Option<String>, bool)>,
}

/// Writes the status if it has changed. Returns how long a write that is not due yet has to wait.
pub async fn report(
    definitions: &Definitions,
    entry: &CatalogEntry,
    observed: &Observed,
    memory: &mut Memory,
) -> Result<Option<Duration>, HostError> {
    let (metadata, stored) = (&entry.definition.metadata, &entry.definition.status);
    let status = status(&definitions.marks, entry, observed, Timestamp::now());
    if status == *stored {
        return Ok(None);
    }
    if let Some((at, version, unsupported)) = &memory.tried {
        let pace = match (*version == metadata.resource_version, unsupported) {
            (true, true) => UNSUPPORTED_PACE,
            // The watch has yet to bring our write, and another on this version would conflict.
            (true, false) => PACE,
            (false, _) => pace(stored, &status),
        };
        if let Some(wait) = pace.checked_sub(at.elapsed()) {
            return Ok(Some(wait));
        }
    }

    let mut patch = json!({"status": status});
    // In a merge patch, what is left out stays.
    for field in [
        "warnings",
        "rollout",
        "remainingObjects",
        "chartSource",
        "versions",
        "versionSummary",
        "failing",
        "held",
        "consent",
    ] {
        patch["status"][field] = patch["status"][field].take();
    }
    for field in ["apiVersion", "namespace"].into_iter().filter(|_| status.chart_source.is_some()) {
        patch["status"]["chartSource"][field] = patch["status"]["chartSource"][field].take();
    }
    let outcome = definitions.api.patch(metadata, Some("status"), patch).await;
    let unsupported = outcome.as_ref().is_err_and(|error| error.code() == Some(404));
    memory.tried = Some((Instant::now(), metadata.resource_version.clone(), unsupported));
    if unsupported {
        return Ok(Some(UNSUPPORTED_PACE));
    }
    outcome?;
    rolled_out::announce(&definitions.api, &entry.definition, &status).await;
    Ok(None)
}

/// How long after the last write this change is worth another.
fn pace(stored: &DefinitionStatus, new: &DefinitionStatus) -> Duration {
    let uncounted = |status: &DefinitionStatus| DefinitionStatus {
        rollout: status.rollout.map(|counts| RolloutCounts { updated: 0, ..counts }),
        versions: Vec::new(),
        version_summary: None,
        ..status.clone()
    };
    let verdicts = |status: &DefinitionStatus| {
        let conditions = status.conditions.iter().map(|it| (it.type_.clone(), it.status.clone(), it.reason.clone()));
        (status.observed_generation, status.warnings.len(), Vec::from_iter(conditions))
    };
    match () {
        () if verdicts(new) != verdicts(stored) => Duration::ZERO,
        () if uncounted(new) == uncounted(stored) => IDLE_PACE,
        () => PACE,
    }
}

fn status(marks: &Marks, entry: &CatalogEntry, observed: &Observed, now: Timestamp) -> DefinitionStatus {
    let definition = &entry.definition;
    let condition = |type_: &str, status: &str, reason: &str, message: &str| {
        let unchanged = definition.status.conditions.iter().find(|old| old.type_ == type_ && old.status == status);
        Condition {
            last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            message: message.chars().take(MAX_MESSAGE).collect(),
            observed_generation: definition.metadata.generation,
            reason: reason.to_owned(),
            type_: type_.to_owned(),
            status: status.to_owned(),
        }
    };
    let mut conditions = vec![match &entry.problem {
        Some(problem) => condition("Established", "False", &format!("{:?}", problem.reason), &problem.message),
        None => condition("Established", "True", "Served", "the kind is served"),
    }];
    conditions.extend(observed.chart.as_ref().map(|chart| match chart {
        ChartState::Ready(message) => condition("ChartReady", "True", "Fetched", message),
        ChartState::Fetching(message) => condition("ChartReady", "Unknown", "Fetching", message),
        ChartState::Untried => condition(
            "ChartReady",
            "Unknown",
            "Untried",
            "each application has its own source, and none has used it yet",
        ),
        ChartState::Failed(reason, message) => condition("ChartReady", "False", reason, message),
    }));
    let settings = entry.kind.as_ref().and_then(|kind| kind.release.as_ref().ok());
    let survey = observed.survey.as_ref();
    let consent = survey.zip(settings).and_then(|(survey, settings)| rolled_out::awaited_consent(survey, settings));
    if let Some(survey) = survey {
        let (reason, message) = rolled_out::describe(marks, definition.name(), survey, consent.as_deref());
        conditions.push(condition("RolledOut", if reason == "Complete" { "True" } else { "False" }, reason, &message));
    }
    // kstatus, and so Flux and Helm, read only these two.
    let is_under_way = |it: &&Condition| matches!(it.reason.as_str(), "Fetching" | "Progressing" | "Soaking");
    // What one tenant's object does is no reason for the operator's Kustomization to fail.
    let is_tenants = |it: &&Condition| matches!(it.reason.as_str(), "Incompatible" | "Failing");
    let stalled = conditions
        .iter()
        .find(|it| it.status == "False" && !is_under_way(it) && !is_tenants(it))
        .map(|cause| ("Stalled", cause));
    let summary = stalled.or(conditions.iter().find(is_under_way).map(|cause| ("Reconciling", cause)));
    conditions.extend(summary.map(|(type_, cause)| condition(type_, "True", &cause.reason, &cause.message)));
    if let Some(count) = observed.remaining {
        let message = format!("waiting for {count} objects to be deleted; deleting a definition deletes none");
        conditions.push(condition("Terminating", "True", "ObjectsRemain", &message));
    }

    DefinitionStatus {
        observed_generation: definition.metadata.generation,
        conditions,
        warnings: warnings(entry, observed),
        chart_source: settings.and_then(ReleaseSettings::chart_source),
        rollout: survey.map(|survey| survey.counts),
        versions: survey.iter().flat_map(|survey| &survey.versions).map(|(_, used)| used.clone()).collect(),
        version_summary: survey.and_then(rolled_out::version_summary),
        failing: survey.map(|survey| survey.failing.clone()).unwrap_or_default(),
        held: survey.map(|survey| survey.held.clone()).unwrap_or_default(),
        consent,
        remaining_objects: observed.remaining.map(|count| count as i64),
    }
}

fn warnings(entry: &CatalogEntry, observed: &Observed) -> Vec<String> {
    let dropped = observed.dropped.iter().map(|path| {
        let effect = if path == IN_PLACE {
            ". So a chart of another name makes Flux uninstall each application first"
        } else {
            ""
        };
        format!("spec.release: the cluster's Flux has no {path} in a HelmRelease, and the setting is dropped{effect}")
    });
    let compiled = entry.kind.as_ref().map_or(&[][..], |kind| &kind.warnings);
    let unkept = observed.unkept.iter().map(|why| {
        format!("this version cannot be kept, so after a change of chart its objects could not be edited until they move: {why}")
    });
    let mut warnings =
        Vec::from_iter(unkept.chain(dropped).chain(observed.name_warnings.iter().chain(compiled).cloned()));
    let more = warnings.drain(MAX_WARNINGS.min(warnings.len())..).count();
    warnings.extend((more > 0).then(|| format!("and {more} more; kubectl appdef lint shows all")));
    warnings
}
