//! Upgrading the server under running applications. The fixtures are what version 0.1.0 stored and served, as kubectl
//! printed them.

use apps_tests::{Cluster, condition, read_yaml};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::REGISTRY;

const NAMESPACE: &str = "upgraded";

fn stored(file: &str) -> Vec<Value> {
    serde_json::from_value(read_yaml(format!("tests/fixtures/0.1.0/{file}.yaml"))["items"].take()).unwrap()
}

/// Without what the host assigns, or Flux reports.
fn portable(object: &Value) -> Value {
    let mut object = object.clone();
    let assigned = json!({"uid": null, "resourceVersion": null, "creationTimestamp": null, "generation": null});
    json_patch::merge(&mut object, &json!({"metadata": assigned, "status": null}));
    object
}

/// The UID that 0.1.0 gave the object of a release.
fn uid_of(release: &Value) -> String {
    let digest = Sha256::digest(release["metadata"]["uid"].as_str().unwrap());
    uuid::Builder::from_random_bytes(digest[..16].try_into().unwrap()).into_uuid().to_string()
}

#[test]
fn the_objects_and_their_uids_stay_and_helm_upgrades_nothing() {
    let cluster = Cluster::options().flux().start();
    let (admin, server) = (&cluster.admin, &cluster.replicas[0]);
    let create =
        |object: &Value| admin.post(cluster.path_of(object).rsplit_once('/').unwrap().0, &portable(object)).ok();
    server.stop();
    for namespace in [NAMESPACE, "charts"] {
        admin.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).ok();
    }
    cluster.installer(NAMESPACE);
    for definition in stored("definitions") {
        let name = create(&definition)["metadata"]["name"].as_str().unwrap().to_owned();
        admin
            .merge_patch(
                &format!("{}/status", cluster.definition_path(&name)),
                &json!({"status": definition["status"]}),
            )
            .ok();
        cluster.apply_yaml(&format!(
            "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {{name: {name}, namespace: charts}},
              spec: {{url: '{}/{name}', ref: {{tag: 1.0.0}}, insecure: true, interval: 1h}}}}",
            REGISTRY.url
        ));
    }
    let (releases, objects) = (stored("releases"), stored("objects"));
    let paths = Vec::from_iter(releases.iter().map(|release| cluster.path_of(&create(release))));
    let is_paused = |release: &Value| release["spec"]["suspend"] == true;
    let settled =
        |path: &String| admin.wait_object(path, "Flux", |it| is_paused(it) || it["status"]["observedGeneration"] == 1);
    let before = Vec::from_iter(paths.iter().map(settled));

    server.start();
    cluster.wait_available();
    for (name, count) in [("cache", 3), ("website", 1)] {
        admin.wait_object(&cluster.definition_path(name), "this server's status", |it| {
            it["status"]["versions"][0]["applications"] == count && condition(it, "RolledOut")["status"] == "True"
        });
    }
    for (index, object) in objects.iter().enumerate() {
        assert_eq!(object["metadata"]["uid"], uid_of(&releases[index]));
        let path = cluster.path_of(object);
        let now = if is_paused(&before[index]) {
            admin.get(&path).ok()
        } else {
            admin.wait_condition(&path, "Ready", "True")
        };
        assert_eq!((portable(&now), &now["metadata"]["uid"]), (portable(object), &json!(uid_of(&before[index]))));

        // The first write through this version, and then a fresh look by Flux.
        let annotations = json!({"apps.example.io/reconcile-requested-at": "now"});
        admin.merge_patch(&path, &json!({"metadata": {"annotations": annotations}})).ok();
        let is_handled = |it: &Value| is_paused(it) || it["status"]["lastHandledReconcileAt"] == "now";
        let after = admin.wait_object(&paths[index], "the reconcile", is_handled);
        assert_eq!((&after["spec"], &after["metadata"]["generation"]), (&releases[index]["spec"], &json!(1)));
    }
    let revisions =
        cluster.kubectl(&["get", "secrets", "-n", NAMESPACE, "-l", "owner=helm", "-o", "jsonpath={..labels.version}"]);
    assert_eq!(revisions.ok(), "1 1 1");

    // The pause is still the tenant's to lift.
    let paused = cluster.path_of(&objects[1]);
    admin.merge_patch(&paused, &json!({"metadata": {"annotations": {"apps.example.io/suspend": "false"}}})).ok();
    admin.wait_condition(&paused, "Ready", "True");
}
