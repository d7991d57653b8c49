//! The rules of kstatus, by which Flux waits, with messages that say more.

use serde_json::Value;

use crate::id::group;
use crate::json::{condition, number, text, true_condition};
use crate::verdict::{Clue, Health, Verdict};
use crate::{pod, workloads};

pub fn judge(object: &Value, waits_for_jobs: bool) -> Verdict {
    let kind = (group(text(object, "/apiVersion")), text(object, "/kind"));
    if object["metadata"]["deletionTimestamp"].is_string() {
        let clue = if kind == ("", "Pod") { Clue::None } else { Clue::Progress };
        return Verdict::new(Health::Terminating, clue, "Terminating", "it is being deleted");
    }
    if kind == ("apps", "Deployment") && object["spec"]["paused"] == true {
        return Verdict::current("it is paused");
    }
    generic(object).unwrap_or_else(|| match kind {
        ("", "Pod") => pod::judge(object),
        ("", "PersistentVolumeClaim") => claim(object),
        ("", "Service") if object["spec"]["type"] == "LoadBalancer" && text(object, "/spec/clusterIP").is_empty() => {
            Verdict::in_progress("it has no address yet")
        }
        ("", "Service" | "Secret" | "ConfigMap") | ("batch", "CronJob") | ("policy", "PodDisruptionBudget") => {
            Verdict::current("")
        }
        ("apps", "Deployment") => workloads::deployment(object),
        ("apps", "ReplicaSet") => workloads::replica_set(object),
        ("apps", "StatefulSet") => workloads::stateful_set(object),
        ("apps", "DaemonSet") => workloads::daemon_set(object),
        ("batch", "Job") => workloads::job(object, waits_for_jobs),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        _ => match condition(object, "Ready") {
            Some(ready) if ready["status"] == "False" => {
                Verdict::of_condition(Health::InProgress, Clue::Symptom, ready)
            }
            Some(ready) if ready["status"] == "Unknown" => {
                Verdict::of_condition(Health::InProgress, Clue::Progress, ready)
            }
            ready => Verdict::current(ready.map_or("", |ready| text(ready, "/message"))),
        },
    })
}

/// For an object whose status speaks of an earlier spec.
pub fn unobserved(object: &Value) -> Option<Verdict> {
    let is_behind = number(object, "/metadata/generation")? != number(object, "/status/observedGeneration")?;
    is_behind.then(|| Verdict::in_progress("its controller has not seen the latest change"))
}

fn generic(object: &Value) -> Option<Verdict> {
    let when = |type_, health, clue| Some(Verdict::of_condition(health, clue, true_condition(object, type_)?));
    unobserved(object)
        .or_else(|| when("Stalled", Health::Failed, Clue::Symptom))
        .or_else(|| when("Reconciling", Health::InProgress, Clue::Progress))
}

fn claim(object: &Value) -> Verdict {
    match text(object, "/status/phase") {
        "Bound" => Verdict::current(format!("Bound {}", text(object, "/status/capacity/storage"))),
        "Lost" => Verdict::new(Health::Failed, Clue::Storage, "ClaimLost", "its volume is gone"),
        _ => Verdict::new(Health::InProgress, Clue::Unbound, "ClaimNotBound", "it is Pending, not bound to a volume"),
    }
}

fn definition(object: &Value) -> Verdict {
    let refusal = |type_| condition(object, type_).filter(|it| it["status"] == "False" && it["reason"] != "Installing");
    match (refusal("NamesAccepted").or_else(|| refusal("Established")), true_condition(object, "Established")) {
        (Some(refusal), _) => Verdict::of_condition(Health::Failed, Clue::Fault, refusal),
        (None, Some(_)) => Verdict::current(""),
        (None, None) => Verdict::in_progress("it is not established yet"),
    }
}
