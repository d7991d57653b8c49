//! What `render` and `diff` show of computed values.

use apps_tests::{definition, repository};
use serde_json::json;

use crate::support::*;

#[test]
fn render_shows_the_computed_values_and_no_reference_among_them() {
    let examples = repository().join("examples");
    let files = [examples.join("shop.yaml"), "--definition".into(), examples.join("definitions")];
    let release = offline(&["render", "-o=json", "-f"]).args(&files).json()["items"][0].take();
    let expected = json!({"image": {"registry": "mirror.example"}, "replicaCount": 3, "db": {}, "admin": {}});
    assert_eq!(release["spec"]["values"], expected);
    assert_says(&release["spec"]["valuesFrom"].to_string(), &["apps.example.io.values.shop-books."]);
}

#[test]
fn diff_shows_each_objects_values_and_that_chart_values_install_nothing() {
    let mut definition = definition("Stall", &serde_json::Value::Null);
    definition["spec"]["application"]["chartValues"] = "{size: 1, registry: public}".into();
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    for (name, spec) in [("fits", json!({"size": 2})), ("conflicts", json!({"size": 1, "registry": "mine"}))] {
        CLUSTER.admin.post(&kind.collection(&namespace), &kind.object(name, spec)).expect(201);
    }
    let diff = |definition: &serde_json::Value| online(&["diff", "-"]).stdin(definition.to_string()).output();

    definition["spec"]["application"]["chartValues"] = "{size: 1, registry: mirror}".into();
    assert_says(&diff(&definition).expect(0).stdout, &["installs nothing", "release.values", "0 would be upgraded"]);

    definition["spec"]["release"]["values"] =
        json!({"registry": "mirror", "memory": "${spec.size * 256}Mi", "key": "${secretKey('licence', 'key')}"});
    let expected = [
        &format!("{namespace}/conflicts would be held\n    spec.registry: Forbidden"),
        &format!("{namespace}/fits would change"),
        "+ values.memory: \"512Mi\"",
        r#"+ values.key: "<key of the Secret \"licence\">""#,
        "1 would be upgraded, 0 could be reinstalled, 1 would be held",
    ];
    assert_says(&diff(&definition).expect(1).stdout, &expected);
}
