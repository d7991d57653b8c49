//! From a chart's address to an installed application, under Flux's lockdown.

use apps_tests::{Access, ChartRepository, Cluster};
use serde_json::{Value, json};

use crate::support::{App, definition_of};

/// Publishes a chart that installs one ConfigMap, with the chart's version.
fn publish(repository: &ChartRepository, version: &str) -> Value {
    let template =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {version: '{{ .Chart.Version }}'}}";
    repository.publish("app", version, &[("templates/version.yaml", template)])
}

fn installed_version(app: &App) -> Value {
    app.wait_ready("True");
    app.list("api/v1", "configmaps?fieldSelector=metadata.name=chart")[0]["data"]["version"].clone()
}

#[test]
fn under_fluxs_lockdown_each_release_has_a_source_of_its_own() {
    let lockdown = ["--no-cross-namespace-refs=true", "--default-service-account=default"];
    let cluster =
        Cluster::options().helm_controller_args(&lockdown).server_args(&["--chart-sources=per-release"]).start();
    let registry = ChartRepository::oci(&cluster.sandbox, Access::Public);
    let kind = cluster.define(&definition_of("Locked", &publish(&registry, "1.0.0")));
    let app = App::create_on(&cluster, &kind, json!({}));
    // An OCIRepository adds the digest.
    assert!(installed_version(&app).as_str().unwrap().starts_with("1.0.0+"));
    let sources = || app.list("apis/source.toolkit.fluxcd.io/v1", "ocirepositories").len();
    assert_eq!(sources(), 1);

    app.tenant.kubectl(&["delete", "locked", "a"]).ok();
    apps_tests::wait_until("the source to go with its release", || sources() == 0);
}
