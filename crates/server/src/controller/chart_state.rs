//! Whether a definition's chart can be had.

use apps_api::settings::ReleaseSettings;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use serde::Deserialize;

use super::survey::ChartUses;

#[derive(Clone, Debug, PartialEq)]
pub enum ChartState {
    Ready(String),
    /// Flux is at work on it.
    Fetching(String),
    /// Each release has a source of its own, and none has tried it.
    Untried,
    /// With a reason and a message.
    Failed(String, String),
}

/// What is kept of a Flux source.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct FluxSource {
    pub metadata: ObjectMeta,
    status: SourceStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct SourceStatus {
    conditions: Vec<Condition>,
}

impl ChartState {
    pub fn failed(reason: &str, message: impl Into<String>) -> Self {
        Self::Failed(reason.to_owned(), message.into())
    }

    /// The state of a HelmChart, or of any other source. A HelmChart says only that its repository has no index, and the
    /// repository says why.
    pub fn of_source(source: &FluxSource, repository: Option<&FluxSource>) -> Self {
        let own = source.state();
        let lacks_index = matches!(&own, Self::Failed(reason, _) if reason == "NoSourceArtifact");
        match repository.map(FluxSource::state) {
            Some(cause @ Self::Failed(..)) if !matches!(own, Self::Ready(_)) => cause,
            Some(fetching @ Self::Fetching(_)) if lacks_index => fetching,
            // The index has just come, and Flux has yet to look at the HelmChart again.
            Some(Self::Ready(_)) if lacks_index => Self::Fetching("Flux has the repository's index".to_owned()),
            _ => own,
        }
    }
}

impl FluxSource {
    fn state(&self) -> ChartState {
        let current = |type_: &str| {
            let is_current =
                |it: &&Condition| it.observed_generation.is_none_or(|seen| Some(seen) == self.metadata.generation);
            self.status.conditions.iter().filter(is_current).find(|condition| condition.type_ == type_)
        };
        // Each retry sets Ready to Unknown, and leaves the last failure in place.
        let failure = current("FetchFailed").or(current("BuildFailed")).filter(|failure| failure.status == "True");
        match (current("Ready"), failure) {
            (Some(ready), _) if ready.status == "True" => ChartState::Ready(ready.message.clone()),
            (_, Some(failure)) => ChartState::failed(&failure.reason, &failure.message),
            (Some(ready), _) if ready.status == "False" => ChartState::failed(&ready.reason, &ready.message),
            (Some(ready), _) => ChartState::Fetching(ready.message.clone()),
            (None, _) => ChartState::Fetching("Flux's source-controller has not looked at the source yet".to_owned()),
        }
    }
}

/// From the state of the one `source`, if there is one, from what the releases say, and from the fields of a release that
/// the host would drop.
pub fn of_definition(
    settings: &ReleaseSettings,
    source: Option<ChartState>,
    uses: &ChartUses,
    dropped: &[String],
) -> ChartState {
    if dropped.iter().any(|path| path == "chart.kind") {
        let message = "--chart-sources=per-release needs helm-controller 1.7 or later; with this one, put a Flux source in each \
                       tenant's namespace, and name it in a chartRef without a namespace";
        return ChartState::failed("FluxTooOld", message);
    }
    if uses.denied {
        let remedy = match &settings.declared.chart {
            Some(chart) if chart.is_oci() && chart.secret_ref.is_none() => "start the server with",
            _ => {
                "put a Flux source in each tenant's namespace, and name it in a chartRef without a namespace. For a public \
                  OCI registry you can instead give release.chart, and start the server with"
            }
        };
        let message = format!(
            "Flux runs with --no-cross-namespace-refs, so releases cannot use a source in another namespace: {remedy} \
             --chart-sources=per-release (the chart's value releases.chartSources)"
        );
        return ChartState::failed("AccessDenied", message);
    }
    match (source, &uses.failed) {
        (Some(state), _) => state,
        (None, _) if uses.fetched => {
            ChartState::Ready("applications have got the chart from their own sources".to_owned())
        }
        (None, Some((release, message))) => ChartState::failed("SourceNotReady", format!("for {release}: {message}")),
        (None, None) => ChartState::Untried,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A source at generation 2, with conditions of a type, status, reason and generation. The message is the reason.
    fn source(conditions: &[(&str, &str, &str, i64)]) -> FluxSource {
        let conditions = Vec::from_iter(conditions.iter().map(|(type_, status, reason, seen)| {
            json!({
                "type": type_, "status": status, "reason": reason, "message": reason, "observedGeneration": seen,
                "lastTransitionTime": "2026-01-01T00:00:00Z",
            })
        }));
        serde_json::from_value(json!({"metadata": {"generation": 2}, "status": {"conditions": conditions}})).unwrap()
    }

    #[test]
    fn the_deepest_cause_is_named_and_a_retry_does_not_hide_it() {
        let no_index = source(&[("Ready", "False", "NoSourceArtifact", 2)]);
        let retrying = source(&[("Ready", "Unknown", "Progressing", 2), ("FetchFailed", "True", "Denied", 2)]);
        assert_eq!(ChartState::of_source(&no_index, Some(&retrying)), ChartState::failed("Denied", "Denied"));
        assert!(matches!(ChartState::of_source(&no_index, Some(&source(&[]))), ChartState::Fetching(_)));
        let fetched = source(&[("Ready", "True", "Pulled", 2)]);
        assert!(matches!(ChartState::of_source(&no_index, Some(&fetched)), ChartState::Fetching(_)));
        assert_eq!(ChartState::of_source(&fetched, Some(&retrying)), ChartState::Ready("Pulled".into()));
    }

    #[test]
    fn a_verdict_on_an_earlier_spec_does_not_count() {
        assert!(matches!(
            ChartState::of_source(&source(&[("Ready", "True", "Pulled", 1)]), None),
            ChartState::Fetching(_)
        ));
    }
}
