//! A host whose HelmRelease CRD lacks some of our settings.

use apps_tests::{Cluster, condition, corpus, definition};
use serde_json::{Value, json};

/// The paths of the leaves in `sent` that `stored` lacks.
fn missing(path: &str, sent: &Value, stored: &Value) -> Vec<String> {
    match sent.as_object() {
        _ if stored.is_null() => vec![path.trim_start_matches('.').to_owned()],
        Some(fields) => {
            fields.iter().flat_map(|(key, field)| missing(&format!("{path}.{key}"), field, &stored[key])).collect()
        }
        None => Vec::new(),
    }
}

#[test]
#[ignore = "needs CORPUS"]
fn the_definition_names_every_setting_that_flux_1_5_drops() {
    let crd = corpus::root().join("data/flux/helmreleases-1.5.yaml");
    let cluster = Cluster::options().release_crd(crd).server_args(&["--chart-sources=per-release"]).start();
    let mut manifest = definition("Old", &Value::Null);
    let template = json!({"postRenderStrategy": "combined", "install": {"disableWiat": true}, "timeout": "1m"});
    json_patch::merge(
        &mut manifest["spec"],
        &json!({"application": {"valuesSchema": "{}"}, "release": {"template": template}}),
    );
    let (kind, path) = (cluster.define(&manifest), cluster.definition_path("old"));
    let object = kind.object("a", json!({}));
    cluster.admin.post(&kind.collection("default"), &object).expect(201);

    let sent = cluster
        .run(&apps_tests::built("kubectl-appdef"), &["render", "-o", "json", "-f", "-"])
        .stdin(object.to_string())
        .json();
    let stored = cluster.admin.get(&apps_tests::Kind::releases().path("default", "old-a")).ok();
    let dropped = missing("", &sent["spec"], &stored["spec"]);
    assert_eq!(dropped, ["install.disableWiat", "postRenderStrategy", "upgrade.chartNameChangeStrategy"]);
    cluster.admin.wait_object(&path, "a warning for each", |it| {
        dropped.iter().all(|field| it["status"]["warnings"].to_string().contains(&format!("has no {field} in")))
    });

    let chart = json!({"repository": "oci://127.0.0.1:1", "name": "old", "version": "1.0.0"});
    cluster.admin.merge_patch(&path, &json!({"spec": {"release": {"chartRef": null, "chart": chart}}})).ok();
    cluster.admin.wait_object(&path, "the cause", |it| condition(it, "ChartReady")["reason"] == "FluxTooOld");
}
