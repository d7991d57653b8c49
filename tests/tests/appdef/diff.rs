//! `diff`.

use apps_tests::{Kind, Output, definition, wait_until};
use serde_json::{Value, json};

use crate::support::*;

fn schema(size: &Value) -> Value {
    json!({"properties": {"size": size, "user": {"properties": {"name": {"type": "string"}}}}})
}

/// A live kind with the objects `small`, `large` and `plain`, and their namespace.
fn live(kind: &str) -> (Value, String) {
    let definition = definition(kind, &schema(&json!({"type": "integer"})));
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    for (name, spec) in
        [("small", json!({"size": 1})), ("large", json!({"size": 9, "user": {"name": "a"}})), ("plain", json!({}))]
    {
        CLUSTER.admin.post(&kind.collection(&namespace), &kind.object(name, spec)).expect(201);
    }
    (definition, namespace)
}

fn with_schema(definition: &Value, schema: &Value) -> Value {
    let mut definition = definition.clone();
    definition["spec"]["application"]["openAPISchema"] = schema.to_string().into();
    definition
}

fn diff(definition: &Value, args: &[&str]) -> Output {
    online(&["diff", "-"]).args(args).stdin(definition.to_string()).output()
}

#[test]
fn objects_that_would_become_invalid_or_change_are_named() {
    let (definition, namespace) = live("Pool");
    assert_says(&diff(&definition, &[]).expect(0).stdout, &["pool: unchanged"]);
    assert_says(&diff(&definition, &["--group=apps.elsewhere.io"]).expect(2).stderr, &["--group"]);
    let harmless = with_schema(&definition, &schema(&json!({"type": "integer", "maximum": 9})));
    assert_says(
        &diff(&harmless, &[]).expect(0).stdout,
        &["+ spec.application.openAPISchema.properties.size.maximum: 9"],
    );

    let stricter = with_schema(&definition, &schema(&json!({"type": "integer", "maximum": 5, "default": 2})));
    let stdout = diff(&stricter, &[]).expect(1).stdout;
    let (large, plain) = (format!("{namespace}/large would become invalid"), format!("{namespace}/plain would change"));
    assert_says(&stdout, &[&large, "spec.size: Invalid value: 9", &plain, "+ spec.size: 2", "0 would be upgraded"]);
    assert!(!stdout.contains("small"), "{stdout}");

    let narrower = with_schema(&definition, &json!({"properties": {"size": {}, "user": {"properties": {"id": {}}}}}));
    assert_says(&diff(&narrower, &[]).expect(1).stdout, &[&large, "spec.user.name"]);

    // What the live definition already refuses is not the next edit's doing.
    CLUSTER.define(&stricter);
    let mut later = stricter;
    later["spec"]["application"]["shortNames"] = json!(["pl"]);
    assert_says(&diff(&later, &[]).expect(0).stdout, &["1 already invalid"]);
}

#[test]
fn releases_are_counted_as_the_server_then_treats_them() {
    let (mut definition, namespace) = live("Farm");
    let managed = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "parent"}}});
    CLUSTER.admin.merge_patch(&Kind::releases().path(&namespace, "farm-plain"), &managed).ok();
    let report = |definition: &Value| {
        serde_json::from_str::<Value>(&diff(definition, &["-o=json"]).expect(0).stdout).unwrap()[0].take()
    };

    definition["spec"]["release"]["template"] = json!({"timeout": "3m"});
    assert_eq!(report(&definition)["releases"], json!({"total": 3, "upgraded": 2, "reinstalled": 0, "leftAlone": 1}));

    definition["spec"]["release"]["chartRef"]["name"] = "other".into();
    let held = report(&definition);
    assert_eq!(held["releases"], json!({"total": 3, "upgraded": 0, "reinstalled": 2, "leftAlone": 1}));
    let consent = held["consent"].as_str().unwrap();
    assert_says(
        &diff(&definition, &[]).stdout,
        &[&format!("kubectl annotate --overwrite applicationdefinition farm {consent}")],
    );

    let rollout = || CLUSTER.admin.get(&CLUSTER.definition_path("farm")).ok()["status"]["rollout"].take();
    CLUSTER.define(&definition);
    wait_until("two releases to be held", || rollout()["held"] == 2);
    CLUSTER.kubectl(&["annotate", "applicationdefinition", "farm", consent]).ok();
    let release = Kind::releases().path(&namespace, "farm-small");
    wait_until("the consent to count", || CLUSTER.admin.get(&release).ok()["spec"]["chartRef"]["name"] == "other");
}

#[test]
fn an_edit_that_cannot_be_served_is_a_finding() {
    let (definition, _) = live("Yard");
    let mut renamed = definition.clone();
    renamed["spec"]["release"]["prefix"] = "other-".into();
    assert_says(&diff(&renamed, &[]).expect(1).stderr, &["prefix is immutable"]);
    assert_says(
        &diff(&with_schema(&definition, &json!({"type": 1})), &[]).expect(1).stderr,
        &["openAPISchema at /type"],
    );

    let mut rival = definition;
    rival["metadata"]["name"] = "rival".into();
    assert_says(&diff(&rival, &[]).expect(1).stderr, &["ApplicationDefinition \"yard\""]);
    assert_says(&diff(&apps_tests::definition("Unheard", &Value::Null), &[]).expect(0).stdout, &["unheard: new"]);
}
