//! What an object's status says of its values and outputs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::application::{Application, Binding};
use crate::kind::Kind;
use crate::release::Release;

impl Kind {
    /// Adds that to an object whose status is otherwise complete.
    pub(crate) fn report_values(&self, release: &Release, object: &mut Application) {
        let (report, status) = (self.layout.report(release), &mut object.status);
        let fault = |type_: &str, reason: &str, message| Condition {
            type_: type_.into(),
            status: "False".into(),
            reason: reason.into(),
            message,
            observed_generation: release.metadata.generation,
            last_transition_time: release
                .metadata
                .creation_timestamp
                .clone()
                .unwrap_or(Time(jiff::Timestamp::UNIX_EPOCH)),
        };
        // Whoever has waited for a new application reads its outputs next.
        let ready = status.conditions.iter_mut().find(|it| it.type_ == "Ready" && it.status == "True");
        if let Some(ready) = ready.filter(|_| report.awaited && !self.outputs.is_empty()) {
            *ready = Condition {
                status: "Unknown".into(),
                ..fault("Ready", "Checking", "its outputs are being read".into())
            };
        }
        status.conditions.extend(report.problem.map(|why| fault("OutputsResolved", "Unresolved", why)));
        (status.outputs, status.binding) = (report.outputs, report.binding.map(|name| Binding { name }));
        self.layout.offset_generations(release, object);
    }
}
