//! The manual's health rule for Argo CD, run by a real Lua on real objects.

use apps_tests::{image, program, repository, yaml_documents};
use serde_json::{Value, json};

use crate::support::*;

/// As Argo CD hands an object to Lua.
fn table(value: &Value) -> String {
    let braced = |fields: Vec<String>| format!("{{{}}}", fields.join(", "));
    match value {
        Value::Null => "nil".to_owned(),
        Value::String(text) => format!("\"{}\"", String::from_iter(text.bytes().map(|byte| format!("\\{byte:03}")))),
        Value::Array(items) => braced(items.iter().map(table).collect()),
        Value::Object(fields) => {
            braced(fields.iter().map(|(key, it)| format!("[{}] = {}", table(&json!(key)), table(it))).collect())
        }
        other => other.to_string(),
    }
}

fn health(object: &Value) -> String {
    let page = std::fs::read_to_string(repository().join("docs/argo-cd.md")).unwrap();
    let config = yaml_documents(page.split("```yaml").nth(1).unwrap().split("```").next().unwrap()).remove(0);
    let rules = yaml_documents(config["data"]["resource.customizations"].as_str().unwrap()).remove(0);
    // Argo CD gives a rule neither the string library nor any other.
    let script = format!(
        "local function rule(obj, string, table, math)\n{}\nend\nlocal result = rule({})\nio.write(result.status, ': ', result.message)",
        rules["apps.example.io/*"]["health.lua"].as_str().unwrap(),
        table(object),
    );
    SHARED.cluster.run(&program("lua"), &["-"]).stdin(script).ok()
}

#[test]
fn the_rule_follows_an_application_through_its_life() {
    let app = SHARED.prepare(&SHARED.stack);
    let new = app.kind.object("a", json!({"objects": [web("any")]}));
    let expect =
        |object: &Value, start: &str| assert!(health(object).starts_with(start), "{}: {object}", health(object));
    expect(&app.tenant.client.post(&app.kind.collection(&app.namespace), &new).expect(201), "Progressing");
    expect(&app.wait_ready(), "Healthy");
    expect(&app.set(&[web(image::UNREADY)]), "Progressing");
    expect(&app.wait_cause(&["ContainersNotReady"]), "Progressing: Deployment web");
    app.set(&[web(image::CRASHING)]);
    expect(&app.wait_cause(&["CrashLoopBackOff"]), "Degraded: Deployment web");
    app.annotate("suspend", "true");
    expect(&app.tenant.client.get(&app.path).ok(), "Suspended");
    app.annotate("suspend", "false");
    app.set(&[with(service(), json!({"spec": {"type": "Nonsense"}}))]);
    expect(&app.wait_cause(&["UpgradeFailed"]), "Degraded");
}
