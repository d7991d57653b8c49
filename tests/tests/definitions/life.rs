//! From a definition's creation to its deletion.

use apps_tests::{Cluster, Kind, definition, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, condition, message, status};

fn sized(maximum: u32) -> Value {
    json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": maximum, "description": "In litres."}}})
}

#[test]
fn a_new_kind_works_on_every_replica_with_no_waiting() {
    let (namespace, kind) = (CLUSTER.namespace(), Kind::new(&CLUSTER.group, "v1alpha1", "Barrel", "barrels"));
    CLUSTER.admin.post(&CLUSTER.definitions().all(), &definition("Barrel", &sized(9))).expect(201);
    for (replica, name) in CLUSTER.replicas.iter().zip(["a", "b"]) {
        replica.admin.post(&kind.collection(&namespace), &kind.object(name, json!({"size": 9}))).expect(201);
    }
    assert_eq!(condition(&CLUSTER, "barrel", "Established", "Served")["status"], "True");
    wait_until("kubectl explains it", || {
        CLUSTER.kubectl(&["explain", "barrels.spec.size"]).output().stdout.contains("In litres.")
    });
    let row = CLUSTER.kubectl(&["get", "applicationdefinitions", "barrel", "--no-headers"]).ok();
    assert_eq!(row.split_whitespace().take(4).collect::<Vec<_>>(), ["barrel", "Barrel", "True", "Served"]);

    CLUSTER
        .admin
        .merge_patch(&CLUSTER.definition_path("barrel"), &json!({"spec": definition("Barrel", &sized(5))["spec"]}))
        .ok();
    for replica in &CLUSTER.replicas {
        let path = format!("{}?dryRun=All", kind.collection(&namespace));
        wait_until("the edit is live", || replica.admin.post(&path, &kind.object("c", json!({"size": 9}))).code == 422);
    }
}

#[test]
fn a_broken_definition_leaves_its_objects_reachable_also_after_a_restart() {
    let cluster = Cluster::start();
    let kinds = cluster.define_all(&[
        definition("Broken", &sized(9)),
        definition("Sound", &sized(9)),
        definition("Blank", &Value::Null),
    ]);
    let (admin, namespace) = (&cluster.admin, cluster.namespace());
    let create = |kind: &Kind, name| admin.post(&kind.collection(&namespace), &kind.object(name, json!({"size": 1})));
    create(&kinds[0], "a").expect(201);
    let set_schema = |name, text: &str| {
        admin
            .merge_patch(&cluster.definition_path(name), &json!({"spec": {"application": {"openAPISchema": text}}}))
            .ok()
    };
    set_schema("broken", "{\"type\": ");
    set_schema("blank", "");
    let established = condition(&cluster, "broken", "Established", "InvalidSchema");
    assert!(established["status"] == "False" && message(&established).contains("line 1"), "{established}");

    cluster.replicas[0].restart();
    cluster.wait_available();
    create(&kinds[1], "a").expect(201);
    create(&kinds[2], "a").expect(201);
    let path = kinds[0].path(&namespace, "a");
    for refused in [create(&kinds[0], "b"), admin.merge_patch(&path, &json!({"spec": {"size": 2}}))] {
        assert!(refused.refused(422).contains(message(&established)));
    }
    assert!(admin.get("/apis/apps.example.io/v1alpha1").text().contains("\"brokens\""));
    assert_eq!(admin.merge_patch(&path, &json!({"metadata": {"labels": {"a": "b"}}})).ok()["spec"], json!({"size": 1}));
    admin.delete(&path).expect(200);
}

#[test]
fn each_fault_in_a_definition_is_named_in_its_status() {
    let release = |release| json!({"spec": {"release": release}});
    let application = |application| json!({"spec": {"application": application}});
    let faults = [
        (release(json!({"template": {"releaseName": "x"}})), "InvalidRelease", "template.releaseName may not be set"),
        (release(json!({"template": {"suspend": true}})), "InvalidRelease", "template.suspend may not be set"),
        (
            release(json!({"template": {"serviceAcountName": "x"}})),
            "InvalidRelease",
            "did you mean \"serviceAccountName\"",
        ),
        (
            release(json!({"labels": {"apps.example.io/application.kind": "X"}})),
            "InvalidRelease",
            "the server uses this key",
        ),
        (
            json!({"metadata": {"annotations": {"release.cozystack.io/helm-install-timeout": "soon"}}}),
            "InvalidRelease",
            "\"soon\" is not",
        ),
        (
            application(json!({"printerColumns": [{"name": "A", "type": "string", "jsonPath": "spec["}]})),
            "InvalidApplication",
            "column \"A\"",
        ),
        (application(json!({"hints": [{"path": ".nothing", "schema": {"minimum": 1}}]})), "InvalidSchema", "nothing"),
        (application(json!({"validations": [{"rule": "self.((("}]})), "InvalidSchema", "validations[0]"),
        (application(json!({"plural": "watch"})), "InvalidNames", "spec.application.plural"),
    ];
    for (index, (patch, ..)) in faults.iter().enumerate() {
        let mut definition = definition(&format!("Faulty{index}"), &sized(9));
        json_patch::merge(&mut definition, patch);
        CLUSTER.admin.post(&CLUSTER.definitions().all(), &definition).expect(201);
    }
    for (index, (_, reason, cause)) in faults.iter().enumerate() {
        let established = condition(&CLUSTER, &format!("faulty{index}"), "Established", reason);
        assert!(message(&established).contains(cause), "{established}");
    }
}

