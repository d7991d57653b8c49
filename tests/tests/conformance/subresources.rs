//! `status` and `scale`.

use serde_json::{Value, json};

use crate::side::{APPLY_PATCH, JSON_PATCH, scenario, with};

pub fn scale(replicas: i64) -> Value {
    json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}, "spec": {"replicas": replicas}})
}

#[test]
fn status_reads_as_the_object() {
    scenario(|side| {
        side.get("/a/status").expect(404);
        let live = side.create("a", json!({}), json!({}));
        assert_eq!(side.get("/a/status").ok(), live);
    });
}

#[test]
fn scale_reads_and_writes_the_replicas() {
    scenario(|side| {
        side.get("/a/scale").expect(404);
        side.put("/a/scale", &scale(1)).expect(404);
        side.create("a", json!({"labels": {"k": "v"}}), json!({"replicas": 2}));
        let read = side.get("/a/scale").ok();
        side.put("/a/scale", &with(&read, "/spec/replicas", 3)).ok();
        side.put("/a/scale", &with(&read, "/spec/replicas", 4)).expect(409);
        side.put("/a/scale?fieldManager=unconditional", &scale(4)).ok();
        side.get("/a").ok();
        side.merge("/a/scale?fieldManager=merger", json!({"spec": {"replicas": 5}})).ok();
        side.send("PATCH", "/a/scale", JSON_PATCH, json!([{"op": "replace", "path": "/spec/replicas", "value": 6}]))
            .ok();
        side.put("/a/scale", &scale(-1)).expect(422);
        side.put("/a/scale", &with(&scale(1), "/metadata/name", "b")).expect(400);
        side.reworded().put("/a/scale", &with(&scale(1), "/spec/replicas", "two")).expect(400);
        assert_eq!(side.get("/a").ok()["spec"]["replicas"], 6);
        side.apply("m", json!({"replicas": 7})).expect(409);
        side.put("/a/scale", &scale(0)).ok();
        side.apply("m", json!({"replicas": 7})).ok();

        side.create("bare", json!({}), Value::Null);
        side.get("/bare/scale").expect(500);
        side.merge("/bare/scale", json!({"spec": {"replicas": 2}})).ok();
        side.get("/bare").ok();
    });
}

#[test]
fn an_applied_scale_shares_or_conflicts() {
    scenario(|side| {
        side.apply("owner", json!({"replicas": 2, "size": "small"})).ok();
        side.send("PATCH", "/a/scale?fieldManager=scaler", APPLY_PATCH, scale(3)).expect(409);
        side.send("PATCH", "/a/scale?fieldManager=sharer", APPLY_PATCH, scale(2)).ok();
        side.get("/a").ok();
    });
}
