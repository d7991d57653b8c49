//! Our names beside those of the cluster's other resources.

use apps_tests::{Cluster, definition};
use serde_json::{Value, json};

use crate::{CLUSTER, status};

#[test]
fn no_category_hides_anothers_applications_and_a_definition_that_does_is_told() {
    let (theirs, namespace) = (CLUSTER.twin("Application", &json!({"type": "object"})), CLUSTER.namespace());
    let ours = CLUSTER.define(&definition("Modest", &Value::Null));
    for kind in [&theirs, &ours] {
        CLUSTER.admin.post(&kind.collection(&namespace), &kind.object("a", json!({}))).expect(201);
    }
    CLUSTER.kubectl(&["delete", "applications", "--all", "-n", &namespace]).ok();
    CLUSTER.admin.get(&theirs.path(&namespace, "a")).expect(404);
    assert_eq!(
        CLUSTER.kubectl(&["get", "allapps", "-o", "name", "-n", &namespace]).ok().trim(),
        "modest.apps.example.io/a"
    );

    let mut bold = definition("Bold", &Value::Null);
    json_patch::merge(
        &mut bold["spec"]["application"],
        &json!({"categories": ["applications", "all"], "shortNames": ["cm"]}),
    );
    CLUSTER.define(&bold);
    let warnings = status(&CLUSTER, "bold", |status| status["warnings"][1].is_string())["warnings"].take();
    let hidden = format!("spec.application.categories: \"applications\" hides applications.{}", Cluster::TWIN_GROUP);
    assert!(warnings[0].as_str().unwrap().starts_with(&hidden), "{warnings}");
    assert!(
        warnings[1].as_str().unwrap().contains("\"cm\" is also a name of configmaps,") && warnings[2].is_null(),
        "{warnings}"
    );
}
