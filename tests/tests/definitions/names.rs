//! A definition's names.

use apps_tests::{Cluster, Kind, definition};
use serde_json::{Value, json};

use crate::{CLUSTER, condition, message};

#[test]
fn the_crd_itself_checks_names_immutability_and_one_dialect() {
    let path = CLUSTER.definition_path("fixed");
    CLUSTER.define(&definition("Fixed", &json!({"type": "object"})));
    for (patch, cause) in [
        (json!({"application": {"kind": "Other"}}), "kind is immutable"),
        (json!({"application": {"plural": "others"}}), "plural is immutable"),
        (json!({"release": {"prefix": ""}}), "prefix is immutable"),
        (json!({"release": {"prefix": null}}), "prefix is immutable"),
        (json!({"application": {"singular": "Not/AName"}}), "spec.application.singular"),
        (json!({"application": {"shortNames": ["a b"]}}), "spec.application.shortNames[0]"),
        (json!({"application": {"scale": {"specReplicasPath": ".status.n"}}}), "specReplicasPath"),
        (json!({"policies": {"scheduling-syntax": "Maybe"}}), "Unsupported value"),
    ] {
        let refusal = CLUSTER.admin.merge_patch(&path, &json!({"spec": patch})).refused(422);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_older_of_two_definitions_keeps_a_name_also_after_a_restart() {
    let cluster = Cluster::start();
    let (admin, namespace) = (&cluster.admin, cluster.namespace());
    let register = |name: &str, application: Value| {
        let mut definition = definition("Shared", &Value::Null);
        let patch = json!({"metadata": {"name": name}, "spec": {"application": application, "release": {"prefix": format!("{name}-")}}});
        json_patch::merge(&mut definition, &patch);
        admin.post(&cluster.definitions().all(), &definition).expect(201);
    };
    // Within one second as a rule, and against the order of their names.
    register("z", json!({"shortNames": ["sh"]}));
    register("kind", json!({"plural": "others", "singular": "other"}));
    register("plural", json!({"kind": "Other", "singular": "other"}));
    register("list", json!({"kind": "SharedList", "plural": "lists", "singular": "list"}));
    register("alias", json!({"kind": "Alias", "plural": "aliases", "singular": "alias", "shortNames": ["sh", "al"]}));

    let shared = Kind::new(&cluster.group, "v1alpha1", "Shared", "shareds");
    for name in ["before", "after"] {
        for loser in ["kind", "plural", "list", "alias"] {
            assert!(
                message(&condition(&cluster, loser, "Established", "NameConflict"))
                    .contains("ApplicationDefinition \"z\"")
            );
        }
        admin.post(&shared.collection(&namespace), &shared.object(name, json!({}))).expect(201);
        admin.get(&Kind::releases().path(&namespace, &format!("z-{name}"))).expect(200);
        let resources = admin.get("/apis/apps.example.io/v1alpha1").ok();
        let served =
            resources["resources"].as_array().unwrap().iter().filter(|resource| resource["singularName"] != "");
        let served: Value = served.map(|resource| json!([resource["name"], resource["shortNames"]])).collect();
        assert_eq!(served, json!([["aliases", ["al"]], ["shareds", ["sh"]]]));
        cluster.replicas[0].restart();
        cluster.wait_available();
    }

    // A loser has no objects to wait for, and the next in line takes over when the winner goes.
    admin.delete(&cluster.definition_path("plural")).ok();
    admin.get(&cluster.definition_path("plural")).expect(404);
    admin.delete(&shared.collection(&namespace)).ok();
    admin.delete(&cluster.definition_path("z")).ok();
    condition(&cluster, "kind", "Established", "Served");
}
