//! What becomes of managedFields.

use apps_tests::wait_until;
use serde_json::{Value, json};

use crate::fixture::{FIXTURE, define_twins, schema};
use crate::normalize::LONG_AGO;
use crate::side::{Side, scenario, scenario_of, with};

fn managers(object: &Value) -> Vec<&str> {
    object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["manager"].as_str())
        .collect()
}

#[test]
fn a_time_is_renewed_only_for_the_manager_that_changed_the_object() {
    scenario(|side| {
        side.apply("z", json!({"size": "small", "note": "n"})).ok();
        side.apply("a", json!({"ratio": 1})).ok();
        side.merge("/a?fieldManager=editor", json!({"spec": {"args": ["x"], "limit": 1}})).ok();
        side.age("/a").ok();
        side.apply("sharer", json!({"size": "small"})).ok();
        side.merge("/a?fieldManager=editor", json!({"spec": {"args": null, "note": null}})).ok();
        let last = side.apply("a", json!({"ratio": 2})).ok();
        assert_eq!(managers(&last), ["sharer", "z", "a", "editor"]);
        assert_eq!(last["metadata"]["managedFields"][3]["time"], LONG_AGO);
    });
}

#[test]
fn a_cleared_object_is_untracked_until_its_first_apply() {
    scenario(|side| {
        side.create("a", json!({"labels": {"k": "v"}}), json!({"size": "small"}));
        assert_eq!(managers(&side.merge("/a", json!({"metadata": {"managedFields": []}})).ok()), ["apps-tests"]);
        assert_eq!(managers(&side.merge("/a", json!({"metadata": {"managedFields": [{}]}})).ok()), [""; 0]);
        assert_eq!(managers(&side.merge("/a", json!({"spec": {"note": "n"}})).ok()), [""; 0]);
        side.apply("m", json!({"size": "large"})).expect(409);
        assert_eq!(managers(&side.apply("m", json!({"ratio": 1})).ok()), ["m", "before-first-apply"]);
    });
}

#[test]
fn a_client_may_rewrite_the_entries_but_not_break_them() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({"size": "small"}));
        let entry = &live["metadata"]["managedFields"][0];
        let mut send = |entry: Value| side.merge("/a", json!({"metadata": {"managedFields": [entry]}}));
        for (field, broken) in
            [("/operation", json!("Other")), ("/fieldsType", json!("")), ("/fieldsV1", json!({"k:x": {}}))]
        {
            assert_eq!(send(with(entry, field, broken)).ok(), live);
        }
        send(with(entry, "/manager", "m".repeat(129))).expect(422);
        send(with(&with(entry, "/manager", "heir"), "/operation", "Apply")).ok();
        assert_eq!(side.apply("heir", json!({"ratio": 1})).ok()["spec"], json!({"ratio": 1, "replicas": 1}));
    });
}

#[test]
fn the_oldest_updaters_become_ancient_changes() {
    scenario(|side| {
        side.post("?fieldManager=m00", &side.object("a", json!({"extra": {}}))).ok();
        for index in 1..13 {
            side.merge(&format!("/a?fieldManager=m{index:02}"), json!({"spec": {"extra": {index.to_string(): 1}}}))
                .ok();
        }
        assert_eq!(managers(&side.get("/a").ok())[..2], ["ancient-changes", "m04"]);
    });
}

#[test]
fn repeated_finalizers_are_owned_together() {
    scenario(|side| {
        side.create("a", json!({"finalizers": ["test.io/a", "test.io/b", "test.io/a"]}), json!({}));
        side.apply("m", json!({"size": "small"})).ok();
        let once = side.object_with("a", json!({"finalizers": ["test.io/a"]}), json!({}));
        side.apply_object("m", &once).expect(409);
        assert_eq!(
            side.apply_object("m&force=true", &once).ok()["metadata"]["finalizers"],
            json!(["test.io/a", "test.io/b"])
        );
    });
}

#[test]
fn ownership_follows_a_schema_between_granular_and_atomic() {
    let redefine = |side: &Side, map_type: &str, list_type: &str| {
        let schema = with(&schema(), "/properties/placement/x-kubernetes-map-type", map_type);
        let schema = with(&schema, "/properties/tags/x-kubernetes-list-type", list_type);
        define_twins(&FIXTURE.cluster, "Shifter", &with(&schema, "/properties/note/default", map_type));
        wait_until("the new schema", || {
            side.client.post(&side.path("?dryRun=All"), &side.object("probe", json!({}))).json()["spec"]["note"]
                == map_type
        });
    };
    let (ours, native) = define_twins(&FIXTURE.cluster, "Shifter", &schema());
    scenario_of(&ours, &native, |side| {
        let spec = |key: &str| json!({"note": "n", "placement": {key: "v"}, "tags": [key]});
        redefine(side, "granular", "set");
        side.apply("one", spec("a")).ok();
        side.apply("two", spec("b")).ok();
        redefine(side, "atomic", "atomic");
        side.apply("two", spec("b")).expect(409);
        side.apply("two&force=true", spec("b")).ok();
        redefine(side, "granular", "set");
        assert_eq!(side.apply("one", spec("a")).ok()["spec"]["placement"], json!({"a": "v", "b": "v"}));
    });
}