#[test]
fn warnings_come_and_go_with_their_cause() {
    let mut definition = definition(
        "Warned",
        &json!({"type": "object", "properties": {"far": {"$ref": "https://schemas.example.com/far.json"}}}),
    );
    definition["spec"]["release"]["template"] = json!({"targetNamespace": "shared"});
    CLUSTER.define(&definition);
    let warnings = status(&CLUSTER, "warned", |_| true)["warnings"].to_string();
    assert!(warnings.contains("far.json") && warnings.contains("targetNamespace"), "{warnings}");
    let fix = json!({"spec": {"application": {"openAPISchema": sized(1).to_string()}, "release": {"template": null}}});
    CLUSTER.admin.merge_patch(&CLUSTER.definition_path("warned"), &fix).ok();
    assert_eq!(status(&CLUSTER, "warned", |_| true)["warnings"], Value::Null);
}

#[test]
fn a_deleted_definition_waits_for_its_objects() {
    let (kind, namespace, admin) =
        (CLUSTER.define(&definition("Doomed", &sized(9))), CLUSTER.namespace(), &CLUSTER.admin);
    let (collection, definition) = (kind.collection(&namespace), CLUSTER.definition_path("doomed"));
    admin.post(&collection, &kind.object("a", json!({}))).expect(201);
    admin.delete(&definition).ok();
    assert!(message(&condition(&CLUSTER, "doomed", "Terminating", "ObjectsRemain")).contains("waiting for 1 "));
    assert_eq!(status(&CLUSTER, "doomed", |_| true)["remainingObjects"], 1);
    for replica in &CLUSTER.replicas {
        wait_until("creates are refused", || {
            replica.admin.post(&format!("{collection}?dryRun=All"), &kind.object("b", json!({}))).code == 403
        });
        replica.admin.apply(&kind.path(&namespace, "b"), "me", &kind.object("b", json!({}))).expect(403);
    }
    admin.merge_patch(&kind.path(&namespace, "a"), &json!({"spec": {"size": 2}})).ok();
    let watch = admin.watch(&collection);

    admin.delete(&kind.path(&namespace, "a")).ok();
    wait_until("the definition is gone", || admin.get(&definition).code == 404);
    assert_eq!(watch.map(|event| event.kind).collect::<Vec<_>>(), ["ADDED", "DELETED"]);
    wait_until("the kind is gone", || {
        CLUSTER.replicas.iter().all(|replica| replica.admin.get(&collection).code == 404)
    });
}

#[test]
fn a_definition_that_nests_too_deep_to_parse_stops_no_other() {
    // Of its own, since the harness cannot list such a definition either.
    let cluster = Cluster::start();
    let (kind, namespace) = (cluster.define(&definition("Deep", &sized(9))), cluster.namespace());
    cluster.admin.post(&kind.collection(&namespace), &kind.object("a", json!({}))).expect(201);
    let deep = format!(r#"{{"spec":{{"dashboard":{}1{}}}}}"#, r#"{"a":"#.repeat(200), "}".repeat(200));
    let path = cluster.definition_path("deep");
    assert_eq!(cluster.admin.request("PATCH", &path).body("application/merge-patch+json", deep).send().code, 200);
    wait_until("its status says so", || {
        cluster.admin.get(&path).text().contains("spec cannot be read: recursion limit")
    });

    cluster.admin.post(&cluster.definitions().all(), &definition("Shallow", &sized(9))).expect(201);
    condition(&cluster, "shallow", "Established", "Served");
    cluster.replicas[0].restart();
    cluster.wait_available();
    cluster.admin.get(&kind.path(&namespace, "a")).expect(200);
    cluster.replicas[0].admin.get("/apis/apps.example.io/v1alpha1/nothings").expect(404);
}
