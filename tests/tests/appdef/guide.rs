//! The operator's guide, followed to the letter.

use std::path::Path;

use apps_tests::{Cluster, corpus, follow_guide};

use crate::support::*;

fn follow_the_guide(chart: &Path) {
    follow_guide(&Cluster::start(), "docs/operators.md", ("CHART", chart.as_ref()));
}

#[test]
fn the_guide_works_with_a_chart_of_the_same_shape() {
    let schema = r#"{"properties": {"replicaCount": {"type": "integer"}, "persistence": {"properties": {"size": {"type": "string"}}}}}"#;
    let values = "{replicaCount: 1, persistence: {size: 50Mi}, image: {repository: example/alerts}}";
    follow_the_guide(
        folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", values), ("values.schema.json", schema)]).as_ref(),
    );
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_chart_of_the_guide_works() {
    follow_the_guide(&corpus::root().join("data/charts/alertmanager"));
}
