//! No release is left without its kind.

use std::sync::{Mutex, mpsc};

use apps_tests::webhook::{Hook, allow};
use apps_tests::{Cluster, Kind, definition, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, status};

#[test]
fn a_deleted_definition_cannot_be_replaced_away() {
    let cluster = Cluster::start();
    cluster.guard();
    let manifest = definition("Replaced", &Value::Null);
    let (kind, path) = (cluster.define(&manifest), cluster.definition_path("replaced"));
    let replace = |more: &[&str]| cluster.kubectl(&["replace", "-f", "-"]).args(more).stdin(manifest.to_string());
    cluster.admin.post(&kind.collection("default"), &kind.object("a", json!({}))).expect(201);
    replace(&[]).ok();
    cluster.admin.wait_object(&path, "its finalizer", |it| it["metadata"]["finalizers"].is_array());

    cluster.admin.delete(&path).ok();
    status(&cluster, "replaced", |status| status["remainingObjects"] == 1);
    wait_until("the policy", || !replace(&["--dry-run=server"]).output().success());
    assert!(replace(&[]).fails().contains("would leave them without a kind"));
    cluster.admin.delete(&kind.path("default", "a")).ok();
    cluster.admin.wait_gone(&path);
}

#[test]
fn a_create_that_outlasts_its_definition_is_taken_back() {
    let (kind, namespace) = (CLUSTER.define(&definition("Outlasted", &Value::Null)), CLUSTER.namespace());
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let hook = Hook::start(&CLUSTER, move |request| {
        let _until_the_test_lets_go = (request["dryRun"] != true).then(|| released.lock().unwrap().recv());
        allow(json!({}))
    });
    let create = |query: &str| CLUSTER.admin.post(&(kind.collection(&namespace) + query), &kind.object("a", json!({})));
    hook.validate(&CLUSTER, &Kind::releases(), "CREATE", &namespace, || create("?dryRun=All"));

    std::thread::scope(|scope| {
        let created = scope.spawn(|| create(""));
        wait_until("the create to reach the webhook", || !hook.take_requests().is_empty());
        CLUSTER.admin.delete(&CLUSTER.definition_path("outlasted")).ok();
        CLUSTER.admin.wait_gone(&CLUSTER.definition_path("outlasted"));
        drop(release);
        assert!(created.join().unwrap().refused(403).contains("terminating"));
    });
    assert_eq!(CLUSTER.admin.get(&Kind::releases().collection(&namespace)).ok()["items"], json!([]));
}

#[test]
fn a_retry_in_a_deletecollection_keeps_the_other_objects_warnings() {
    let (kind, namespace) = (CLUSTER.define(&definition("Warner", &Value::Null)), CLUSTER.namespace());
    let (collection, admin) = (kind.collection(&namespace), CLUSTER.admin.clone());
    for name in ["a", "b"] {
        admin.post(&collection, &kind.object(name, json!({}))).expect(201);
    }
    let [first, second] = ["warner-a", "warner-b"].map(|name| Kind::releases().path(&namespace, name));
    let hook = Hook::start(&CLUSTER, move |request| {
        let object = &request["oldObject"];
        // The first try at `a` finds it changed, once `b` has had its warning.
        if request["dryRun"] != true && object["metadata"]["name"] == "a" && object["spec"] == json!({}) {
            admin.wait_gone(&second);
            admin.merge_patch(&first, &json!({"spec": {"values": {"changed": true}}})).ok();
        }
        allow(json!({"warnings": [format!("{} {}", object["metadata"]["name"], object["spec"])]}))
    });
    let replica = &CLUSTER.replicas[0].admin;
    hook.validate(&CLUSTER, &kind, "DELETE", &namespace, || replica.delete(&format!("{collection}?dryRun=All")));
    assert_eq!(replica.delete(&collection).warnings(), [r#""b" {}"#, r#""a" {"changed":true}"#]);
}
