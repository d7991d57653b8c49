//! The CEL crate's own table of expressions, judged by kube-apiserver.

use serde_json::{Value, json};

use crate::twins::Twins;

#[test]
fn every_expression_ends_as_it_does_in_kube_apiserver() {
    let twins = Twins::new();
    let lines = include_str!("../../../crates/cel/tests/expressions.txt").lines();
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let validation = |(index, line): (usize, &&str)| {
        let expression = line.split_once(" => ").map_or(*line, |(expression, _)| expression);
        json!({"expression": format!("object.spec.note != '{index}' || ({expression})")})
    };
    twins.deny("table", json!({"validations": lines.iter().enumerate().map(validation).collect::<Value>()}), json!({}));
    twins.wait_for_policies();

    let mut wrong = String::new();
    for (index, line) in lines.into_iter().enumerate() {
        let [ours, native] =
            twins.each(|_, kind| twins.post(kind, "?dryRun=All", "table", &json!({"note": index.to_string()})));
        let as_written =
            line.split_once(" => ").map_or(native.code == 201, |(_, error)| native.message().ends_with(error));
        if ours != native || !as_written {
            wrong += &format!("{line}\n  ours: {}\n  native: {}\n", ours.message(), native.message());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
