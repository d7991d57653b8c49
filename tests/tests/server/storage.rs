//! The release that an object becomes.

use apps_tests::{Kind, definition};
use serde_json::{Value, json};

use crate::{CLUSTER, STORE, Stored};

#[test]
fn an_object_is_one_release_in_the_documented_layout() {
    let stored = Stored::new(&json!({"labels": {"team": "a"}, "annotations": {"x.io/y": "z"}}), json!({"note": "n"}));
    let (object, release) = (stored.object(), stored.release());
    let labels = json!({
        "apps.example.io/application.kind": "Store",
        "apps.example.io/application.group": "apps.example.io",
        "apps.example.io/application.name": "a",
        "apps.example.io-team": "a",
        "sharding.fluxcd.io/key": "tenants",
    });
    assert_eq!(release["metadata"]["labels"], labels);
    assert_eq!(release["metadata"]["annotations"]["apps.example.io-x.io/y"], "z");
    let strategy = json!({"name": "RetryOnFailure", "retryInterval": "30s"});
    let spec = json!({
        "chartRef": {"kind": "OCIRepository", "name": "store", "namespace": "charts"},
        "interval": "5m",
        "maxHistory": 5,
        "serviceAccountName": "default",
        "install": {"timeout": "10m", "strategy": strategy, "disableTakeOwnership": true, "disableWait": true},
        "upgrade": {"timeout": "10m", "strategy": strategy, "disableTakeOwnership": true, "disableWait": true, "chartNameChangeStrategy": "InPlaceUpdate"},
        "values": {"note": "n", "size": 1},
    });
    assert_eq!(release["spec"], spec);
    for field in ["resourceVersion", "generation", "creationTimestamp"] {
        assert_eq!(object["metadata"][field], release["metadata"][field]);
    }
    assert_ne!(object["metadata"]["uid"], release["metadata"]["uid"]);
    assert_eq!(
        [&object["metadata"]["labels"], &object["metadata"]["annotations"]],
        [&json!({"team": "a"}), &json!({"x.io/y": "z"})]
    );
}

#[test]
fn the_definitions_settings_and_annotations_shape_the_release() {
    let mut definition = definition("Shaped", &Value::Null);
    definition["metadata"]["annotations"] = json!({
        "release.cozystack.io/helm-install-timeout": "20m",
        "release.cozystack.io/helm-upgrade-timeout": "1h",
        "release.cozystack.io/helm-install-disable-wait": "true",
    });
    json_patch::merge(
        &mut definition["spec"]["release"],
        &json!({
            "healthCheckExprs": [{"apiVersion": "db.io/v1", "kind": "Db", "current": "status.ready"}],
            "template": {"interval": "1h", "upgrade": {"strategy": {"name": "RemediateOnFailure"}}},
        }),
    );
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    CLUSTER.admin.post(&kind.collection(&namespace), &kind.object("a", json!({}))).expect(201);
    let spec = &CLUSTER.admin.get(&Kind::releases().path(&namespace, "shaped-a")).ok()["spec"];
    assert_eq!([&spec["install"]["timeout"], &spec["upgrade"]["timeout"], &spec["interval"]], ["20m", "1h", "1h"]);
    assert_eq!([&spec["install"]["disableWait"], &spec["upgrade"]["disableWait"]], [true, true]);
    assert_eq!(spec["waitStrategy"]["name"], "poller");
    assert_eq!(spec["upgrade"]["strategy"], json!({"name": "RemediateOnFailure"}));
}

#[test]
fn the_platforms_values_are_hidden_refused_and_kept() {
    let stored = Stored::new(&json!({}), json!({}));
    stored.patch_release(&json!({"spec": {"values": {"_cluster": {"domain": "secret"}}}}));
    assert_eq!(stored.object()["spec"], json!({"size": 1}));
    let refusal = CLUSTER.admin.merge_patch(&stored.path, &json!({"spec": {"_cluster": 1}})).refused(422);
    assert!(refusal.contains("spec._cluster: Forbidden"), "{refusal}");
    for spec in [json!({"size": 2}), Value::Null] {
        CLUSTER.admin.merge_patch(&stored.path, &json!({"spec": spec})).ok();
        assert_eq!(stored.release()["spec"]["values"]["_cluster"], json!({"domain": "secret"}));
    }
}

