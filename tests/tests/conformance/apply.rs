//! What server-side apply does to an object.

use serde_json::json;

use crate::side::{APPLY_PATCH, scenario, with};

#[test]
fn apply_creates_updates_and_removes_what_was_dropped() {
    scenario(|side| {
        side.apply("m", json!({"size": "small", "replicas": 3, "users": {"x": {"password": "p"}, "z": {}}}))
            .expect(201);
        let applied = side.apply("m", json!({"ratio": 0.5, "users": {"z": {"roles": ["r"]}}})).expect(200);
        assert_eq!(applied["spec"], json!({"ratio": 0.5, "replicas": 1, "users": {"z": {"roles": ["r"]}}}));
        assert_eq!(side.apply("m", json!({})).ok()["spec"], json!({"replicas": 1}));
    });
}

#[test]
fn an_item_without_its_defaulted_key_applies_twice_as_one() {
    scenario(|side| {
        let first = side.apply("m", json!({"ports": [{"port": 80}]})).ok();
        assert_eq!(side.apply("m", json!({"ports": [{"port": 80}]})).ok(), first);
        assert_eq!(first["spec"]["ports"], json!([{"port": 80, "protocol": "TCP"}]));
        side.apply("other", json!({"ports": [{"port": 80, "protocol": "UDP"}, {"port": 80, "name": "web"}]})).ok();
    });
}

#[test]
fn conflicts_name_each_manager_and_field_and_force_takes_them() {
    scenario(|side| {
        let spec = |text: &str| json!({"note": text, "args": [text], "ports": [{"port": 80, "name": text}], "placement": {text: "v"}});
        side.apply("first", spec("a")).ok();
        side.merge("/a?fieldManager=editor", json!({"spec": {"size": "small"}})).ok();
        side.apply("second", json!({"note": "b"})).expect(409);
        side.apply("second", with(&spec("b"), "/size", "large")).expect(409);
        side.apply("second", json!({"note": "a"})).ok();
        side.apply("third", json!({"note": "c"})).expect(409);
        side.apply("editor", json!({"size": "large"})).expect(409);
        assert_eq!(side.apply("third&force=true", spec("c")).ok()["spec"]["placement"], json!({"c": "v"}));
    });
}

#[test]
fn lists_are_merged_in_the_appliers_order() {
    scenario(|side| {
        side.apply("one", json!({"tags": ["a", "b", "c", "<&>"]})).ok();
        side.apply("two", json!({"tags": ["x", "c", "y", "a"]})).ok();
        side.apply("one", json!({"tags": ["d", "b", "y"]})).ok();
        assert_eq!(side.apply("two", json!({"tags": []})).ok()["spec"]["tags"], json!(["d", "b", "y"]));
    });
}

#[test]
fn metadata_is_applied_like_any_field() {
    scenario(|side| {
        let owner = json!({"apiVersion": "nowhere.io/v1", "kind": "Owner", "name": "o", "uid": "1"});
        let metadata = json!({"labels": {"a": "1"}, "annotations": {"b": "2"}, "finalizers": ["test.io/a"], "ownerReferences": [owner]});
        side.apply_object("one", &side.object_with("a", metadata, json!({}))).ok();
        let renamed = json!({"finalizers": ["test.io/b"], "ownerReferences": [with(&owner, "/name", "p")]});
        side.apply_object("two", &side.object_with("a", renamed.clone(), json!({}))).expect(409);
        side.apply_object("two&force=true", &side.object_with("a", renamed, json!({}))).ok();
        assert_eq!(side.apply("one", json!({})).ok()["metadata"]["finalizers"], json!(["test.io/b"]));
        side.apply_object("two", &side.object_with("a", json!({"labels": {}, "creationTimestamp": null}), json!({})))
            .ok();
    });
}

#[test]
fn a_configuration_that_cannot_be_merged_is_refused() {
    scenario(|side| {
        side.apply("m", json!({"tags": ["x", "x"]})).expect(500);
        side.apply("m", json!({"ports": [{"port": 80}, {"port": 80, "protocol": "TCP"}]})).expect(500);
        side.apply("m", json!({"ports": [null]})).expect(500);
        side.apply("m", json!({"replicas": "two"})).expect(500);
        side.reworded().apply("m", json!({"size": 1})).expect(500);
        side.reworded().apply("m", json!({"backup": []})).expect(500);
        let object = side.object("a", json!({}));
        side.apply_object("m", &with(&object, "/kind", "Other")).expect(400);
        side.apply_object("m", &with(&object, "/apiVersion", "v1")).expect(400);
        side.apply_object("m", &with(&object, "/metadata/managedFields", json!([{}]))).expect(400);
        side.apply_object("m", &with(&object, "/metadata/namespace", "other")).expect(400);
        side.send("PATCH", "/b?fieldManager=m", APPLY_PATCH, object).expect(400);
        side.get("/a").expect(404);
    });
}

#[test]
fn nulls_in_a_configuration() {
    scenario(|side| {
        let applied = side.apply("m", json!({"note": null, "replicas": null, "extra": {"k": null}})).ok();
        assert_eq!(applied["spec"], json!({"note": null, "replicas": 1, "extra": {"k": null}}));
        side.apply("other", json!({"size": null})).expect(422);
        side.apply("other", json!({"extra": null})).ok();
        side.apply("m", json!({"extra": {"k": {"deeper": 1}}})).ok();
        side.apply("other", json!({"extra": {"k": [1]}})).expect(409);
    });
}

#[test]
fn kubectl_moves_from_client_side_apply() {
    const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    scenario(|side| {
        let manifest = side.object("a", json!({"size": "small", "note": "<a>", "replicas": 2}));
        let annotated = with(&manifest, "/metadata/annotations", json!({LAST_APPLIED: manifest.to_string()}));
        side.post("?fieldManager=kubectl-client-side-apply", &annotated).ok();
        side.merge("/a?fieldManager=autoscaler", json!({"spec": {"replicas": 5}})).ok();
        side.apply("other", json!({"size": "large"})).expect(409);
        side.apply("kubectl", json!({"size": "large", "replicas": 3})).expect(409);
        let moved = side.apply("kubectl", json!({"size": "large", "note": "<b>"})).ok();
        assert!(moved["metadata"]["annotations"][LAST_APPLIED].as_str().is_some_and(|text| text.contains("large")));
    });
}
