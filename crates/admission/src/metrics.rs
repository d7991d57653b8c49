//! What operators can see of admission.

use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

/// Names come from the cluster's administrators, and a policy's may hold any character.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Label(String);

impl EncodeLabelValue for Label {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> std::fmt::Result {
        self.0.replace(['"', '\\', '\n'], "_").encode(encoder)
    }
}

type Labels = [(&'static str, Label); 3];

fn labels(pairs: [(&'static str, &str); 3]) -> Labels {
    pairs.map(|(name, value)| (name, Label(value.to_owned())))
}

pub(crate) struct Metrics {
    violations: Family<Labels, Counter>,
    webhook_calls: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            violations: Family::default(),
            webhook_calls: Family::new_with_constructor(|| {
                Histogram::new([0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0])
            }),
        };
        let help = "Requests that failed an admission policy, by what was done about it";
        registry.register("apps_admission_policy_violations", help, metrics.violations.clone());
        let help = "Calls of admission webhooks, by their outcome";
        registry.register("apps_admission_webhook_duration_seconds", help, metrics.webhook_calls.clone());
        metrics
    }

    pub fn violation(&self, policy: &str, binding: &str, action: &str) {
        self.violations.get_or_create(&labels([("policy", policy), ("binding", binding), ("action", action)])).inc();
    }

    pub fn webhook_call(&self, name: &str, phase: &str, outcome: &str, took: Duration) {
        let labels = labels([("name", name), ("type", phase), ("outcome", outcome)]);
        self.webhook_calls.get_or_create(&labels).observe(took.as_secs_f64());
    }
}
