//! No schema can hurt the cluster through what we publish. The judges are the real consumers of our documents.

mod consumers;
mod explain;

use std::sync::LazyLock;

use apps_tests::{Cluster, Kind, corpus, definition, read_yaml};
use serde_json::{Value, json};

use crate::consumers::{assert_cluster_is_unharmed, policy, type_check};

/// For the tests with schemas of their own.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

/// JSON in printable ASCII. A definition is applied as YAML, which cannot carry some characters unescaped.
fn ascii(schema: &Value) -> String {
    let escape = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(|byte| *byte < 0x7f)
            .map_or(format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    schema.to_string().encode_utf16().map(escape).collect()
}

fn from_schema(kind: &str, schema: &Value) -> Value {
    let mut definition = definition(kind, &Value::Null);
    definition["spec"]["application"]["openAPISchema"] = ascii(schema).into();
    definition
}

/// A definition with `fragment` as the schema of one field. `spec` is closed, or v2 would not hold its fields.
fn around(kind: &str, fragment: &Value, definitions: Option<&Value>) -> Value {
    let definitions = definitions.cloned().unwrap_or(json!({}));
    from_schema(
        kind,
        &json!({"type": "object", "properties": {"field": fragment}, "definitions": definitions, "additionalProperties": false}),
    )
}

fn from_chart(kind: &str, schema: &str, values: &str) -> Value {
    let mut definition = definition(kind, &Value::Null);
    definition["spec"]["application"]["valuesSchema"] = schema.into();
    definition["spec"]["application"]["chartValues"] = values.into();
    definition
}

fn assert_established(cluster: &Cluster, definitions: &[Value]) {
    for definition in definitions {
        let name = definition["metadata"]["name"].as_str().unwrap_or_default();
        let status = &cluster.admin.get(&cluster.definition_path(name)).ok()["status"];
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        assert!(conditions.any(|it| it["type"] == "Established" && it["status"] == "True"), "{name}: {status}");
    }
}

/// Shows that the other tests can fail.
#[test]
fn control_a_native_crd_with_boolean_additional_properties_kills_the_controller_manager() {
    let cluster = Cluster::options().replicas(0).start();
    let schema = |additional: Value| json!({"type": "object", "additionalProperties": additional});
    let benign = cluster.twin("Benign", &schema(json!({"type": "string"})));
    let deadly = cluster.twin("Deadly", &schema(json!(true)));
    consumers::wait_published(&cluster, &deadly);
    assert!(type_check(&cluster, &[benign], "object.spec.a > 1").contains("no matching overload"));

    cluster.apply(&policy(&cluster, &[deadly], "object.spec.a > 1"));
    assert!(!cluster.controller_manager.wait_exit().success());
    assert!(cluster.controller_manager.log().contains("nil pointer dereference"));
}

#[test]
fn odd_schemas_in_both_dialects_hurt_no_consumer() {
    let mut odd = read_yaml("tests/tests/publishing/odd.yaml");
    let names = [
        "k".repeat(1100),
        "k".repeat(1000),
        "<".repeat(200),
        "<".repeat(166),
        "\u{1f600}".repeat(166),
        "\u{7f}".into(),
        "a\u{2028}b".into(),
    ];
    for (index, name) in names.iter().enumerate() {
        let properties = json!({name: {"type": "object", "default": {name: 1}}});
        odd["properties"][format!("name{index}")] = json!({"type": "object", "properties": properties});
    }
    let definitions = [
        from_schema("Odd", &odd),
        from_chart("Oddchart", &ascii(&odd), ""),
        definition("Bare", &Value::Null),
        // Names that Kubernetes' own definitions have.
        definition("ObjectMeta", &Value::Null),
        definition("Scale", &Value::Null),
    ];
    let before = CLUSTER.admin.get("/openapi/v2").ok();
    let mut kinds = CLUSTER.define_all(&definitions);
    assert_established(&CLUSTER, &definitions);
    kinds.push(CLUSTER.define(&around("Broken", &json!({"required": true, "$ref": "#/nowhere"}), None)));
    assert_cluster_is_unharmed(&CLUSTER, &kinds);

    let after = CLUSTER.admin.get("/openapi/v2").ok();
    let theirs = before["definitions"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("io.k8s."));
    theirs.for_each(|(name, schema)| assert_eq!(&after["definitions"][name], schema, "{name}"));
    let renamed = |document: &Value| {
        document["definitions"].as_object().unwrap().keys().filter(|name| name.contains("_v")).count()
    };
    assert_eq!(renamed(&after), renamed(&before));
    assert!(
        after["definitions"]["io.example.apps.v1alpha1.Odd"]["properties"]["spec"]["properties"]["text"].is_object()
    );
}

#[test]
fn no_character_in_a_name_a_description_or_a_default_hurts_a_consumer() {
    // A name with one bad character is left out whole, so the ranges that have such are tried one by one.
    let singles =
        ('\0'..'\u{100}').chain('\u{2000}'..'\u{2070}').chain('\u{fef0}'..'\u{10010}').map(|it| format!("a{it}b"));
    let rest: Vec<_> = ('\u{100}'..'\u{2000}').chain('\u{2070}'..'\u{fef0}').chain(['\u{1fffe}', char::MAX]).collect();
    let texts = singles.chain(rest.chunks(100).map(String::from_iter));
    let properties: Value =
        texts.map(|text| (text.clone(), json!({"type": "string", "description": text, "default": text}))).collect();
    let definition = from_schema("Alphabet", &json!({"properties": properties, "additionalProperties": false}));
    let kinds = [CLUSTER.define(&definition)];
    assert_established(&CLUSTER, &[definition]);
    assert_cluster_is_unharmed(&CLUSTER, &kinds);
}

#[test]
fn policies_see_the_types_of_fields() {
    let schema =
        json!({"properties": {"size": {"$ref": "#/$defs/size"}}, "$defs": {"size": {"allOf": [{"type": "integer"}]}}});
    let kinds =
        CLUSTER.define_all(&[definition("Typed", &schema), from_chart("Typedchart", &schema.to_string(), "size: 1")]);
    let sound =
        "object.spec.size > 1 && object.metadata.labels.team == object.metadata.name && object.status.version != ''";
    assert_eq!(type_check(&CLUSTER, &kinds, sound), "");
    assert_eq!(type_check(&CLUSTER, &kinds, "object.spec.size == 'big'").matches("no matching overload").count(), 2);
}

/// kubectl checks the items of a `List` on the client, against v2.
#[test]
fn what_the_server_accepts_passes_client_side_validation() {
    let schema = json!({"required": ["image"], "properties": {"image": {"type": "string"}, "size": {"type": "integer", "default": 1}}});
    let mut closed = schema.clone();
    (closed["additionalProperties"], closed["required"]) = (false.into(), json!(["image", "size"]));
    let kinds = CLUSTER.define_all(&[
        definition("Listed", &schema),
        definition("Listedclosed", &closed),
        from_chart("Listedchart", &closed.to_string(), "{image: a, size: 2}"),
    ]);
    consumers::wait_merged(&CLUSTER, &kinds);
    let specs = [json!({"image": "a", "undeclared": 1}), json!({"image": "a"}), json!({})];
    let items: Vec<_> = kinds.iter().zip(specs).map(|(kind, spec)| kind.object("app", spec)).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    let applied = CLUSTER.kubectl(&["apply", "--dry-run=server", "-f-"]).stdin(list.to_string()).ok();
    assert_eq!(applied.lines().count(), 3, "{applied}");
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_definitions_then_every_hazard_and_chart_at_once_hurt_no_consumer() {
    let cluster = Cluster::start();
    let real = corpus::definitions();
    let kinds = cluster.define_all(&real);
    assert_eq!(kinds.len(), 31);
    assert_established(&cluster, &real);
    consumers::assert_type_checked(&cluster, &kinds);

    let chart = |chart: corpus::Chart| {
        from_chart(&format!("Chart{}", chart.name.replace('-', "")), &chart.schema, &chart.values)
    };
    let charts: Vec<_> = corpus::charts().into_iter().map(chart).collect();
    let hazard = |(index, hazard): (usize, &Value)| {
        around(&format!("Hazard{index}"), &hazard["schema"], hazard.get("definitions"))
    };
    let all: Vec<_> = corpus::hazards().iter().enumerate().map(hazard).chain(charts.iter().cloned()).collect();
    let kinds: Vec<Kind> = cluster.define_all(&all);
    assert_eq!(kinds.len(), 92 + 17);
    assert_established(&cluster, &charts);
    assert_cluster_is_unharmed(&cluster, &kinds);
}
