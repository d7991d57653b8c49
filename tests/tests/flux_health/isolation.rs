//! A tenant learns nothing outside their application's tree.

use apps_tests::{condition, image, wait_until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::*;

/// All that the tenant can read of an application, but for what they wrote themselves.
fn everything(app: &App) -> String {
    let read = |end: &str| app.tenant.client.get(&format!("{}{end}", app.path));
    format!("{} {} {}", read("").ok()["status"], read("/resources").ok(), read("/log").text())
}

/// Starts a pod whose log, container and trouble would all give it away.
fn private_pod(app: &App, name: &str, metadata: Value) {
    let spec = json!({"containers": [{"name": "private", "image": image::CRASHING}]});
    let pod = object("v1", "Pod", name, json!({"metadata": metadata, "spec": spec}));
    wait_until("the default account", || app.cluster.admin.post(&app.at("pods"), &pod).code == 201);
    app.cluster.append_log(&app.namespace, name, "private", "private words");
}

#[test]
fn forged_labels_and_owners_and_a_pods_name_reach_nothing() {
    let (app, other) = (SHARED.ready(&[web("any"), service()]), SHARED.prepare(&SHARED.stack));
    let set = app.list("apps/replicasets").remove(0);
    let labels = &app.list("apps/deployments")[0]["metadata"]["labels"];
    let owners = |uid: &Value| json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": set["metadata"]["name"], "uid": uid}]);
    // The garbage collector would take these for their absent owners.
    let held = |mut metadata: Value| {
        metadata["finalizers"] = json!(["example.io/hold"]);
        metadata
    };
    private_pod(&app, "private-labelled", json!({"labels": with(labels.clone(), json!({"app": "web"}))}));
    private_pod(&app, "private-plain", json!({}));
    for (place, name, uid) in
        [(&app, "private-namesake", &json!("1")), (&other, "private-abroad", &set["metadata"]["uid"])]
    {
        private_pod(place, name, held(json!({"labels": {"app": "web"}})));
        app.cluster
            .admin
            .merge_patch(&place.at(&format!("pods/{name}")), &json!({"metadata": {"ownerReferences": owners(uid)}}))
            .ok();
    }
    let forged =
        with(workload("Deployment", "private", pod_spec(image::CRASHING)), json!({"metadata": {"labels": labels}}));
    app.cluster.admin.post(&app.at("apps/deployments"), &forged).ok();

    assert!(!everything(&app).contains("private"), "{}", everything(&app));
    assert_eq!(condition(&app.wait_ready(), "Ready")["reason"], "InstallSucceeded");
    let escape = format!("../../{}/pods/private-abroad", other.namespace);
    for pod in ["private-labelled", "private-plain", "private-namesake", "private-abroad", &escape, "no-such-pod"] {
        let refusal = app.tenant.client.get(&format!("{}/log?pod={pod}", app.path)).refused(404);
        assert_eq!(refusal, format!("the application has no pod \"{pod}\""));
    }

    // Nor does another's object that takes the name of one of its own.
    app.cluster.admin.delete(&app.at("services/web")).ok();
    app.cluster
        .admin
        .post(
            &app.at("services"),
            &with(service(), json!({"spec": {"type": "ExternalName", "externalName": "private.example"}})),
        )
        .ok();
    app.wait_cause(&["ObjectMissing"]);
    assert!(!everything(&app).contains("private"));
}

#[test]
fn an_owner_that_a_tenant_gives_an_application_brings_in_nothing_that_it_owns() {
    let app = SHARED.prepare(&SHARED.stack);
    // Custom kinds are searched only below a custom resource.
    let group = app.custom_kinds(&["Db"]);
    let app = app.create(&[object(&format!("{group}/v1"), "Db", "main", json!({}))]);
    let owned_by = |owner: &Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        json!({"ownerReferences": [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]})
    };
    private_pod(&app, "private-owned", owned_by(&app.wait_ready()));
    let database = app.list(&format!("{group}/dbs")).remove(0);
    app.tenant.client.merge_patch(&app.path, &json!({"metadata": owned_by(&database)})).ok();

    assert!(!everything(&app).contains("private"), "{}", everything(&app));
    assert_eq!(app.tree(), ["0 Db Current"]);
}

#[test]
fn a_chart_that_names_anothers_object_shows_nothing_of_it() {
    let (app, other) = (SHARED.prepare(&SHARED.stack), SHARED.prepare(&SHARED.stack));
    [&app, &other].iter().for_each(|place| private_pod(place, "target", json!({})));
    let named = |namespace: &str| {
        object("v1", "Pod", "target", json!({"metadata": {"namespace": namespace}, "spec": pod_spec("any")}))
    };
    let (near, far) = (named(&app.namespace), named(&other.namespace));
    let app = app.create(&[service(), hook(near.clone(), "test"), hook(far.clone(), "post-delete")]);
    app.wait_ready();
    assert_eq!(app.tree(), ["0 Service Current"]);

    for objects in [near, far.clone(), hook(far, "pre-upgrade")] {
        app.set(&[service(), objects]);
        app.tenant.client.wait_condition(&app.path, "Ready", "False");
        assert!(!everything(&app).contains("private"), "{}", everything(&app));
        app.tenant.client.get(&format!("{}/log?pod=target", app.path)).expect(404);
    }
}

#[test]
fn no_reply_holds_the_data_of_a_secret_or_a_config_map() {
    let app = SHARED.ready(&["Secret", "ConfigMap"].map(|kind| object("v1", kind, "keys", json!({}))));
    let encoded = BASE64_STANDARD.encode("hunter2");
    let copy = json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}});
    let secret = app
        .cluster
        .admin
        .merge_patch(&app.at("secrets/keys"), &json!({"metadata": copy, "data": {"key": encoded}}))
        .ok();
    app.cluster.admin.merge_patch(&app.at("configmaps/keys"), &json!({"data": {"key": "hunter2"}})).ok();
    let about = json!({"kind": "Secret", "name": "keys", "namespace": app.namespace, "uid": secret["metadata"]["uid"]});
    let event = json!({"metadata": {"name": "e"}, "involvedObject": about, "message": "Secret keys: Invalid value: \"hunter2\": too short"});
    app.cluster.admin.post(&app.at("events"), &event).ok();

    let shown = everything(&app);
    assert!(shown.contains("too short") && !shown.contains("hunter2") && !shown.contains(&encoded), "{shown}");
    assert_eq!(app.tree(), ["0 ConfigMap Current", "0 Secret Current"]);
}
