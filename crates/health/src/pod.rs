//! Why a pod does not work. The words leave out what changes by itself, such as a count of restarts: each change of an
//! application's message is a write.

use serde_json::Value;

use crate::json::{condition, items, number, text, true_condition};
use crate::verdict::{Clue, Health, Verdict};

pub const UNSCHEDULABLE: &str = "Unschedulable";
const CRASH_LOOP: &str = "CrashLoopBackOff";

pub fn judge(pod: &Value) -> Verdict {
    let phase = text(pod, "/status/phase");
    if phase == "Succeeded" {
        return Verdict::current("it has completed");
    }
    if phase == "Running" && true_condition(pod, "Ready").is_some() {
        return Verdict::current("it is running");
    }
    let containers = ["/status/initContainerStatuses", "/status/containerStatuses"].map(|at| items(pod, at));
    let mut containers = containers.into_iter().flatten().filter(|container| container["ready"] != true);
    if phase == "Failed" {
        return failed(pod, containers);
    }
    if let Some(refusal) = condition(pod, "PodScheduled").filter(|it| it["reason"] == UNSCHEDULABLE) {
        let message = format!("{UNSCHEDULABLE}: {}", text(refusal, "/message"));
        return Verdict::new(Health::Failed, Clue::Fault, UNSCHEDULABLE, message);
    }
    containers.clone().find_map(fault).unwrap_or_else(|| {
        match containers.find(|container| container["state"]["running"].is_object()).filter(|_| phase == "Running") {
            Some(container) => {
                let message = format!("container {} is running, but not ready", text(container, "/name"));
                Verdict::new(Health::InProgress, Clue::Unready, "ContainersNotReady", message)
            }
            None => Verdict::new(Health::InProgress, Clue::None, "", "it is starting"),
        }
    })
}

fn fault(container: &Value) -> Option<Verdict> {
    let (name, waiting) = (text(container, "/name"), text(container, "/state/waiting/reason"));
    let restarts = number(container, "/restartCount").unwrap_or_default();
    // Between two back-offs the container runs and ends once more, and is still in its loop.
    let has_just_crashed = restarts > 0 && exit(&container["state"]).is_some();
    if waiting == CRASH_LOOP || has_just_crashed {
        let how = exit(&container["state"]).or_else(|| exit(&container["lastState"]));
        let message = format!("container {name} is in {CRASH_LOOP}: it {}", how.as_deref().unwrap_or("keeps ending"));
        return Some(Verdict::new(Health::Failed, Clue::Fault, CRASH_LOOP, message));
    }
    let message = format!("container {name} is in {waiting}: {}", text(container, "/state/waiting/message"));
    (!matches!(waiting, "" | "ContainerCreating" | "PodInitializing"))
        .then(|| Verdict::new(Health::Failed, Clue::Fault, waiting, message.trim_end_matches([':', ' '])))
}

fn failed<'a>(pod: &Value, mut containers: impl Iterator<Item = &'a Value>) -> Verdict {
    let ended = containers.find_map(|it| Some(format!("container {} {}", text(it, "/name"), exit(&it["state"])?)));
    let (reason, message) = match (text(pod, "/status/reason"), ended) {
        ("", ended) => ("PodFailed", ended.unwrap_or_else(|| "it has failed".to_owned())),
        (reason, _) => (reason, format!("{reason}: {}", text(pod, "/status/message"))),
    };
    // An evicted pod of a Deployment stays around long after another has taken its place.
    let clue = if pod["spec"]["restartPolicy"] == "Always" { Clue::None } else { Clue::Fault };
    Verdict::new(Health::Failed, clue, reason, message)
}

/// Not the termination message: that can be the end of the log, which takes more rights to read.
fn exit(state: &Value) -> Option<String> {
    let code = number(state, "/terminated/exitCode").filter(|code| *code != 0)?;
    Some(match text(state, "/terminated/reason") {
        "" => format!("exited with code {code}"),
        reason => format!("exited with code {code} ({reason})"),
    })
}
