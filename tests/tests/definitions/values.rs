//! An edit to `release.values`, and the objects that exist.

use apps_tests::{Kind, condition, definition};
use serde_json::{Value, json};

use crate::CLUSTER;

#[test]
fn values_go_out_as_a_rollout_and_leave_every_spec_as_it_was() {
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}, "registry": {"type": "string"}}});
    let plain = definition("Mirrored", &schema);
    let (kind, namespace, admin) = (CLUSTER.define(&plain), CLUSTER.namespace(), &CLUSTER.admin);
    let objects = [("fits", json!({"size": 2})), ("conflicts", json!({"size": 1, "registry": "mine"}))];
    for (name, spec) in &objects {
        admin.post(&kind.collection(&namespace), &kind.object(name, spec.clone())).expect(201);
    }
    let release = |name| Kind::releases().path(&namespace, &format!("mirrored-{name}"));
    let values = |name| admin.get(&release(name)).ok()["spec"]["values"].take();
    let spec = |name| admin.get(&kind.path(&namespace, name)).ok()["spec"].take();
    let counted = |updated: u32, held: u32| {
        let expected = json!({"updated": updated, "held": held, "pending": 0, "failed": 0});
        admin.wait_object(&CLUSTER.definition_path("mirrored"), "the counts", |it| it["status"]["rollout"] == expected)
    };

    let mut ruled = plain.clone();
    ruled["spec"]["release"]["values"] = json!({"registry": "mirror", "memory": "${spec.size * 256}Mi"});
    CLUSTER.define(&ruled);
    let rolled_out = condition(&counted(1, 1), "RolledOut").clone();
    assert!(
        rolled_out["reason"] == "Incompatible" && rolled_out["message"].to_string().contains("spec.registry"),
        "{rolled_out}"
    );
    assert_eq!(values("fits"), json!({"size": 2, "registry": "mirror", "memory": "512Mi"}));
    assert_eq!([values("conflicts"), spec("conflicts"), spec("fits")], [1, 1, 0].map(|index| objects[index].1.clone()));
    let held = admin.get(&kind.path(&namespace, "conflicts")).ok();
    assert!(condition(&held, "UpToDate")["message"].to_string().contains("spec.registry"), "{held}");

    let patch = |spec: Value| admin.merge_patch(&kind.path(&namespace, "conflicts"), &json!({"spec": spec}));
    assert!(patch(json!({"registry": "other"})).refused(422).contains("release.values"));
    patch(json!({"registry": null})).ok();
    assert_eq!(values("conflicts"), json!({"size": 1, "registry": "mirror", "memory": "256Mi"}));
    counted(2, 0);

    CLUSTER.define(&plain);
    for (name, expected) in [("fits", json!({"size": 2})), ("conflicts", json!({"size": 1}))] {
        let stored = admin.wait_object(&release(name), "the plain values", |it| it["spec"]["values"] == expected);
        assert_eq!((spec(name), &stored["metadata"]["annotations"]["apps.example.io/spec"]), (expected, &Value::Null));
    }
}

#[test]
fn an_expression_that_does_not_compile_is_the_definitions_error_and_harms_no_object() {
    let mut definition = definition("Typed", &json!({"type": "object", "properties": {"size": {"type": "integer"}}}));
    json_patch::merge(
        &mut definition["spec"]["release"],
        &json!({"mergeSpec": false, "values": {"n": "${spec.size}"}}),
    );
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    let created = CLUSTER.admin.post(&kind.collection(&namespace), &kind.object("a", json!({"size": 1}))).expect(201);

    definition["spec"]["release"]["values"]["n"] = "${spec.size + 'Gi'}".into();
    CLUSTER.define(&definition);
    let broken = CLUSTER.admin.wait_condition(&CLUSTER.definition_path("typed"), "Established", "False");
    assert!(condition(&broken, "Established")["message"].to_string().contains("spec.release.values.n: "), "{broken}");
    let labelled =
        CLUSTER.admin.merge_patch(&kind.path(&namespace, "a"), &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    assert_eq!(labelled["spec"], created["spec"]);
    assert_eq!(
        CLUSTER.admin.get(&Kind::releases().path(&namespace, "typed-a")).ok()["spec"]["values"],
        json!({"n": 1})
    );
}
