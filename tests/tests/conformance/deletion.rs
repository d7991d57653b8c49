//! Delete, deletecollection and finalizers.

use serde_json::json;

use crate::side::{JSON, YAML, names, scenario, version, with};

#[test]
fn preconditions_guard_a_delete() {
    scenario(|side| {
        for (name, metadata) in [("free", json!({})), ("held", json!({"finalizers": ["test.io/hold"]}))] {
            let (live, path) = (side.create(name, metadata, json!({})), format!("/{name}"));
            side.send("DELETE", &path, JSON, json!({"preconditions": {"uid": "other"}})).expect(409);
            side.send("DELETE", &path, JSON, json!({"preconditions": {"resourceVersion": "1"}})).expect(409);
            let exact = json!({"uid": live["metadata"]["uid"], "resourceVersion": version(&live)});
            side.send(
                "DELETE",
                &path,
                JSON,
                json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": exact}),
            )
            .ok();
        }
    });
}

#[test]
fn delete_options_are_validated() {
    scenario(|side| {
        side.create("a", json!({}), json!({}));
        for query in ["propagationPolicy=Sideways", "propagationPolicy=Orphan&orphanDependents=true", "dryRun=Some"] {
            side.delete(&format!("/a?{query}")).expect(422);
            side.delete(&format!("?{query}")).expect(422);
        }
        side.reworded().delete("/a?gracePeriodSeconds=soon").expect(400);
        side.send("DELETE", "/a", YAML, "gracePeriodSeconds: 30").ok();
        side.get("/a").expect(404);
    });
}

#[test]
fn finalizers_hold_an_object_until_the_last_is_removed() {
    scenario(|side| {
        let live = side.create("a", json!({"finalizers": ["test.io/a", "test.io/b"]}), json!({}));
        let mut watch = side.watch(&format!("?resourceVersion={}", version(&live)));
        let deleting = side.delete("/a").ok();
        assert!(deleting["metadata"]["deletionTimestamp"].is_string());
        assert_eq!(side.delete("/a").ok(), deleting);
        side.post("", &side.object("a", json!({}))).expect(409);
        side.put("/a", &with(&deleting, "/metadata/finalizers", json!(["test.io/a", "test.io/new"]))).expect(422);
        assert_eq!(side.put("/a", &with(&deleting, "/metadata/deletionTimestamp", json!(null))).ok(), deleting);
        side.merge("/a", json!({"metadata": {"finalizers": ["test.io/b"]}, "spec": {"size": "large"}})).ok();
        side.merge("/a?dryRun=All", json!({"metadata": {"finalizers": null}})).ok();
        side.get("/a").ok();
        side.merge("/a", json!({"metadata": {"finalizers": null}})).ok();
        side.get("/a").expect(404);
        assert_eq!(side.changes(&mut watch, 3), ["MODIFIED a", "MODIFIED a", "DELETED a"]);
    });
}

#[test]
fn the_propagation_policy_chooses_the_collectors_finalizer() {
    scenario(|side| {
        side.create("plain", json!({}), json!({}));
        side.create("orphaning", json!({"finalizers": ["orphan"]}), json!({}));
        for query in ["", "propagationPolicy=Foreground"] {
            side.delete(&format!("/plain?dryRun=All&{query}")).ok();
            side.delete(&format!("/orphaning?dryRun=All&{query}")).ok();
        }
        side.delete("/plain?orphanDependents=false").ok();
        side.delete("/orphaning?propagationPolicy=Background").ok();
        assert_eq!(names(&side.get("").ok()), [""; 0]);
    });
}

#[test]
fn deletecollection_honours_selectors_and_finalizers() {
    scenario(|side| {
        side.create("a", json!({"labels": {"k": "v"}}), json!({}));
        side.create("b", json!({"labels": {"k": "v"}, "finalizers": ["test.io/hold"]}), json!({}));
        side.create("c", json!({}), json!({}));
        side.create("d", json!({}), json!({}));
        side.delete("?labelSelector=k in").expect(400);
        assert_eq!(names(&side.delete("?labelSelector=none").ok()), [""; 0]);
        assert_eq!(names(&side.delete("?labelSelector=k=v").ok()), ["a", "b"]);
        assert_eq!(names(&side.delete("?fieldSelector=metadata.name=c").ok()), ["c"]);
        assert_eq!(names(&side.get("").ok()), ["b", "d"]);
        side.delete("").ok();
        assert_eq!(names(&side.get("").ok()), ["b"]);
    });
}
