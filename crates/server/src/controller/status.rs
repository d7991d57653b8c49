//! A definition's status.

use std::time::{Duration, Instant};

use apps_api::definition::{DefinitionStatus, RolloutCounts};
use apps_api::settings::ReleaseSettings;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::json;

use super::rollout::{Progress, tolerance_key};
use crate::Server;
use crate::catalog::Listing;
use crate::host::HostError;

/// Between two writes for one generation, since replicas that briefly disagree would wake each other without end.
const PACE: Duration = Duration::from_millis(900);
/// Before a write that only counts objects as tenants create and delete them.
const IDLE_PACE: Duration = Duration::from_secs(5);
const MAX_WARNINGS: usize = 100;
const MAX_MESSAGE: usize = 4096;

#[derive(Default)]
pub struct Memory {
    written: Option<Instant>,
    /// cozystack's CRD has no status.
    unsupported: bool,
}

pub async fn report(
    server: &Server,
    listing: &Listing,
    progress: Option<Progress>,
    remaining: Option<usize>,
    memory: &mut Memory,
) -> Result<(), HostError> {
    let stored = &listing.definition.status;
    let status = status(server, listing, progress, remaining);
    let uncounted = |status: &DefinitionStatus| DefinitionStatus {
        rollout: status.rollout.map(|counts| RolloutCounts { updated: 0, ..counts }),
        ..status.clone()
    };
    let pace = match () {
        () if memory.unsupported || status == *stored => return Ok(()),
        () if status.observed_generation != stored.observed_generation => Duration::ZERO,
        () if uncounted(&status) == uncounted(stored) => IDLE_PACE,
        () => PACE,
    };
    if memory.written.is_some_and(|at| at.elapsed() < pace) {
        return Ok(());
    }
    memory.written = Some(Instant::now());

    let mut patch = json!({"status": status});
    // In a merge patch, what is left out stays.
    for field in ["warnings", "rollout", "remainingObjects"] {
        patch["status"][field] = patch["status"][field].take();
    }
    let outcome = server.definitions.store.patch(&listing.definition.metadata, Some("status"), patch).await;
    memory.unsupported = outcome.as_ref().is_err_and(|error| error.code() == Some(404));
    outcome
}

fn status(
    server: &Server,
    listing: &Listing,
    progress: Option<Progress>,
    remaining: Option<usize>,
) -> DefinitionStatus {
    let definition = &listing.definition;
    let condition = |type_: &str, holds: bool, (reason, message): (&str, String)| {
        let status = if holds { "True" } else { "False" }.to_owned();
        let unchanged = definition.status.conditions.iter().find(|old| old.type_ == type_ && old.status == status);
        Condition {
            last_transition_time: unchanged
                .map_or_else(|| Time(jiff::Timestamp::now()), |old| old.last_transition_time.clone()),
            message: message.chars().take(MAX_MESSAGE).collect(),
            observed_generation: definition.metadata.generation,
            reason: reason.to_owned(),
            type_: type_.to_owned(),
            status,
        }
    };
    let mut conditions = vec![match &listing.problem {
        Some(problem) => condition("Established", false, (&format!("{:?}", problem.reason), problem.message.clone())),
        None => condition("Established", true, ("Served", "the kind is served".to_owned())),
    }];
    if let Some(progress) = &progress {
        let done = progress.counts.pending + progress.counts.held == 0;
        conditions.push(condition("RolledOut", done, describe(server, listing, progress)));
    }
    if let Some(count) = remaining {
        let message = format!("waiting for {count} objects to be deleted; deleting a definition deletes none");
        conditions.push(condition("Terminating", true, ("ObjectsRemain", message)));
    }

    let all = listing.kind.as_ref().map_or(&[][..], |kind| &kind.warnings);
    let mut warnings: Vec<_> = all.iter().take(MAX_WARNINGS).cloned().collect();
    warnings.extend(
        (all.len() > MAX_WARNINGS)
            .then(|| format!("and {} more; kubectl appdef lint shows all", all.len() - MAX_WARNINGS)),
    );
    DefinitionStatus {
        observed_generation: definition.metadata.generation,
        conditions,
        warnings,
        chart_source: None,
        rollout: progress.map(|progress| progress.counts),
        remaining_objects: remaining.map(|count| count as i64),
    }
}

/// The reason and message of the RolledOut condition. Where the operator has to act, it gives the command.
fn describe(server: &Server, listing: &Listing, progress: &Progress) -> (&'static str, String) {
    let group = &server.config.settings.definitions_group;
    let RolloutCounts { pending, held, failed, .. } = progress.counts;
    let annotate = |key, value| {
        format!(
            "kubectl annotate --overwrite applicationdefinitions.{group} {} {key}={value}",
            listing.definition.name()
        )
    };
    let settings = listing.kind.as_ref().and_then(|kind| kind.release.as_ref().ok());
    match (&progress.halted_by, &progress.refused, settings) {
        (Some(release), ..) if pending > 0 => {
            let command = annotate(tolerance_key(group), failed.to_string());
            (
                "Halted",
                format!(
                    "{failed} updated releases have failed, among them {release}. Fix or revert the change, or go on with: {command}"
                ),
            )
        }
        (_, Some((release, why)), _) => ("Refused", format!("the host refuses the update of {release}: {why}")),
        (.., Some(settings)) if held > 0 => {
            let fields = Vec::from_iter(progress.held_for.iter().cloned()).join(", ");
            let command = annotate(ReleaseSettings::consent_key(group), settings.consent_token());
            let risk = format!("Changing {fields} can make Flux uninstall or strand workloads");
            ("ConsentRequired", format!("{held} releases are held. {risk}. To consent: {command}"))
        }
        _ if pending > 0 => ("Progressing", format!("{pending} releases have yet to get the new settings")),
        _ => ("Complete", "every release has the definition's settings".to_owned()),
    }
}
