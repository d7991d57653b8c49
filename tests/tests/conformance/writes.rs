//! Create and update.

use apps_tests::host_before;
use serde_json::{Value, json};

use crate::side::{JSON, JSON_PATCH, MERGE_PATCH, name, names, scenario, version, with};

#[test]
fn an_object_is_created_read_updated_and_deleted() {
    scenario(|side| {
        side.get("/a").expect(404);
        let created = side.create("a", json!({"labels": {"k": "v"}}), json!({"backup": {}, "ports": [{"port": 80}]}));
        assert_eq!(side.get("/a").ok(), created);
        side.post("", &side.object("a", json!({}))).expect(409);
        let updated = side.put("/a", &with(&created, "/spec/replicas", 2)).ok();
        assert_eq!(updated["metadata"]["generation"], 2);
        let labelled = side.put("/a", &with(&updated, "/metadata/labels/k", "w")).ok();
        assert_eq!(labelled["metadata"]["generation"], 2);
        side.delete("/a").ok();
        side.delete("/a").expect(404);
        side.put("/a", &with(&labelled, "/metadata/uid", "")).expect(404);
    });
}

#[test]
fn a_spec_may_be_absent_null_or_removed() {
    scenario(|side| {
        let created = side.create("a", json!({}), Value::Null);
        assert_eq!(created.get("spec"), None);
        side.merge("/a", json!({"spec": {}})).ok();
        side.merge("/a", json!({"spec": null})).ok();
        side.post("", &side.object("b", json!([]))).expect(422);
    });
}

#[test]
fn a_stale_update_is_refused_and_the_newer_value_stays() {
    scenario(|side| {
        let stale = side.create("a", json!({}), json!({}));
        side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        side.put("/a", &with(&stale, "/spec/replicas", 3)).expect(409);
        side.put("/a", &stale).expect(409);
        side.merge("/a", json!({"metadata": {"resourceVersion": version(&stale)}, "spec": {"replicas": 3}}))
            .expect(409);
        side.apply_object(
            "m&force=true",
            &with(&side.object("a", json!({})), "/metadata/resourceVersion", version(&stale)),
        )
        .expect(409);
        assert_eq!(side.get("/a").ok()["spec"]["replicas"], 2);
    });
}

#[test]
fn a_write_that_changes_nothing_keeps_its_resource_version() {
    scenario(|side| {
        side.apply("m", json!({"ratio": 2})).expect(201);
        let live = side.age("/a").ok();
        let replies = [
            side.put("/a", &live),
            side.put("/a", &with(&live, "/status", json!({"version": "mine"}))),
            side.put("/a", &with(&live, "/metadata/generation", 7)),
            side.merge("/a", json!({})),
            side.merge("/a", json!({"spec": {"ratio": 2, "replicas": null}, "metadata": {"labels": {}}})),
            side.send("PATCH", "/a", JSON_PATCH, "[]"),
            side.apply("m", json!({"ratio": 2})),
        ];
        replies.iter().for_each(|reply| assert_eq!(reply.ok(), live));
        if !host_before(34, "an apply that has a status") {
            let with_status = with(&side.object("a", json!({"ratio": 2})), "/status", json!({"version": "mine"}));
            assert_eq!(side.apply_object("m", &with_status).ok(), live);
        }
    });
}

#[test]
fn a_dry_run_returns_the_result_and_stores_nothing() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({}));
        let held = side.create("b", json!({"finalizers": ["test.io/hold"]}), json!({}));
        let changed = with(&live, "/spec/size", "large");
        let replies = [
            side.post("?dryRun=All", &side.object("new", json!({"size": "large"}))),
            side.put("/a?dryRun=All", &changed),
            side.merge("/a?dryRun=All", json!({"spec": {"size": "large"}})),
            side.apply("m&dryRun=All", json!({"size": "large"})),
            side.apply_object("m&dryRun=All", &side.object("new", json!({"size": "large"}))),
        ];
        replies.iter().for_each(|reply| assert_eq!(reply.ok()["spec"], changed["spec"]));
        side.post("?dryRun=All", &side.object("a", json!({}))).expect(409);
        side.merge("/a/scale?dryRun=All", json!({"spec": {"replicas": 5}})).ok();
        side.delete("/a?dryRun=All").ok();
        side.delete("/b?dryRun=All").ok();
        side.send("DELETE", "/a", JSON, json!({"dryRun": ["All"], "propagationPolicy": "Foreground"})).ok();
        assert_eq!(names(&side.delete("?dryRun=All").ok()), ["a", "b"]);
        assert_eq!(side.get("").ok()["items"], json!([live, held]));
    });
}