#[test]
fn keys_that_the_prefix_makes_too_long_still_work() {
    let keys = ["k".repeat(63), format!("{}.io/{}", ["d".repeat(61).as_str(); 4].join("."), "n".repeat(63))];
    let entries: Value = keys.iter().map(|key| (key.as_str(), "v")).collect();
    let stored = Stored::new(&json!({"labels": entries, "annotations": entries}), json!({}));
    assert_eq!(
        [&stored.object()["metadata"]["labels"], &stored.object()["metadata"]["annotations"]],
        [&entries, &entries]
    );
    for (selector, count) in [(format!("{}=v", keys[0]), 1), (format!("!{}", keys[1]), 0)] {
        let list = CLUSTER.admin.get(&format!("{}?labelSelector={selector}", STORE.collection(&stored.namespace))).ok();
        assert_eq!(list["items"].as_array().unwrap().len(), count);
    }
}

#[test]
fn annotations_have_all_the_room_of_a_native_objects() {
    let annotations = json!({"large": "0123456789abcdef".repeat(16 * 1024 - 1)});
    let stored = Stored::new(&json!({"annotations": annotations}), json!({}));
    assert_eq!(stored.object()["metadata"]["annotations"], annotations);
}

#[test]
fn a_tenants_metadata_never_becomes_the_releases_own() {
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": CLUSTER.admin.get("/api/v1/namespaces/default").ok()["metadata"]["uid"]});
    let ours = json!({"apps.example.io/application.kind": "Other", "apps.example.io/finalizers": "x", "sharding.fluxcd.io/key": "mine"});
    let stored = Stored::new(
        &json!({"labels": ours, "annotations": ours, "finalizers": ["x.io/hold"], "ownerReferences": [owner]}),
        json!({}),
    );
    let (object, release) = (&stored.object()["metadata"], &stored.release()["metadata"]);
    assert_eq!(
        [&object["labels"], &object["finalizers"], &object["ownerReferences"]],
        [&ours, &json!(["x.io/hold"]), &json!([owner])]
    );
    assert_eq!([&release["finalizers"], &release["ownerReferences"]], [&Value::Null; 2]);
    assert_eq!(
        [&release["labels"]["apps.example.io/application.kind"], &release["labels"]["sharding.fluxcd.io/key"]],
        ["Store", "tenants"]
    );
}

#[test]
fn a_release_without_our_labels_is_never_read_or_changed() {
    let namespace = CLUSTER.namespace();
    let spec =
        json!({"interval": "1m", "chartRef": {"kind": "OCIRepository", "name": "x"}, "values": {"password": "p"}});
    let foreign =
        CLUSTER.admin.post(&Kind::releases().collection(&namespace), &Kind::releases().object("store-a", spec)).ok();
    let (admin, path, object) = (&CLUSTER.admin, STORE.path(&namespace, "a"), STORE.object("a", json!({})));
    for reply in [admin.get(&path), admin.delete(&path), admin.merge_patch(&path, &json!({"spec": {}}))] {
        assert_eq!(reply.refused(404), r#"stores.apps.example.io "a" not found"#);
    }
    for reply in [admin.post(&STORE.collection(&namespace), &object), admin.apply(&path, "me", &object)] {
        assert_eq!(reply.refused(409), r#"stores.apps.example.io "a" already exists"#);
    }
    assert_eq!(admin.delete(&STORE.collection(&namespace)).ok()["items"], json!([]));
    assert_eq!(admin.get(&Kind::releases().path(&namespace, "store-a")).ok(), foreign);
}

#[test]
fn managed_fields_that_compress_well_are_still_bounded() {
    let stored = Stored::new(&json!({}), json!({}));
    let mut object = stored.object();
    let fields: Value = (0..2000).map(|index| (format!("f:{}{index}", "k".repeat(1000)), json!({}))).collect();
    object["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"] = fields;
    assert!(CLUSTER.admin.put(&stored.path, &object).refused(413).contains("managedFields"));
}

#[test]
fn a_scale_patch_that_names_no_replicas_does_not_scale_to_zero() {
    let mut definition = definition("Unscaled", &Value::Null);
    definition["spec"]["application"]["scale"] = json!({"specReplicasPath": ".spec.replicas"});
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    CLUSTER.admin.post(&kind.collection(&namespace), &kind.object("a", json!({}))).expect(201);
    let scale = format!("{}/scale", kind.path(&namespace, "a"));
    assert!(CLUSTER.admin.merge_patch(&scale, &json!({})).refused(400).contains("cannot be empty"));
    CLUSTER.admin.merge_patch(&scale, &json!({"spec": {"replicas": 0}})).ok();
    assert_eq!(CLUSTER.admin.get(&kind.path(&namespace, "a")).ok()["spec"], json!({"replicas": 0}));
}
