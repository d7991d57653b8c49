//! The deliberate differences from a CRD that `docs/compatibility.md` lists, each with what the native kind does.

use apps_tests::{Reply, definition};
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{APPLY_PATCH, Side, with};
use crate::subresources::scale;

/// What the native kind and then ours make of the same requests.
fn both<T>(play: impl Fn(&mut Side) -> T) -> [T; 2] {
    let namespace = FIXTURE.cluster.namespace();
    [&FIXTURE.native, &FIXTURE.ours].map(|kind| play(&mut Side::new(kind, &namespace)))
}

/// The two codes for a request on a new object `a`.
fn codes(request: impl Fn(&mut Side, Value) -> Reply) -> [u16; 2] {
    both(|side| {
        let live = side.create("a", json!({}), json!({}));
        request(side, live).code
    })
}

#[test]
fn a_name_must_suit_a_helm_release() {
    for name in ["1st", "a.b", &"a".repeat(60)] {
        assert_eq!(codes(|side, _| side.post("", &side.object(name, json!({})))), [201, 422]);
    }
}

#[test]
fn status_is_read_only() {
    assert_eq!(codes(|side, live| side.put("/a/status", &live)), [200, 405]);
}

#[test]
fn the_top_level_of_spec_has_reserved_keys_and_warns_of_typos() {
    assert_eq!(codes(|side, _| side.merge("/a", json!({"spec": {"_cluster": 1}}))), [200, 422]);
    assert_eq!(both(|side| side.post("", &side.object("a", json!({"replicsa": 1}))).warnings().len()), [0, 1]);
}

#[test]
fn an_apply_reports_the_fields_that_it_prunes() {
    let strict = |side: &mut Side, _| side.apply("m&fieldValidation=Strict", json!({"backup": {"shedule": "x"}}));
    assert_eq!(codes(strict), [200, 400]);
}

#[test]
fn generation_counts_only_changes_to_the_release() {
    let generations = both(|side| {
        side.create("a", json!({"finalizers": ["test.io/hold"]}), json!({"ratio": 2}));
        [side.merge("/a", json!({"spec": {"ratio": 2.0}})), side.delete("/a")]
            .map(|reply| reply.ok()["metadata"]["generation"].take())
    });
    assert_eq!(generations, [[2, 3], [1, 1]]);
}

#[test]
fn a_scale_can_be_changed_by_apply() {
    let forced = |side: &mut Side, _| side.send("PATCH", "/a/scale?fieldManager=m&force=true", APPLY_PATCH, scale(3));
    assert_eq!(codes(forced), [500, 200]);
}

#[test]
fn nesting_has_a_lower_limit() {
    let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(codes(|side, _| side.merge("/a", json!({"spec": {"extra": {"deep": deep}}}))), [200, 413]);
}

#[test]
fn the_last_value_can_be_dropped_from_an_applied_spec() {
    let dropped = both(|side| [json!({"replicas": 2}), json!({})].map(|spec| side.apply("m", spec).code));
    assert_eq!(dropped, [[201, 422], [201, 200]]);
}

#[test]
fn under_helms_rules_an_emptied_map_is_not_left_null() {
    let last = |side: &mut Side| {
        side.apply("m", json!({"extra": {"auth": {"user": "u"}}})).ok();
        side.apply("m", json!({"extra": {"auth": {}}})).ok()["spec"]["extra"]["auth"].take()
    };
    assert_eq!(both(last), [Value::Null, Value::Null]);
    let chart = with(&definition("Charted", &Value::Null), "/spec/application/valuesSchema", "{}");
    assert_eq!(last(&mut Side::new(&FIXTURE.cluster.define(&chart), &FIXTURE.cluster.namespace())), json!({}));
}
