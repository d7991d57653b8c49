//! `$ref`s to files of the chart and to remote documents.

use apps_tests::{repository, yaml_documents};
use serde_json::{Value, json};

use crate::support::*;
use crate::web::{Response, serve};

const SUBCHART_YAML: &str = "{apiVersion: v2, name: db, version: 1.0.0}";

fn chart(schema: &Value, others: &[(&str, &str)]) -> String {
    folder(&[&[("Chart.yaml", CHART_YAML), ("values.schema.json", &schema.to_string())], others].concat())
}

#[test]
fn files_of_the_chart_are_bundled_with_only_what_is_used() {
    let schema = json!({
        "properties": {
            "tree": {"$ref": "schemas/all types.json#/a~1tree"},
            "named": {"$ref": "schemas/all%20types.json#named"},
            "$ref": {"default": {"$ref": "not/a/reference.json"}},
        },
        "definitions": {"size": {"type": "integer"}},
    });
    let types = json!({
        "a/tree": {"properties": {"size": {"$ref": "../values.schema.json#/definitions/size"}, "next": {"$ref": "#/a~1tree"}}},
        "$defs": {"it": {"$anchor": "named", "type": "boolean"}, "unused": {"description": "never referred to"}},
    });
    let imported = import(chart(&schema, &[("schemas/all types.json", &types.to_string())])).ok();
    assert!(!imported.contains("never referred to"));
    let definition = file(imported);
    assert!(accepts(&definition, &json!({"tree": {"next": {"next": {"size": 1}}}, "named": true})));
    assert!(!accepts(&definition, &json!({"tree": {"next": {"next": {"size": "1"}}}})));
    assert!(!accepts(&definition, &json!({"named": 1})));
}

/// The `schemas` suite has Helm confirm the verdicts on each schema as one file.
#[test]
fn dynamic_references_keep_their_meaning_across_files_and_in_subcharts() {
    let cases = std::fs::read_to_string(repository().join("tests/tests/schemas/dynamic.yaml")).unwrap();
    for case in yaml_documents(&cases) {
        let mut top = case["schema"].clone();
        let files = top["$defs"].as_object().unwrap().values();
        let files: Vec<_> = files.filter_map(|it| Some((it["$id"].as_str()?.to_owned(), it.to_string()))).collect();
        top["$defs"].as_object_mut().unwrap().retain(|_, it| it["$id"].is_null());
        let split = chart(&top, &files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());

        // Helm validates a subchart by itself, so its parent's anchors capture nothing.
        let anchor = |name| json!({"$dynamicAnchor": name, "not": {}});
        let parent = chart(
            &json!({"$defs": {"node": anchor("node"), "item": anchor("item")}}),
            &[("charts/db/Chart.yaml", SUBCHART_YAML), ("charts/db/values.schema.json", &case["schema"].to_string())],
        );
        let [split, with_subchart] = [&split, &parent].map(|chart| file(import(chart).ok()));
        for (verdict, expected) in [("accepted", true), ("refused", false)] {
            for spec in case[verdict].as_array().unwrap() {
                let below = json!({"db": spec});
                let verdicts = [accepts(&split, spec), accepts(&with_subchart, &below), helm_accepts(&parent, &below)];
                assert_eq!(verdicts, [expected; 3], "{}: {spec}", case["name"]);
            }
        }
    }
}

#[test]
fn a_chart_and_its_subchart_keep_their_references_apart() {
    let schema = |of: &str| {
        let properties = json!({"size": {"$ref": "#/$defs/size"}, "next": {"$ref": "#"}});
        json!({"$id": "https://example.com/generated.json", "properties": properties, "$defs": {"size": {"type": of}}})
    };
    let subchart = schema("string").to_string();
    let parent = chart(
        &schema("integer"),
        &[("charts/db/Chart.yaml", SUBCHART_YAML), ("charts/db/values.schema.json", &subchart)],
    );
    let definition = file(import(&parent).ok());
    for (spec, expected) in [
        (json!({"size": 1, "db": {"size": "a", "next": {"size": "a"}}}), true),
        (json!({"db": {"size": 1}}), false),
        (json!({"next": {"size": "a"}}), false),
        (json!({"next": {"db": {"size": 1}}}), true),
    ] {
        assert_eq!((accepts(&definition, &spec), helm_accepts(&parent, &spec)), (expected, expected), "{spec}");
    }
}

