//! `render`.

use apps_tests::{Kind, definition};
use serde_json::{Value, json};

use crate::support::*;

fn stores(kind: &str) -> Value {
    let properties =
        json!({"size": {"type": "integer", "default": 3}, "user": {"properties": {"name": {"type": "string"}}}});
    definition(kind, &json!({"properties": properties}))
}

fn render(objects: &str) -> apps_tests::Run {
    offline(&["render", "-f", "-", "--definition", &file(stores("Store").to_string())]).stdin(objects)
}

fn store(name: &str, spec: &str) -> String {
    format!("apiVersion: apps.example.io/v1alpha1\nkind: Store\nmetadata:\n  name: {name}\nspec: {spec}\n")
}

#[test]
fn the_release_is_the_one_that_the_server_stores() {
    let (kind, namespace) = (CLUSTER.define(&stores("Depot")), CLUSTER.namespace());
    let mut object = kind.object("a", json!({"user": {"name": "yes"}}));
    object["metadata"] =
        json!({"name": "a", "namespace": namespace, "labels": {"team": "x"}, "annotations": {"note": "y"}});
    CLUSTER.admin.post(&kind.collection(&namespace), &object).expect(201);
    let stored = CLUSTER.admin.get(&Kind::releases().path(&namespace, "depot-a")).ok();

    let args = ["render", "-o=json", "-f", &file(object.to_string())];
    let rendered = online(&args).json();
    assert_eq!(offline(&args).args(&["--definition", &file(stores("Depot").to_string())]).json(), rendered);
    for field in [
        "/spec",
        "/metadata/labels",
        "/metadata/name",
        "/metadata/namespace",
        "/metadata/annotations/apps.example.io-note",
    ] {
        assert_eq!(rendered.pointer(field).unwrap(), stored.pointer(field).unwrap(), "{field}");
    }
}

#[test]
fn a_refusal_is_the_servers_with_its_place_in_the_file() {
    let (kind, namespace) = (CLUSTER.define(&stores("Store")), CLUSTER.namespace());
    for (name, spec, line) in
        [("a", json!({"size": "big"}), 5), ("A", json!({}), 4), ("a", json!({"user": {"name": "{{ x }}"}}), 5)]
    {
        let refusal = CLUSTER.admin.post(&kind.collection(&namespace), &kind.object(name, spec.clone())).expect(422);
        let cause = &refusal["details"]["causes"][0];
        let output = render(&store(name, &spec.to_string())).output().expect(1);
        assert_eq!(output.stdout, "");
        assert_says(
            &output.stderr,
            &[&format!("stdin:{line}:"), cause["field"].as_str().unwrap(), cause["message"].as_str().unwrap()],
        );
    }
}

#[test]
fn an_unknown_field_is_refused_as_kubectl_would_unless_told_otherwise() {
    let typo = store("a", "{user: {nmae: b}}");
    assert_says(&render(&typo).output().expect(1).stderr, &["unknown field \"spec.user.nmae\""]);
    assert_says(&render(&typo).args(&["--validate=warn"]).output().expect(0).stderr, &["warning", "spec.user.nmae"]);
    assert_says(&render(&store("a", "{size: 1, size: 2}")).output().expect(1).stderr, &["size"]);
}

#[test]
fn each_application_of_a_file_is_judged_and_other_objects_are_passed_over() {
    let others = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n".to_owned();
    let stream = [store("a", "{}"), others.clone(), store("b", "{size: x}"), store("c", "{size: 010}")].join("---\n");
    let output = render(&stream).args(&["-o=json", "-n", "shop"]).output().expect(1);
    let list: Value = serde_json::from_str(&output.stdout).unwrap();
    let seen =
        |item: &Value| json!([item["metadata"]["namespace"], item["metadata"]["name"], item["spec"]["values"]["size"]]);
    let seen: Vec<_> = list["items"].as_array().unwrap().iter().map(seen).collect();
    assert_eq!(seen, [json!(["shop", "store-a", 3]), json!(["shop", "store-c", 8])]);

    assert_says(&render(&others).output().expect(1).stderr, &["no object of apps.example.io"]);
    assert_says(
        &render(&store("a", "{}").replace("Store", "Stor")).output().expect(1).stderr,
        &["no definition has the kind Stor"],
    );
    assert_says(
        &render(&store("a", "{}").replace("v1alpha1", "v1")).output().expect(1).stderr,
        &["apps.example.io/v1alpha1"],
    );
}

#[test]
fn text_from_an_object_cannot_act_on_the_terminal() {
    let output = render(&store(r#""a\e[2J""#, r#"{"\e[31m": 1}"#)).output().expect(1);
    assert!(!output.stderr.contains('\x1b'), "{:?}", output.stderr);
}