#[test]
fn a_name_is_generated() {
    scenario(|side| {
        let object = side.object_with("", json!({"generateName": "db-"}), json!({}));
        let created = side.client.post(&side.path(""), &object).expect(201);
        assert!(name(&created).starts_with("db-") && name(&created).len() == 8, "{created}");
        side.note("the object", with(&created, "/metadata/name", "db-"));
        let long = side.object_with("", json!({"generateName": "a".repeat(100)}), json!({}));
        side.client.post(&side.path(""), &long).expect(201);
        assert_eq!(name(&side.create("given", json!({"generateName": "db-"}), json!({}))), "given");
        side.post("", &side.object("", json!({}))).expect(422);
    });
}

#[test]
fn the_server_sets_its_own_metadata() {
    scenario(|side| {
        let past = "2001-01-01T00:00:00Z";
        let forged = json!({"uid": "mine", "generation": 9, "creationTimestamp": past, "deletionTimestamp": past, "selfLink": "/x"});
        let live = side
            .post("", &with(&side.object_with("a", forged, json!({})), "/status", json!({"version": "1"})))
            .expect(201);
        assert_eq!(side.put("/a", &with(&live, "/metadata/creationTimestamp", past)).ok(), live);
        assert_eq!(side.put("/a", &with(&live, "/metadata/uid", "")).ok(), live);
        side.put("/a", &with(&live, "/metadata/uid", "other")).expect(409);
        side.merge("/a", json!({"metadata": {"uid": "other"}})).expect(422);
        side.put("/a", &with(&live, "/metadata/deletionTimestamp", past)).expect(422);
        side.put("/a", &with(&live, "/metadata/deletionGracePeriodSeconds", 5)).expect(422);
        side.put("/a", &with(&live, "/metadata/resourceVersion", "")).expect(422);
        side.post("", &side.object_with("b", json!({"resourceVersion": "5"}), json!({}))).expect(500);
        side.apply_object("m", &side.object_with("b", json!({"uid": "gone"}), json!({}))).expect(409);
    });
}

#[test]
fn the_body_must_agree_with_the_path() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({}));
        side.put("/a", &with(&live, "/metadata/name", "b")).expect(400);
        side.put("/a", &with(&live, "/metadata/namespace", "other")).expect(400);
        side.merge("/a", json!({"metadata": {"name": "b"}})).expect(400);
        side.merge("/a", json!({"metadata": {"namespace": "other"}})).expect(400);
        let new = side.object("b", json!({}));
        side.post("", &with(&new, "/metadata/namespace", "other")).expect(400);
        side.post("", &with(&new, "/apiVersion", "other.io/v1")).expect(400);
        side.post("", &with(&new, "/kind", "Other")).expect(422);
        side.reworded().post("", &with(&new, "/kind", "")).expect(400);
        side.reworded().post("", &with(&new, "/metadata/labels", json!({"k": 1}))).expect(400);
        for body in ["", "{", "[]", "null"] {
            side.reworded().send("POST", "", JSON, body).expect(400);
        }
    });
}

