//! The operator's guide: its `sh` blocks are run in order, and its `text` blocks are what they print.

use std::path::Path;

use apps_tests::{Cluster, built, corpus, program, repository};

use crate::support::*;

fn follow_the_guide(chart: &Path) {
    let guide = std::fs::read_to_string(repository().join("docs/operators.md")).expect("the guide is there");
    let blocks = |language| guide.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language));
    let script: String = blocks("sh\n").collect();

    let cluster = Cluster::start();
    let folders =
        [built("kubectl-appdef"), program("kubectl")].map(|file| file.with_file_name("").display().to_string());
    let path = format!("{}:{}", folders.join(":"), std::env::var("PATH").expect("PATH is set"));
    let mut run = cluster.run("bash".as_ref(), &["-euo", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
    run.command.current_dir(cluster.sandbox.folder());
    let printed = run.env("PATH", path).env("CHART", chart).ok();

    let expected: Vec<_> =
        blocks("text\n").flat_map(str::lines).flat_map(|line| line.split("...")).map(str::trim).collect();
    assert!(expected.len() > 5);
    assert_says(&printed, &expected);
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
