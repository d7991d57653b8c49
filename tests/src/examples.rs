//! What is in `examples/`.

use serde_json::Value;

use crate::files::entries;
use crate::{ChartRepository, read_yaml, repository};

/// Pushes the example charts, each at its own version.
pub fn publish(to: &ChartRepository) {
    for chart in entries(&repository().join("examples/charts")) {
        to.publish_folder(
            &chart,
            read_yaml(chart.join("Chart.yaml"))["version"].as_str().expect("a chart has a version"),
        );
    }
}

/// The example definitions, with their charts in the repository at `url`.
pub fn definitions(url: &str) -> Vec<Value> {
    let mut definitions: Vec<_> = entries(&repository().join("examples/definitions")).iter().map(read_yaml).collect();
    for address in definitions.iter_mut().filter_map(|it| it.pointer_mut("/spec/release/chart/repository")) {
        *address = url.into();
    }
    definitions
}