#[test]
fn dynamic_scopes_built_to_explode_are_refused() {
    let reference = |index| json!({"$ref": format!("{index}.json")});
    let all: Value = (0..30).map(|index| (format!("p{index}"), reference(index))).collect();
    let file = |index| json!({"$dynamicAnchor": format!("a{index}"), "properties": all}).to_string();
    let files: Vec<_> = (0..30).map(|index| (format!("{index}.json"), file(index))).collect();
    let chart = chart(&reference(0), &files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    assert_says(&import(chart).output().expect(1).stderr, &["too many ways"]);
}

#[test]
fn a_reference_that_leads_nowhere_in_the_chart_is_an_error() {
    let outside = folder(&[("outside.json", "{}")]);
    let sibling = format!("../{}/outside.json", outside.rsplit('/').next().unwrap());
    for (reference, says) in [
        ("missing.json", "missing.json, which is not a JSON file in the chart"),
        (&sibling, "not a JSON file in the chart"),
        (&format!("file://{outside}/outside.json"), "not a JSON file in the chart"),
        ("present.json#/absent", "present.json#/absent, and there is nothing at that place"),
    ] {
        let chart = chart(&json!({"properties": {"a": {"$ref": reference}}}), &[("present.json", "{}")]);
        assert_says(&import(chart).output().expect(1).stderr, &[says]);
    }
}

#[test]
fn remote_documents_are_listed_and_fetched_only_when_asked_for() {
    let documents = [
        (
            "/v1/types.json",
            json!({
                "$schema": "http://json-schema.org/draft-04/schema#",
                "definitions": {"pair": {"items": [{"$ref": "#/definitions/positive"}, {"$ref": "name.json"}]},
                                "positive": {"minimum": 0, "exclusiveMinimum": true}},
            }),
        ),
        ("/v1/name.json", json!({"type": "string"})),
    ];
    let (url, requests) = serve(move |request| {
        let found = documents.iter().find(|(path, _)| *path == request.path);
        found.map_or(Response::Status(404), |(_, document)| Response::Body(document.to_string().into()))
    });
    let remote =
        chart(&json!({"properties": {"pair": {"$ref": format!("{url}/v1/types.json#/definitions/pair")}}}), &[]);

    let listed = import(&remote).output().expect(0);
    assert_says(&listed.stderr, &[&format!("{url}/v1/types.json is not bundled"), "--fetch-remote-refs"]);
    assert!(accepts(&file(listed.stdout), &json!({"pair": [0, 0]})));
    assert_eq!(requests.try_iter().count(), 0);

    let bundled = import(&remote).args(&["--fetch-remote-refs"]).ok();
    assert_eq!(requests.try_iter().map(|it| it.path).collect::<Vec<_>>(), ["/v1/types.json", "/v1/name.json"]);
    assert!(!bundled.contains(&url));
    let definition = file(bundled);
    for (pair, expected) in [(json!([1, "a"]), true), (json!([0, "a"]), false), (json!([1, 2]), false)] {
        let spec = json!({"pair": pair});
        assert_eq!((accepts(&definition, &spec), helm_accepts(&remote, &spec)), (expected, expected), "{spec}");
    }

    let gone = chart(&json!({"$ref": format!("{url}/gone.json")}), &[]);
    assert_says(&import(gone).args(&["--fetch-remote-refs"]).output().expect(2).stderr, &["gone.json", "404"]);
}
