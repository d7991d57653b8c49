//! Where a rollout stands, by its definition's status.

use apps_api::definition::DefinitionStatus;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use serde::Deserialize;

/// As much of a definition as tells of its rollout.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub metadata: ObjectMeta,
    pub status: DefinitionStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The status is of an earlier generation, so nothing in it counts.
    Unobserved,
    UnderWay,
    AwaitsConsent,
    Complete,
    /// It will not complete unless someone acts.
    Stuck,
}

#[derive(Debug, PartialEq, Eq)]
pub struct State {
    pub phase: Phase,
    pub reason: String,
    pub message: String,
}

impl Definition {
    pub fn state(&self) -> State {
        let generation = self.metadata.generation;
        let condition = |name: &str| {
            let conditions = self.status.conditions.iter().filter(|_| self.status.observed_generation == generation);
            conditions.filter(|it| it.observed_generation == generation).find(|it| it.type_ == name)
        };
        let by = |phase, it: &Condition| State { phase, reason: it.reason.clone(), message: it.message.clone() };
        let mut preconditions = ["Established", "ChartReady"].into_iter().filter_map(condition);
        if let Some(cause) = preconditions.find(|it| it.status == "False") {
            let what = if cause.type_ == "Established" {
                "the kind is not served as written"
            } else {
                "the chart cannot be had"
            };
            return State { message: format!("{what}: {}", cause.message), ..by(Phase::Stuck, cause) };
        }
        let Some(rolled_out) = condition("RolledOut") else {
            let message = format!("the server has not reported on generation {} yet", generation.unwrap_or_default());
            return State { phase: Phase::Unobserved, reason: "Pending".into(), message };
        };
        match (rolled_out.reason.as_str(), condition("ChartReady").filter(|it| it.reason == "Fetching")) {
            ("Halted" | "Failing" | "Refused" | "Incompatible", _) => by(Phase::Stuck, rolled_out),
            ("ApprovalRequired" | "ConsentRequired", _) => by(Phase::AwaitsConsent, rolled_out),
            // With no application to move, the rollout is complete before the chart is known to exist.
            (_, Some(fetching)) => by(Phase::UnderWay, fetching),
            _ if rolled_out.status == "True" => by(Phase::Complete, rolled_out),
            _ => by(Phase::UnderWay, rolled_out),
        }
    }

    /// How many applications are updated, and how many there are.
    pub fn progress(&self) -> Option<(u64, u64)> {
        let counts = self.status.rollout.filter(|_| self.status.observed_generation == self.metadata.generation)?;
        Some((counts.updated.try_into().ok()?, (counts.updated + counts.pending + counts.held).try_into().ok()?))
    }

    /// As in `3 on 2.0.0 (1 failing), 7 on 1.0.0`.
    pub fn versions(&self) -> String {
        let used = self.status.versions.iter().filter(|it| it.applications > 0);
        let parts = used.map(|it| {
            let failing = if it.failing > 0 { format!(" ({} failing)", it.failing) } else { String::new() };
            format!("{} on {}{failing}", it.applications, it.version)
        });
        Vec::from_iter(parts).join(", ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn phase(observed: i64, conditions: &[(&str, &str, &str)]) -> Phase {
        let conditions = Vec::from_iter(conditions.iter().map(|(name, status, reason)| {
            json!({
                "type": name, "status": status, "reason": reason, "message": "", "observedGeneration": observed,
                "lastTransitionTime": "2020-01-01T00:00:00Z",
            })
        }));
        let status = json!({"observedGeneration": observed, "conditions": conditions});
        Definition::deserialize(json!({"metadata": {"generation": 2}, "status": status})).unwrap().state().phase
    }

    #[test]
    fn only_the_present_generation_counts_and_only_with_its_chart() {
        let complete = ("RolledOut", "True", "Complete");
        assert_eq!(phase(2, &[complete]), Phase::Complete);
        assert_eq!(phase(1, &[complete]), Phase::Unobserved);
        assert_eq!(phase(1, &[("RolledOut", "False", "Halted"), ("ChartReady", "False", "Any")]), Phase::Unobserved);
        assert_eq!(phase(2, &[complete, ("ChartReady", "Unknown", "Fetching")]), Phase::UnderWay);
        assert_eq!(phase(2, &[complete, ("ChartReady", "Unknown", "Untried")]), Phase::Complete);
        assert_eq!(phase(2, &[complete, ("ChartReady", "False", "Any")]), Phase::Stuck);
        assert_eq!(phase(2, &[("Established", "False", "InvalidSchema")]), Phase::Stuck);
    }

    #[test]
    fn each_reason_ends_the_wait_or_does_not() {
        for (expected, reasons) in [
            (Phase::Stuck, &["Halted", "Failing", "Refused", "Incompatible"][..]),
            (Phase::AwaitsConsent, &["ApprovalRequired", "ConsentRequired"]),
            (Phase::UnderWay, &["Progressing", "Soaking", "OfALaterServer"]),
        ] {
            reasons.iter().for_each(|reason| assert_eq!(phase(2, &[("RolledOut", "False", reason)]), expected));
        }
    }
}