#[test]
fn metadata_is_validated() {
    let owner = json!({"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1", "controller": true});
    scenario(|side| {
        side.create("a", json!({}), json!({}));
        let invalid = [
            json!({"labels": {"a/b/c": "v"}}),
            json!({"labels": {"k": "-"}}),
            json!({"labels": {"k": "v".repeat(64)}}),
            json!({"annotations": {"no spaces": ""}}),
            json!({"annotations": {"big": "x".repeat(256 << 10)}}),
            json!({"finalizers": ["no spaces.io/x"]}),
            json!({"finalizers": ["orphan", "foregroundDeletion"]}),
            json!({"ownerReferences": [{}]}),
        ];
        for metadata in invalid {
            side.post("", &side.object_with("b", metadata.clone(), json!({}))).expect(422);
            side.merge("/a", json!({"metadata": metadata})).expect(422);
        }
        let two_controllers = json!({"ownerReferences": [owner, with(&owner, "/uid", "2")]});
        side.reworded().merge("/a", json!({"metadata": two_controllers})).expect(422);

        let doubtful = json!({"finalizers": ["bare", "dotted.io"], "ownerReferences": [owner, owner]});
        assert_eq!(side.post("?dryRun=All", &side.object_with("b", doubtful.clone(), json!({}))).warnings().len(), 3);
        assert_eq!(side.merge("/a?dryRun=All", json!({"metadata": doubtful})).warnings().len(), 3);
    });
}

#[test]
fn every_valid_key_and_the_whole_annotation_budget_can_be_used() {
    scenario(|side| {
        let prefix = vec!["p".repeat(62); 4].join(".");
        let keys = ["k".repeat(63), format!("{prefix}/k"), "apps.example.io/application.kind".to_owned()];
        let entries = Value::from_iter(keys.iter().map(|key| (key, "v")));
        side.create("a", json!({"labels": entries, "annotations": with(&entries, "/UPPER.io", "")}), json!({}));
        side.create("b", json!({"annotations": {"big": "x".repeat((256 << 10) - 3), }}), json!({}));
        for key in &keys {
            assert_eq!(names(&side.get(&format!("?labelSelector={key}=v")).ok()), ["a"]);
        }
        side.merge("/a", json!({"metadata": {"annotations": {"UPPER.io/Key": "v"}}})).ok();
    });
}

#[test]
fn the_schema_is_enforced_on_every_verb() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({"engine": "one"}));
        for (field, value) in
            [("size", json!("huge")), ("replicas", json!(-1)), ("engine", json!("two")), ("tags", json!(["x", "x"]))]
        {
            side.put("/a", &with(&live, &format!("/spec/{field}"), value.clone())).expect(422);
            side.merge("/a", json!({"spec": {field: value}})).expect(422);
        }
        side.apply("m", json!({"size": "huge"})).expect(422);
        side.post("", &side.object("b", json!({"ports": [{"name": "web"}]}))).expect(422);
        side.post("", &side.object("b", json!({"replicas": "two"}))).expect(422);
        side.post("", &side.object("b", json!({"replicas": 1_u64 << 31}))).expect(422);
    });
}

#[test]
fn options_are_validated() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({}));
        let long = format!("fieldManager={}", "m".repeat(129));
        for query in ["dryRun=Some", "dryRun=", "fieldValidation=Loose", "fieldManager=a%0Ab", &long] {
            side.post(&format!("?{query}"), &side.object("b", json!({}))).expect(422);
            side.put(&format!("/a?{query}"), &live).expect(422);
            side.merge(&format!("/a?{query}"), json!({})).expect(422);
        }
        side.send("PATCH", "/a?force=false", MERGE_PATCH, "{}").expect(422);
        side.apply("", json!({})).expect(422);
        side.get("/a?export=true").expect(400);
    });
}

#[test]
fn other_methods_and_paths_are_refused() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({}));
        side.put("", &live).expect(400);
        side.merge("", json!({})).expect(400);
        side.delete("/a/status").expect(405);
        side.get("/a/other").expect(404);
        side.get("/No_Such").expect(404);
        side.get(&format!("/{}", "a".repeat(254))).expect(404);
        let nowhere = side.kind.collection("no-such-namespace");
        side.record(
            "a create in no namespace",
            side.client.request("POST", &nowhere).json(&side.object("a", json!({}))),
        )
        .expect(404);
        side.record("a list in no namespace", side.client.request("GET", &nowhere)).ok();
    });
}
