//! kstatus' rules for the kinds that make pods.

use serde_json::Value;

use crate::json::{condition, number, text, true_condition};
use crate::verdict::{Clue, Health, Verdict};

fn count(object: &Value, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or_default()
}

fn replicas(object: &Value) -> i64 {
    number(object, "/spec/replicas").unwrap_or(1)
}

/// In progress while one of these counts of the status is below `wanted`.
fn short(object: &Value, wanted: i64, counts: &[(&str, &str)]) -> Option<Verdict> {
    let (field, what) = counts.iter().find(|(field, _)| count(object, field) < wanted)?;
    Some(Verdict::in_progress(format!("{} of {wanted} pods are {what}", count(object, field))))
}

fn surplus(object: &Value) -> Option<Verdict> {
    (count(object, "replicas") > replicas(object))
        .then(|| Verdict::in_progress("not all its old pods have been replaced"))
}

fn all_ready(wanted: i64) -> Verdict {
    Verdict::current(format!("{wanted} of {wanted} pods are ready"))
}

/// A quota or an admission policy refuses its pods.
fn refused(object: &Value) -> Option<Verdict> {
    true_condition(object, "ReplicaFailure").map(|it| Verdict::of_condition(Health::InProgress, Clue::Fault, it))
}

pub fn deployment(object: &Value) -> Verdict {
    let progressing = condition(object, "Progressing");
    if let Some(late) = progressing.filter(|it| it["reason"] == "ProgressDeadlineExceeded") {
        return Verdict::of_condition(Health::Failed, Clue::Symptom, late);
    }
    // Without a deadline the controller never sets the condition.
    let has_deadline = number(object, "/spec/progressDeadlineSeconds").is_some_and(|it| it != i64::from(i32::MAX));
    let is_rolled_out = !has_deadline
        || progressing.is_some_and(|it| it["status"] == "True" && it["reason"] == "NewReplicaSetAvailable");
    let is_available = is_rolled_out && true_condition(object, "Available").is_some();
    let counts = [
        ("readyReplicas", "ready"),
        ("replicas", "created"),
        ("updatedReplicas", "up to date"),
        ("availableReplicas", "available"),
    ];
    short(object, replicas(object), &counts)
        .or_else(|| surplus(object))
        .or_else(|| (!is_available).then(|| Verdict::in_progress("it is not available yet")))
        .map_or_else(|| all_ready(replicas(object)), |waiting| refused(object).unwrap_or(waiting))
}

pub fn replica_set(object: &Value) -> Verdict {
    let counts = [("readyReplicas", "ready"), ("fullyLabeledReplicas", "labelled"), ("availableReplicas", "available")];
    refused(object)
        .or_else(|| short(object, replicas(object), &counts))
        .or_else(|| surplus(object))
        .unwrap_or_else(|| all_ready(replicas(object)))
}

pub fn stateful_set(object: &Value) -> Verdict {
    let wanted = replicas(object);
    let outdated = || match number(object, "/spec/updateStrategy/rollingUpdate/partition") {
        // kstatus calls such a set current even with no pod at all.
        _ if text(object, "/spec/updateStrategy/type") == "OnDelete" => None,
        Some(partition) => short(object, wanted - partition, &[("updatedReplicas", "up to date")]),
        None => {
            let is_split = text(object, "/status/currentRevision") != text(object, "/status/updateRevision");
            (is_split || count(object, "currentReplicas") < wanted)
                .then(|| Verdict::in_progress("its pods are being replaced"))
        }
    };
    short(object, wanted, &[("readyReplicas", "ready"), ("replicas", "created")])
        .or_else(|| surplus(object))
        .or_else(outdated)
        .unwrap_or_else(|| all_ready(wanted))
}

pub fn daemon_set(object: &Value) -> Verdict {
    let observed = number(object, "/status/observedGeneration");
    let Some(wanted) = observed.and(number(object, "/status/desiredNumberScheduled")) else {
        return Verdict::in_progress("its controller has not seen it yet");
    };
    let counts = [
        ("numberReady", "ready"),
        ("currentNumberScheduled", "scheduled"),
        ("updatedNumberScheduled", "up to date"),
        ("numberAvailable", "available"),
    ];
    short(object, wanted, &counts).unwrap_or_else(|| all_ready(wanted))
}

/// kstatus is content with a Job that has started. Flux waits for its end, unless it is told not to.
pub fn job(object: &Value, waits: bool) -> Verdict {
    match (true_condition(object, "Complete"), true_condition(object, "Failed")) {
        (Some(_), _) => Verdict::current("it has completed"),
        (_, Some(failed)) => Verdict::of_condition(Health::Failed, Clue::Symptom, failed),
        _ if object["spec"]["suspend"] == true => Verdict::current("it is suspended"),
        _ if text(object, "/status/startTime").is_empty() => Verdict::in_progress("it has not started"),
        _ if waits => Verdict::in_progress("it has not completed yet"),
        _ => Verdict::current("it is running"),
    }
}
