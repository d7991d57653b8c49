//! What the controllers need to know of every release, without parsing it.

use apps_api::definition::ChartRef;
use apps_api::rollout::RolloutState;
use apps_api::values::Source;
use apps_api::{Layout, Release};

pub struct Summary {
    pub rollout: RolloutState,
    /// The name of the HelmChart that it refers to.
    pub helm_chart: Option<Box<str>>,
    pub chart: ChartUse,
    pub is_wired: bool,
    /// The applications that its references read.
    pub uses: Box<[Source]>,
}

/// Whether Flux got the chart for a release.
#[derive(Clone, Debug, PartialEq)]
pub enum ChartUse {
    /// Flux has not said so for its present spec.
    Untried,
    Fetched,
    /// Flux forbids references to other namespaces.
    Denied,
    /// With Flux's message.
    Failed(Box<str>),
}

impl Summary {
    pub fn of(release: &Release, layout: &Layout) -> Self {
        let ready = release.condition("Ready").filter(|ready| ready.observed_generation == release.metadata.generation);
        let is_attempted = release.status.as_ref().is_some_and(|status| status.last_attempted_revision.is_some());
        let source = release.spec.get::<ChartRef>("chartRef").filter(|source| source.kind == "HelmChart");
        Self {
            rollout: RolloutState::of(release, layout),
            is_wired: layout.is_wired(release),
            uses: layout.used_applications(release).into_iter().collect(),
            helm_chart: source.map(|source| source.name.into()),
            chart: match ready.map(|ready| (ready.reason.as_str(), ready.message.as_str())) {
                Some(("AccessDenied", _)) => ChartUse::Denied,
                Some(("SourceNotReady" | "ArtifactFailed", message)) => ChartUse::Failed(message.into()),
                Some(_) if is_attempted => ChartUse::Fetched,
                _ => ChartUse::Untried,
            },
        }
    }
}
