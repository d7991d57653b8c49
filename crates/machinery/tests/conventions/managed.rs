//! Field ownership, by example.

use apps_machinery::Resource;
use apps_machinery::decode::{self, MAX_DEPTH};
use apps_machinery::managed::{
    Emptied, FieldManager, ListKey, ListType, MapShape, Scalar, Shape, keep_times_if_unchanged,
};
use serde_json::{Value, json};

pub fn manager(fields: impl IntoIterator<Item = (&'static str, Shape)>) -> FieldManager {
    let fields = fields.into_iter().map(|(name, shape)| (name.to_owned(), shape)).collect();
    let resource = Resource { group: "g".into(), version: "v1".into(), kind: "K".into(), plural: "ks".into() };
    FieldManager::new(&resource, MapShape { fields, ..MapShape::default() }.into())
}

pub fn keyed() -> Shape {
    let keys = vec![
        ListKey { name: "port".into(), default: None },
        ListKey { name: "via".into(), default: Some("TCP".into()) },
    ];
    Shape::list(Shape::Deduced, ListType::Map(keys))
}

pub fn object(spec: Value) -> Value {
    json!({"apiVersion": "g/v1", "kind": "K", "metadata": {"name": "a"}, "spec": spec})
}

/// Each manager's fields of `spec`, by name.
fn owners(object: &Value) -> Value {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(|entry| (entry["manager"].as_str().unwrap_or_default(), entry["fieldsV1"]["f:spec"].clone())).collect()
}

fn edited(fields: &FieldManager, live: &Value, by: &str, edit: impl FnOnce(&mut Value)) -> Value {
    let mut new = live.clone();
    edit(&mut new);
    fields.update(Some(live), &mut new, by);
    new
}

#[test]
fn a_field_goes_when_its_last_owner_drops_it() {
    let fields = manager([("m", Shape::Deduced)]);
    let apply = |live: Option<&Value>, by, spec| fields.apply(live, &object(json!({"m": spec})), by, false).unwrap();
    let first = apply(None, "a", json!({"own": 1, "shared": 1, "kept": 1}));
    let second = apply(Some(&first), "b", json!({"shared": 1}));
    let third = apply(Some(&second), "a", json!({"kept": 1}));
    assert_eq!(third["spec"]["m"], json!({"shared": 1, "kept": 1}));
    assert_eq!(owners(&third), json!({"a": {"f:m": {"f:kept": {}}}, "b": {"f:m": {"f:shared": {}}}}));
}

#[test]
fn a_container_that_loses_its_last_field_is_left_null_or_empty() {
    for (emptied, expected) in [(Emptied::Null, Value::Null), (Emptied::Empty, json!({}))] {
        let fields = manager([("m", Shape::Deduced)]).leaving(emptied);
        let live = fields.apply(None, &object(json!({"m": {"k": 1}})), "a", false).unwrap();
        assert_eq!(
            fields.apply(Some(&live), &object(json!({"m": {}})), "a", false).unwrap()["spec"],
            json!({"m": expected})
        );
    }
}

#[test]
fn an_item_is_known_by_its_default_key() {
    let (fields, config) = (manager([("ports", keyed())]), object(json!({"ports": [{"port": 80}]})));
    let mut live = fields.apply(None, &config, "a", false).unwrap();
    live["spec"]["ports"][0]["via"] = "TCP".into();
    assert_eq!(fields.apply(Some(&live), &config, "a", false).unwrap(), live);
    assert_eq!(owners(&live), json!({"a": {"f:ports": {r#"k:{"port":80,"via":"TCP"}"#: {".": {}, "f:port": {}}}}}));
}

#[test]
fn stored_duplicates_are_owned_as_one_and_can_be_repaired() {
    let fields = manager([("ports", keyed())]);
    let mut live = object(json!({"ports": [{"port": 1, "n": 1}, {"port": 2}, {"port": 1, "n": 2}]}));
    fields.update(None, &mut live, "old");
    assert_eq!(owners(&live)["old"]["f:ports"][r#"k:{"port":1,"via":"TCP"}"#], json!({}));
    let repaired = fields.apply(Some(&live), &object(json!({"ports": [{"port": 1}]})), "new", true).unwrap();
    assert_eq!(repaired["spec"]["ports"], json!([{"port": 1}, {"port": 2}]));
    let refusal = fields.apply(None, &object(live["spec"].clone()), "new", false).unwrap_err();
    assert!(refusal.message().ends_with(r#".spec.ports: duplicate entries for key [port=1,via="TCP"]"#), "{refusal}");
}

#[test]
fn a_map_that_becomes_atomic_is_owned_whole() {
    let live = manager([("m", Shape::Deduced)]).apply(None, &object(json!({"m": {"x": 1}})), "a", false).unwrap();
    let atomic =
        manager([("m", MapShape { atomic: true, others: Some(Shape::Deduced), ..MapShape::default() }.into())]);
    let refusal = atomic.apply(Some(&live), &object(json!({"m": {"z": 1}})), "b", false).unwrap_err();
    assert_eq!(refusal.message(), r#"Apply failed with 1 conflict: conflict with "a": .spec.m"#);
}

#[test]
fn stored_values_that_no_longer_fit_block_nothing() {
    let config = object(json!({"retyped": {"x": 1}, "gone": 1}));
    let live =
        manager([("retyped", Shape::Deduced), ("gone", Shape::Deduced)]).apply(None, &config, "a", false).unwrap();
    let fields = manager([("retyped", Shape::Scalar(Scalar::String))]);
    assert_eq!(fields.apply(Some(&live), &config, "a", false).unwrap(), live);
    let labelled = edited(&fields, &live, "b", |new| new["metadata"]["labels"] = json!({"k": "v"}));
    assert_eq!(owners(&labelled)["a"], owners(&live)["a"]);
    assert_eq!(fields.apply(Some(&live), &object(json!({"gone": 2})), "a", false).unwrap_err().code(), 500);
}

#[test]
fn the_oldest_updaters_are_folded_into_one() {
    let fields = manager([("m", Shape::Deduced)]);
    let mut live = object(json!({"m": {}}));
    fields.update(None, &mut live, "m00");
    for index in 1..12 {
        live = edited(&fields, &live, &format!("m{index:02}"), |new| new["spec"]["m"][index.to_string()] = 1.into());
    }
    assert_eq!(owners(&live).as_object().unwrap().len(), 10);
    assert_eq!(owners(&live)["ancient-changes"], json!({".": {}, "f:m": {".": {}, "f:1": {}, "f:2": {}}}));
}

#[test]
fn a_write_that_changes_only_times_keeps_them() {
    let fields = manager([("n", Shape::Deduced)]);
    let mut old = fields.apply(None, &object(json!({"n": 1})), "a", false).unwrap();
    old["metadata"]["managedFields"][0]["time"] = "2020-01-01T00:00:00Z".into();
    let mut new = fields.apply(Some(&old), &object(json!({"n": 2})), "a", false).unwrap();
    keep_times_if_unchanged(&mut new, &old);
    assert_ne!(new["metadata"], old["metadata"]);
    new["spec"]["n"] = 1.into();
    keep_times_if_unchanged(&mut new, &old);
    assert_eq!(new, old);
}

#[test]
fn the_deepest_object_is_accepted_back_with_its_managed_fields() {
    let fields = manager([("m", Shape::Deduced)]);
    let config = object(json!({"m": (2..MAX_DEPTH).fold(json!(1), |inner, _| json!({"a": inner}))}));
    let live = fields.apply(None, &config, "a", false).unwrap();
    assert_eq!(decode::json(live.to_string().as_bytes()).unwrap().value, live);
    assert_eq!(fields.apply(Some(&live), &config, "a", false).unwrap(), live);
}
