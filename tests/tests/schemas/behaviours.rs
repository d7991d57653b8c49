//! What tenants and operators see of a schema, end to end.

use apps_tests::{Kind, definition};
use serde_json::{Value, json};

use crate::{CLUSTER, causes, established};

fn fields(status: &Value) -> Vec<&str> {
    causes(status).map(|[field, ..]| field).filter(|field| *field != "<nil>").collect()
}

fn with(mut definition: Value, application: Value) -> Value {
    application
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| definition["spec"]["application"][key] = value.clone());
    definition
}

#[test]
fn enums_required_fields_and_immutability_hold_where_a_node_has_no_type() {
    let immutable = json!({"x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}]});
    let schema = json!({"properties": {"mode": {"enum": ["a"]}, "disk": {"required": ["class"], "properties": {"class": immutable}}}});
    let helm = with(definition("Looser", &Value::Null), json!({"valuesSchema": schema.to_string()}));
    for kind in CLUSTER.define_all(&[definition("Loose", &schema), helm]) {
        let tenant = CLUSTER.tenant(&[&kind]);
        let create = |spec| tenant.client.post(&kind.collection(&tenant.namespace), &kind.object("app", spec));
        assert_eq!(fields(&create(json!({"mode": "b"})).expect(422)), ["spec.mode"]);
        assert_eq!(fields(&create(json!({"disk": {}})).expect(422)), ["spec.disk.class"]);
        create(json!({"disk": {"class": "fast"}})).expect(201);

        let changed = kind.object("app", json!({"disk": {"class": "slow"}}));
        for apply in [&["apply", "-f-"][..], &["apply", "--server-side", "--force-conflicts", "-f-"]] {
            let refusal = tenant.kubectl(apply).stdin(changed.to_string()).fails();
            assert!(refusal.contains("spec.disk.class") && refusal.contains("is immutable"), "{refusal}");
        }
    }
}

#[test]
fn an_object_that_a_newer_schema_refuses_can_be_read_labelled_edited_and_deleted() {
    let strict = json!({"required": ["owner"], "properties": {
        "size": {"type": "integer", "maximum": 5},
        "name": {"type": "string", "x-kubernetes-validations": [{"rule": "self.size() > 3"}]},
        "backup": {"type": "object", "properties": {"enabled": {"type": "boolean"}}},
        "ports": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "integer"}},
    }});
    let stale = json!({"size": 9, "name": 7, "backup": {"legacy": true}, "ports": [1, 1]});
    let validations = json!([{"rule": "self.spec.size < 3 || self.spec.size == 9 && has(self.spec.backup.enabled)"}]);
    for (name, dialect) in [("Stale", "openAPISchema"), ("Staler", "valuesSchema")] {
        let kind = CLUSTER.define(&definition(name, &Value::Null));
        let tenant = CLUSTER.tenant(&[&kind]);
        let path = kind.path(&tenant.namespace, "app");
        tenant.client.post(&kind.collection(&tenant.namespace), &kind.object("app", stale.clone())).expect(201);
        CLUSTER.define(&with(
            definition(name, &Value::Null),
            json!({dialect: strict.to_string(), "validations": validations}),
        ));
        assert_eq!(established(name)["status"], "True");

        tenant.kubectl(&["label", &kind.resource(), "app", "team=a"]).ok();
        let mut annotated = kind.object("app", Value::Null);
        annotated["metadata"]["annotations"] = json!({"note": "applied"});
        annotated.as_object_mut().unwrap().remove("spec");
        tenant.client.apply(&path, "annotator", &annotated).ok();
        let read = tenant.client.get(&path).ok();
        assert_eq!(tenant.client.put(&format!("{path}?fieldValidation=Strict"), &read).ok()["spec"], stale);

        let edit =
            |spec: Value| tenant.client.merge_patch(&format!("{path}?fieldValidation=Strict"), &json!({"spec": spec}));
        let edited = edit(json!({"owner": "ann", "backup": {"enabled": true}})).ok();
        assert_eq!(edited["spec"]["backup"], json!({"enabled": true, "legacy": true}));
        assert!(fields(&edit(json!({"size": 8})).expect(422)).contains(&"spec.size"));
        tenant.kubectl(&["delete", &kind.resource(), "app"]).ok();
    }
}

