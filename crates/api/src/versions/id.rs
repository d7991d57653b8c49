//! What names a version of a definition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::definition::{Chart, ChartRef};

/// One version of one chart, as `<repository>/<name>:<version>`, or a source of the operator's, as
/// `<kind>/[<namespace>/]<name>`. Empty where neither is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VersionId(Arc<str>);

impl VersionId {
    /// That of `chart`, or else of `source`.
    pub fn new(chart: Option<&Chart>, source: Option<&ChartRef>) -> Self {
        let text = match (chart, source) {
            (Some(chart), _) => format!("{}/{}:{}", chart.identity().0, chart.name, chart.version),
            (None, Some(ChartRef { kind, namespace: Some(namespace), name, .. })) => {
                format!("{kind}/{namespace}/{name}")
            }
            (None, Some(ChartRef { kind, name, .. })) => format!("{kind}/{name}"),
            (None, None) => String::new(),
        };
        Self(text.into())
    }

    /// The whole of it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The chart's version, which is what a pin names. A source of the operator's has none.
    pub fn number(&self) -> Option<&str> {
        self.parts().map(|(_, number)| number)
    }

    /// For people.
    pub fn label(&self) -> &str {
        self.number().unwrap_or(&self.0)
    }

    /// Whether both are versions of one chart.
    pub fn is_same_chart(&self, other: &Self) -> bool {
        self.parts().zip(other.parts()).is_some_and(|((ours, _), (theirs, _))| ours == theirs)
    }

    /// For ordering the versions of one chart.
    pub fn semver(&self) -> Option<semver::Version> {
        parse(self.number()?)
    }

    fn parts(&self) -> Option<(&str, &str)> {
        self.0.rsplit_once(':').filter(|_| self.0.contains("://"))
    }
}

/// A chart's version, which may start with a `v`.
pub(crate) fn parse(text: &str) -> Option<semver::Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}
