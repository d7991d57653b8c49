use apps_machinery::patch::{self, MAX_OPERATIONS};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{any_json, seeded};

fn patched(operations: impl Into<Value>) -> Result<Value, u16> {
    let mut document = json!({"a": [1, 2], "b/c": {"d": "e"}});
    patch::json(&mut document, &operations.into()).map(|()| document).map_err(|error| error.code())
}

#[test]
fn every_operation_applies() {
    let operations = json!([
        {"op": "test", "path": "/missing", "value": null},
        {"op": "add", "path": "/a/-", "value": 3},
        {"op": "add", "path": "/a/0", "value": 0},
        {"op": "remove", "path": "/a/-2"},
        {"op": "replace", "path": "/new", "value": true},
        {"op": "copy", "from": "/a", "path": "/copy"},
        {"op": "move", "from": "/b~1c/d", "path": "/a/1"},
    ]);
    assert_eq!(patched(operations), Ok(json!({"a": [0, "e", 1, 3], "b/c": {}, "copy": [0, 1, 3], "new": true})));
}

#[test]
fn an_operation_that_does_not_fit_is_refused() {
    for (op, path) in [
        ("remove", "/x"),
        ("remove", "/a/2"),
        ("add", "/a/3"),
        ("add", "/x/y"),
        ("add", ""),
        ("test", "/a"),
        ("drop", "/a"),
    ] {
        assert_eq!(patched(json!([{"op": op, "path": path, "value": 1}])), Err(422), "{op} {path}");
    }
    assert_eq!(patched(json!({"op": "add"})), Err(400));
}

#[test]
fn a_patch_cannot_grow_or_deepen_a_document_without_bound() {
    let test = json!({"op": "test", "path": "/a/0", "value": 1});
    assert!(patched(vec![test.clone(); MAX_OPERATIONS]).is_ok());
    assert_eq!(patched(vec![test; MAX_OPERATIONS + 1]), Err(413));
    assert_eq!(patched(vec![json!({"op": "copy", "from": "/a", "path": "/a/-"}); 60]), Err(413));

    let wrap = [
        json!({"op": "add", "path": "/outer", "value": []}),
        json!({"op": "move", "from": "/a", "path": "/outer/0"}),
        json!({"op": "move", "from": "/outer", "path": "/a"}),
    ];
    assert_eq!(patched(Vec::from_iter(wrap.iter().cycle().take(9000).cloned())), Err(413));
}

#[test]
fn a_merge_patch_removes_by_null_and_replaces_arrays() {
    let mut document = json!({"a": {"b": 1, "c": 2}, "d": [1, 2]});
    patch::merge(&mut document, &json!({"a": {"b": null}, "d": [{"e": null}, null], "f": {"g": null}})).unwrap();
    assert_eq!(document, json!({"a": {"c": 2}, "d": [{}, null], "f": {}}));
    assert_eq!(patch::merge(&mut document, &json!([])).unwrap_err().code(), 400);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_added_at_a_path_can_be_removed_again(value in any_json(), path in "(/(a|b~1c|x|0|1|2|-1|~|é)){1,3}") {
        if patched(json!([{"op": "add", "path": path, "value": value}])).is_ok() {
            let round_trip = json!([
                {"op": "add", "path": path, "value": value},
                {"op": "test", "path": path, "value": value},
                {"op": "remove", "path": path},
            ]);
            prop_assert!(patched(round_trip).is_ok());
        }
    }
}
