//! JSON patch, merge patch, and unknown or repeated fields on every verb.

use serde_json::json;

use crate::side::{APPLY_PATCH, JSON, JSON_PATCH, MERGE_PATCH, YAML, scenario, with};

#[test]
fn json_patches_apply() {
    scenario(|side| {
        side.create("a", json!({}), json!({"args": ["a", "b"], "extra": {"x/y": {"z": 1}}}));
        let accepted = [
            json!({"op": "add", "path": "/spec/args/-", "value": "c"}),
            json!({"op": "add", "path": "/spec/args/-1", "value": "d"}),
            json!({"op": "remove", "path": "/spec/args/-2"}),
            json!({"op": "replace", "path": "/spec/args/0", "value": "e"}),
            json!({"op": "replace", "path": "/spec/size", "value": "small"}),
            json!({"op": "test", "path": "/spec/absent", "value": null}),
            json!({"op": "test", "path": "/spec/extra", "value": {"x/y": {"z": 1}}}),
            json!({"op": "copy", "from": "/spec/args", "path": "/spec/tags"}),
            json!({"op": "move", "from": "/spec/extra/x~1y/z", "path": "/spec/extra/~0"}),
            json!({"op": "remove", "path": "/spec/replicas"}),
            json!({"op": "remove", "path": "/metadata/resourceVersion"}),
        ];
        for operation in accepted {
            side.send("PATCH", "/a", JSON_PATCH, json!([operation]));
        }
        assert_eq!(side.get("/a").ok()["spec"]["tags"], json!(["e", "b", "d"]));
    });
}

#[test]
fn a_patch_that_does_not_fit_is_refused() {
    scenario(|side| {
        side.create("a", json!({}), json!({"args": ["a"]}));
        let misfits = [
            ("test", "/spec/args/0"),
            ("remove", "/spec/size"),
            ("add", "/spec/args/2"),
            ("add", "/spec/a/b"),
            ("drop", "/spec"),
        ];
        for (op, path) in misfits {
            side.reworded()
                .send("PATCH", "/a", JSON_PATCH, json!([{"op": op, "path": path, "value": "b"}]))
                .expect(422);
        }
        for (content_type, body) in
            [(JSON_PATCH, "{}"), (JSON_PATCH, "["), (MERGE_PATCH, "[]"), (MERGE_PATCH, ""), (APPLY_PATCH, "a: [")]
        {
            side.reworded().send("PATCH", "/a?fieldManager=m", content_type, body).expect(400);
        }
        side.reworded().merge("/a", json!({"metadata": {"labels": {"k": 1}}})).expect(422);
        side.reworded().merge("/a", json!({"kind": null})).expect(422);
        side.send("PATCH", "/a", JSON_PATCH, json!(vec![json!({"op": "remove", "path": "/a"}); 10_001])).expect(413);
        for content_type in ["application/strategic-merge-patch+json", JSON] {
            side.send("PATCH", "/a", content_type, "{}").expect(415);
        }
        side.merge("/missing", json!({})).expect(404);
    });
}

#[test]
fn merge_patches_apply() {
    scenario(|side| {
        side.create("a", json!({}), json!({"note": "n", "args": ["a"], "extra": {"map": {"k": 1}, "kept": 1}}));
        let patch = json!({"note": null, "args": ["b"], "extra": {"map": [{"k": null}], "list": [{"k": null}, null], "new": {"k": null}}});
        let patched = side.merge("/a", json!({"spec": patch})).ok();
        assert_eq!(patched["spec"]["extra"]["kept"], 1);
        side.send("PATCH", "/a", "application/merge-patch+json; charset=utf-8", json!({"spec": {"extra": null}})).ok();
    });
}

#[test]
fn unknown_fields_are_pruned_reported_or_refused() {
    scenario(|side| {
        let live = side.create("a", json!({}), json!({}));
        let odd = |object| {
            with(&with(&with(object, "/spec/backup", json!({"shedule": "x"})), "/metadata/lables", 1), "/odd", 1)
        };
        let (new, updated) = (odd(&side.object("b", json!({}))), odd(&live));
        for (validation, warnings) in [("Ignore", 0), ("Warn", 3), ("", 3)] {
            let query = format!("?dryRun=All&fieldValidation={validation}");
            assert_eq!(side.post(&query, &new).warnings().len(), warnings);
            assert_eq!(side.put(&format!("/a{query}"), &updated).warnings().len(), warnings);
            assert_eq!(side.merge(&format!("/a{query}"), updated.clone()).warnings().len(), warnings);
        }
        side.post("?fieldValidation=Strict", &new).expect(400);
        side.put("/a?fieldValidation=Strict", &updated).expect(400);
        side.reworded().merge("/a?fieldValidation=Strict", updated).expect(422);

        side.apply_object("m", &with(&side.object("a", json!({})), "/odd", 1)).expect(500);
    });
}

#[test]
fn repeated_keys_are_reported_or_refused() {
    scenario(|side| {
        side.create("a", json!({}), json!({}));
        let version = side.kind.api_version();
        let head = format!(r#""apiVersion": "{version}", "kind": "Widget", "metadata": {{"name": "b"}}"#);
        let as_json = format!(r#"{{{head}, "spec": {{"size": "small", "size": "large"}}}}"#);
        let as_yaml = format!(
            "apiVersion: {version}\nkind: Widget\nmetadata: {{name: b}}\nspec:\n  size: small\n  size: large\n"
        );
        let patch = r#"{"spec": {"size": "small", "size": "large"}}"#;
        let requests = [
            ("POST", "", JSON, &*as_json),
            ("POST", "", YAML, &as_yaml),
            ("PATCH", "/a", MERGE_PATCH, patch),
            ("PATCH", "/b", APPLY_PATCH, &as_yaml),
        ];
        for (method, path, content_type, body) in requests {
            let path = format!("{path}?dryRun=All&fieldManager=m");
            let warned = side.send(method, &path, content_type, body);
            assert_eq!((&warned.ok()["spec"]["size"], warned.warnings().len()), (&json!("large"), 1));
            assert!(
                side.reworded().send(method, &format!("{path}&fieldValidation=Strict"), content_type, body).code >= 400
            );
        }
    });
}