#[test]
fn only_exposed_paths_can_be_set_or_are_explained() {
    let schema =
        json!({"properties": {"image": {"type": "string"}, "auth": {"properties": {"database": {}, "password": {}}}}});
    let application =
        json!({"valuesSchema": schema.to_string(), "chartValues": "auth: {password: a}", "expose": [".auth.database"]});
    let kind = CLUSTER.define(&with(definition("Narrow", &Value::Null), application));
    let tenant = CLUSTER.tenant(&[&kind]);
    let create = |spec| tenant.client.post(&kind.collection(&tenant.namespace), &kind.object("app", spec));
    assert_eq!(
        fields(&create(json!({"image": "a", "auth": {"password": "b"}})).expect(422)),
        ["spec.image", "spec.auth.password"]
    );
    assert_eq!(fields(&create(json!({"auth": null})).expect(422)), ["spec.auth"]);
    create(json!({"auth": {"database": "db"}})).expect(201);
    let explained = tenant.kubectl(&["explain", "narrows.spec", "--recursive"]).ok();
    assert!(
        explained.contains("database") && !explained.contains("password") && !explained.contains("image"),
        "{explained}"
    );
}

#[test]
fn a_port_without_a_protocol_works_with_or_without_a_hint() {
    let port = json!({"type": "object", "required": ["port"], "properties": {"port": {"type": "integer"}, "protocol": {"type": "string"}}});
    let ports = json!({"type": "array", "items": port, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["port", "protocol"]});
    let schema = json!({"properties": {"ports": ports}}).to_string();
    let hint = json!({"path": ".ports[*].protocol", "schema": {"default": "TCP"}});
    for (name, hints, merged) in [("Atomicport", json!([]), false), ("Keyedport", json!([hint]), true)] {
        let kind =
            CLUSTER.define(&with(definition(name, &Value::Null), json!({"valuesSchema": schema, "hints": hints})));
        let status = CLUSTER.admin.get(&CLUSTER.definition_path(&name.to_lowercase())).ok()["status"].to_string();
        assert_eq!(status.contains("treated as atomic"), !merged, "{status}");

        let path = kind.path(&CLUSTER.namespace(), "app");
        let apply = |manager, port| {
            CLUSTER.admin.apply(&path, manager, &kind.object("app", json!({"ports": [{"port": port}]})))
        };
        apply("first", 80).ok();
        assert_eq!(apply("first", 80).ok()["spec"], json!({"ports": [{"port": 80}]}));
        match merged {
            true => assert_eq!(apply("second", 443).ok()["spec"], json!({"ports": [{"port": 80}, {"port": 443}]})),
            false => _ = apply("second", 443).expect(409),
        }
    }
}

#[test]
fn a_typo_at_the_top_is_kept_with_a_warning_and_one_below_is_refused_by_kubectl() {
    let backup = json!({"type": "object", "properties": {"enabled": {"type": "boolean"}}});
    let kind = CLUSTER
        .define(&definition("Typo", &json!({"properties": {"replicas": {"type": "integer"}, "backup": backup}})));
    let tenant = CLUSTER.tenant(&[&kind]);
    let apply = |spec| tenant.kubectl(&["apply", "-f-"]).stdin(kind.object("app", spec).to_string());
    assert!(apply(json!({"backup": {"enabeld": true}})).fails().contains(r#"unknown field "spec.backup.enabeld""#));
    assert!(apply(json!({"replcas": 3})).output().expect(0).stderr.contains(r#"did you mean "replicas"?"#));
    let release = CLUSTER.admin.get(&Kind::releases().path(&tenant.namespace, "typo-app")).ok();
    assert_eq!(release["spec"]["values"], json!({"replcas": 3}));
}

#[test]
fn a_schema_built_to_explode_gets_an_error_in_its_status_and_other_kinds_keep_serving() {
    let ladder = |rung: fn(Value) -> Value| {
        let steps =
            (0..100).map(|level| (format!("d{level}"), rung(json!({"$ref": format!("#/$defs/d{}", level + 1)}))));
        json!({"$ref": "#/$defs/d0", "$defs": steps.chain([("d100".into(), json!({}))]).collect::<Value>()})
    };
    let bystander = CLUSTER.define(&definition("Bystander", &Value::Null));
    for (name, schema, reason) in [
        ("Doubling", ladder(|next| json!({"allOf": [next, next]})), "references and combinators"),
        ("Chain", ladder(|next| next), "chained more than 64 deep"),
        ("Regex", json!({"properties": {"a": {"pattern": "(a{1000}){1000}"}}}), "/properties/a/pattern"),
    ] {
        let (kind, namespace) = (CLUSTER.define(&definition(name, &schema)), CLUSTER.namespace());
        let condition = established(name);
        assert!(
            condition["status"] == "False" && condition["message"].as_str().unwrap().contains(reason),
            "{condition}"
        );
        let refusal = CLUSTER.admin.post(&kind.collection(&namespace), &kind.object("app", json!({"a": "b"})));
        assert!(refusal.code >= 400 && refusal.text().contains(reason), "{refusal:?}");
        CLUSTER.admin.post(&bystander.collection(&namespace), &bystander.object("app", json!({}))).expect(201);
    }
}
