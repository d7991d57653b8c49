//! Waves, and what `RolledOut` says of applications that fail.

use apps_tests::{INSTALLER, NAMESPACE, condition, definition};
use serde_json::{Value, json};

use crate::support::{BROKEN, CLUSTER, Product, assert_says, showing};

#[test]
fn a_wave_of_namespaces_soaks_and_waits_for_approval_and_new_objects_get_what_theirs_has() {
    let rollout = json!({"rollout": {"waves": [{"namespaceSelector": {"matchLabels": {"stage": "test"}}, "soak": "5s", "approve": true}]}});
    let product = Product::new(&CLUSTER, "Staged", &rollout);
    let early = CLUSTER.tenant(&[&product.kind]);
    CLUSTER.kubectl(&["label", "namespace", &early.namespace, "stage=test"]).ok();
    CLUSTER.installer(&early.namespace);
    let create_early = |name: &str| {
        let object = product.kind.object(name, json!({"level": "info"}));
        early.client.post(&product.kind.collection(&early.namespace), &object).expect(201);
        early.client.wait_condition(&product.kind.path(&early.namespace, name), "Ready", "True")["status"]["version"]
            .take()
    };
    assert_eq!(create_early("a"), "1.0.0");
    product.install(&["a"]);

    product.release("2.0.0", &showing("level"), &rollout);
    product.wait_rollout("Soaking");
    assert_eq!(product.wait_rollout("ApprovalRequired")["status"]["versionSummary"], "2.0.0 (1), 1.0.0 (1)");
    assert_says(&product.wait_up_to_date("a", "Waiting"), &["it runs 1.0.0, and the newest is 2.0.0"]);
    product.pin("a", Some("2.0.0")).refused(422);
    product.install(&["new"]);
    assert_eq!((create_early("new"), product.on("1.0.0").len()), (json!("2.0.0"), 2));

    product.follow_advice("ApprovalRequired");
    assert_eq!(product.wait_rollout("Complete")["status"]["versionSummary"], "2.0.0 (4)");
}

#[test]
fn one_that_failed_before_neither_halts_nor_is_called_complete() {
    let product = Product::new(&CLUSTER, "Ailing", &json!({}));
    product.install(&["b", "c"]);
    product.create("a", &json!({})).expect(201);
    product.tenant.client.wait_condition(&product.path("a"), "Ready", "False");
    product.release("2.0.0", &showing("level"), &json!({}));
    assert_eq!(product.wait_rollout("Failing")["status"]["failing"][0]["name"], "a");
    assert_eq!(product.on("2.0.0").len(), 3);
    product.patch("a", &json!({"spec": {"level": "info"}})).ok();
    product.wait_rollout("Complete");
}

#[test]
fn a_source_that_is_moved_under_its_applications_shows_as_failing() {
    let product = Product::new(&CLUSTER, "Unused", &json!({}));
    product.repository.publish("app", "2.0.0", &[("templates/all.yaml", BROKEN)]);
    let source = |kind: &str, spec: Value| {
        let metadata = json!({"name": "moved", "namespace": NAMESPACE});
        CLUSTER.apply(
            &json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": kind, "metadata": metadata, "spec": spec}),
        );
    };
    let point_at = |version: &str| {
        let repository = json!({"kind": "HelmRepository", "name": "moved"});
        source("HelmChart", json!({"chart": "app", "version": version, "sourceRef": repository, "interval": "1h"}));
    };
    source("HelmRepository", json!({"url": product.repository.url}));
    point_at("1.0.0");
    let mut definition = definition("Moved", &Value::Null);
    let chart = json!({"kind": "HelmChart", "name": "moved", "namespace": NAMESPACE});
    json_patch::merge(
        &mut definition["spec"]["release"],
        &json!({"chartRef": chart, "template": {"serviceAccountName": INSTALLER}}),
    );
    let kind = CLUSTER.define(&definition);
    let namespace = &product.tenant.namespace;
    CLUSTER.admin.post(&kind.collection(namespace), &kind.object("a", json!({"level": "info"}))).expect(201);
    CLUSTER.admin.wait_condition(&kind.path(namespace, "a"), "Ready", "True");

    point_at("2.0.0");
    let failing = CLUSTER.admin.wait_condition(&CLUSTER.definition_path("moved"), "RolledOut", "False");
    assert_eq!(
        (&condition(&failing, "RolledOut")["reason"], &failing["status"]["failing"][0]["name"]),
        (&json!("Failing"), &json!("a"))
    );
    point_at("1.0.0");
    CLUSTER.admin.wait_condition(&CLUSTER.definition_path("moved"), "RolledOut", "True");
}
