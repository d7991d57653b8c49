//! Subcharts' values and schemas, with `helm template` as the judge.

use serde_json::{Value, json};

use crate::support::*;

const PARENT: &str = "
apiVersion: v2
name: app
version: 1.0.0
dependencies:
  - {name: db, version: 1.x, condition: 'db.enabled,global.database', tags: [storage]}
  - {name: db, version: 1.x, alias: spare, tags: [extra, storage]}
  - name: lib
    version: 1.0.0
    import-values: [shared, {child: limits, parent: imported.limits}]
";

const PARENT_VALUES: &str = "
global: {region: north}
db: {size: 2}
spare: {user: {name: null}}
tags: {extra: false}
imported: {limits: {cpu: 4}}
";

fn parent_with_subcharts(draft: &str) -> String {
    let parent = json!({
        "$schema": draft,
        "required": ["motto"],
        "properties": {"imported": {"properties": {"limits": {"required": ["cpu", "memory"]}}}},
    });
    let db = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "required": ["size", "user"],
        "properties": {
            "size": {"$ref": "#/definitions/size", "maximum": 0},
            "user": {"required": ["name"]},
            "global": {"required": ["region", "zone"], "properties": {"region": {"enum": ["north", "south"]}}},
        },
        "definitions": {"size": {"type": "integer", "minimum": 1}},
    });
    let metrics = json!({"properties": {"ports": {"prefixItems": [{"type": "integer"}]}}, "unevaluatedProperties": {"not": {"const": 0}}});
    let db = folder(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: db, version: 1.2.0, dependencies: [{name: metrics, version: 1.0.0, condition: metrics.on_}]}",
        ),
        ("values.yaml", "{size: 1, user: {name: admin}, global: {zone: a}}"),
        ("values.schema.json", &db.to_string()),
        ("charts/metrics/Chart.yaml", "{apiVersion: v2, name: metrics, version: 1.0.0}"),
        ("charts/metrics/values.schema.json", &metrics.to_string()),
    ]);
    let chart = folder(&[
        ("Chart.yaml", PARENT),
        ("values.yaml", PARENT_VALUES),
        ("values.schema.json", &parent.to_string()),
        ("charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0}"),
        ("charts/lib/values.yaml", "{exports: {shared: {motto: hello}}, limits: {cpu: 1, memory: 2}}"),
        ("charts/unlisted/Chart.yaml", "{apiVersion: v2, name: stray, version: 1.0.0}"),
        ("charts/unlisted/values.schema.json", r#"{"properties": {"a": {"type": "string"}}}"#),
    ]);
    std::fs::copy(package(&db, &[]), format!("{chart}/charts/db-1.2.0.tgz")).expect("the archive is copied");
    chart
}

#[test]
fn each_enabled_subchart_judges_its_part_of_the_values() {
    let chart = parent_with_subcharts("https://json-schema.org/draft/2020-12/schema");
    let definition = file(import(&chart).ok());
    let cases = [
        (json!({}), true),
        (json!({"db": {"size": 3}}), true),
        (json!({"db": {"size": 0}}), false),
        (json!({"db": {"user": {"name": null}}}), false),
        // Conditions: the first that is a boolean decides, and then tags.
        (json!({"db": {"size": 0, "enabled": false}}), true),
        (json!({"db": {"size": 0}, "global": {"database": false}}), true),
        (json!({"db": {"size": 0, "enabled": true}, "global": {"database": false}}), false),
        (json!({"db": {"size": 0, "enabled": "no"}}), false),
        (json!({"db": {"size": 0}, "tags": {"storage": false}}), true),
        // The alias is off by its tag, and the parent has removed one of its defaults.
        (json!({"spare": {"size": 0}}), true),
        (json!({"tags": {"storage": true}, "spare": {"size": 1}}), false),
        (json!({"tags": {"extra": true}, "spare": {"user": {"name": "b"}}}), true),
        // A subchart's subchart, in another draft.
        (json!({"db": {"metrics": {"ports": ["a"]}}}), false),
        (json!({"db": {"metrics": {"other": 0}}}), false),
        (json!({"db": {"metrics": {"ports": ["a"], "on_": false}}}), true),
        (json!({"db": {"enabled": false, "metrics": {"ports": ["a"]}}}), true),
        // Globals reach subcharts.
        (json!({"global": {"region": "south"}}), true),
        (json!({"global": {"region": "west"}}), false),
        (json!({"global": {"region": "west"}, "db": {"enabled": false}}), true),
        (json!({"stray": {"a": 1}}), false),
        (json!({"motto": null}), false),
    ];
    for (spec, expected) in cases {
        assert_eq!((helm_accepts(&chart, &spec), accepts(&definition, &spec)), (expected, expected), "{spec}");
    }
}

#[test]
fn a_parent_in_a_draft_without_conditionals_works_too() {
    let chart = parent_with_subcharts("http://json-schema.org/draft-04/schema#");
    let definition = file(import(&chart).ok());
    for (enabled, expected) in [(true, false), (false, true)] {
        let spec = json!({"db": {"size": 0, "enabled": enabled}});
        assert_eq!((helm_accepts(&chart, &spec), accepts(&definition, &spec)), (expected, expected), "{spec}");
    }
}

#[test]
fn the_values_are_those_that_helm_gives_to_templates() {
    let chart = parent_with_subcharts("http://json-schema.org/draft-07/schema#");
    let imported = import(&chart).json();
    let ours = apps_tests::yaml_documents(imported["spec"]["application"]["chartValues"].as_str().unwrap()).remove(0);

    std::fs::create_dir(format!("{chart}/templates")).unwrap();
    std::fs::write(format!("{chart}/templates/values.yaml"), "{{ toJson .Values }}").unwrap();
    let helms: Value = apps_tests::yaml_documents(&helm(&["template", &chart]).ok()).remove(0);
    for key in ["db", "lib", "stray", "global", "imported", "motto"] {
        assert_eq!(ours[key], helms[key], "{key}");
    }
}

#[test]
fn a_dependency_that_is_not_vendored_is_named() {
    let chart = folder(&[("Chart.yaml", CHART_YAML), ("requirements.yaml", "dependencies: [{name: db, version: 1}]")]);
    assert_says(&import(chart).output().expect(0).stderr, &["app depends on db", "helm dependency build"]);
}

#[test]
fn aliases_that_multiply_and_endless_conditions_are_refused() {
    let with = |dependencies: Vec<Value>| json!({"name": "app", "dependencies": dependencies}).to_string();
    let aliases = with((0..40).map(|index| json!({"name": "app", "alias": format!("a{index}")})).collect());
    let nested =
        [("Chart.yaml", &*aliases), ("charts/a/Chart.yaml", &aliases), ("charts/a/charts/a/Chart.yaml", CHART_YAML)];
    assert_says(&import(folder(&nested)).output().expect(1).stderr, &["more than 1000 subcharts"]);

    let endless = with(vec![json!({"name": "app", "condition": "a.".repeat(100_000)})]);
    let chart = folder(&[("Chart.yaml", &endless), ("charts/a/Chart.yaml", CHART_YAML)]);
    assert_says(&import(chart).output().expect(1).stderr, &["longer than 500 bytes"]);
}
