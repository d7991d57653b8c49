//! The CEL crate's own table of expressions, judged by kube-apiserver.

use apps_tests::host_before;
use serde_json::{Value, json};

use crate::twins::{API_VERSION, CLUSTER, Outcome, Twins, rule};

fn expression(line: &str) -> &str {
    line.split_once(" => ").map_or(line, |(expression, _)| expression)
}

fn host_compiles(line: &str) -> bool {
    let constraints = json!({"resourceRules": [rule(&["CREATE"], &["caches"])]});
    let spec = json!({"matchConstraints": constraints, "validations": [{"expression": expression(line)}]});
    let path = format!("/apis/{API_VERSION}/validatingadmissionpolicies?dryRun=All");
    !CLUSTER
        .admin
        .post(&path, &json!({"metadata": {"name": "probe"}, "spec": spec}))
        .text()
        .contains("compilation failed")
}

#[test]
fn every_expression_ends_as_it_does_in_kube_apiserver() {
    let twins = Twins::new();
    let lines = include_str!("../../../crates/cel/tests/expressions.txt").lines();
    let mut lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    lines.retain(|line| {
        host_compiles(line) || !host_before(34, &format!("CEL that it refuses in a policy: {line:.60}"))
    });
    assert!(lines.len() > 60, "only {} expressions are left", lines.len());
    let validation = |(index, line): (usize, &&str)| json!({"expression": format!("object.spec.note != '{index}' || ({})", expression(line))});
    twins.deny("table", json!({"validations": lines.iter().enumerate().map(validation).collect::<Value>()}), json!({}));
    twins.wait_for_policies();

    let mut wrong = String::new();
    for (index, line) in lines.into_iter().enumerate() {
        let [ours, native] =
            twins.each(|_, kind| twins.post(kind, "?dryRun=All", "table", &json!({"note": index.to_string()})));
        let as_written =
            |it: &Outcome| line.split_once(" => ").map_or(it.code == 201, |(_, error)| it.message().ends_with(error));
        let has_changed =
            || !as_written(&native) && host_before(34, &format!("CEL that ends otherwise there: {line:.60}"));
        if !as_written(&ours) || (ours != native && !has_changed()) {
            wrong += &format!("{line}\n  ours: {}\n  native: {}\n", ours.message(), native.message());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
