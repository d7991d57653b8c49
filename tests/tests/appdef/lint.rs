//! `lint`.

use apps_tests::{corpus, definition, repository};
use serde_json::{Value, json};

use crate::support::*;

const DEFINITION: &str = r#"apiVersion: example.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: &name app
spec:
  application:
    kind: App
    plural: apps
    singular: *name
    openAPISchema: |
      {
        "additionalProperties": false,
        "properties": {"size": {"type": "integer", "minimum": 1, "default": 1}}
      }
  release:
    chartRef: {kind: OCIRepository, name: *name}
"#;

fn lint(text: impl Into<Vec<u8>>) -> apps_tests::Output {
    offline(&["lint", "-"]).stdin(text).output()
}

#[test]
fn errors_point_at_the_line_and_column_in_the_file() {
    assert_eq!(lint(DEFINITION).expect(0).stdout, "");
    for (right, wrong, says) in [
        (r#""integer""#, r#""int""#, "stdin:13:41: error: app: openAPISchema at /properties/size/type"),
        ("false,", "false", "stdin:13:9: error: app: openAPISchema"),
        ("plural: apps", "plural: Apps", "stdin:8:5: error: app: spec.application.plural"),
        (
            "plural: apps",
            "plural: apps\n    shortnames: [a]",
            "stdin:9:5: error: app: unknown field \"spec.application.shortnames\"",
        ),
        ("plural: apps", "plural: apps\n    plural: apps", "already set"),
        ("    plural: apps\n", "", "stdin:6:3: error: app: spec.application.plural: Required value"),
        ("kind: OCIRepository", "kind: Git", "stdin:16:16: error: app: spec.release.chartRef.kind"),
        ("  release:", "    expose: [.size, size]\n  release:", "stdin:15:21: error: app: expose[1]"),
        (
            "  release:",
            "  release:\n    values: {a: {b: '${spec.sise}'}}",
            "stdin:16:18: error: app: spec.release.values.a.b: ${spec.sise} does not compile",
        ),
        (
            "  release:",
            "  release:\n    template: {releaseName: a}",
            "stdin:16:16: error: app: spec.release.template.releaseName",
        ),
        ("name: &name app", "name: App_\n  labels: {a: &name app}", "stdin:4:3: error: App_: metadata.name"),
        ("  release:", " release:", "stdin:15:"),
    ] {
        assert_says(&lint(DEFINITION.replace(right, wrong)).expect(1).stdout, &[says]);
    }
}

#[test]
fn warnings_do_not_fail() {
    for (right, wrong, says) in [
        (r#""default": 1"#, r#""default": 0"#, "stdin:13:77: warning: app: openAPISchema at /properties/size/default"),
        (r#""additionalProperties": false,"#, "", "spec is open at the top"),
        (r#""type": "integer","#, r#""oneOf": [{"type": "integer"}, {"type": "array"}],"#, "publish"),
        ("openAPISchema", "chartValues: 'size: 0'\n    valuesSchema", "spec.size"),
    ] {
        assert_says(&lint(DEFINITION.replace(right, wrong)).expect(0).stdout, &["warning", says]);
    }
}

#[test]
fn findings_are_also_data() {
    let output = offline(&["lint", "-o", "json", "-"]).stdin(DEFINITION.replace("integer", "int")).output().expect(1);
    let mut findings: Value = serde_json::from_str(&output.stdout).unwrap();
    assert!(findings[0]["message"].take().is_string());
    let expected =
        json!({"file": "stdin", "line": 13, "column": 41, "severity": "error", "definition": "app", "message": null});
    assert_eq!(findings, json!([expected]));
}

#[test]
fn files_as_people_save_them_give_the_same_finding() {
    let broken = DEFINITION.replace("integer", "int");
    let indented = broken.replace('\n', "\n  ");
    let utf16 = format!("\u{feff}{broken}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [(Vec<u8>, &str); 6] = [
        (broken.replace('\n', "\r\n").into(), "13:41"),
        (format!("\u{feff}{broken}").into(), "13:41"),
        (utf16, "13:41"),
        (format!("# Größe\n---\n---\n{broken}...\n").into(), "16:41"),
        (format!("{{apiVersion: v1, kind: Namespace}}\n---\n{broken}").into(), "15:41"),
        (format!("apiVersion: v1\nkind: List\nitems:\n- {indented}").into(), "16:43"),
    ];
    let clean = lint(broken).expect(1).stdout;
    for (bytes, place) in saved {
        assert_eq!(lint(bytes).expect(1).stdout, clean.replace("13:41", place));
    }
    assert_says(&lint(b"a: 1\n# Gr\xf6\xdfe\n".as_slice()).expect(1).stdout, &["stdin:2:", "save the file as UTF-8"]);
}

#[test]
fn every_file_is_checked_and_names_may_not_clash_across_them() {
    let mut second = definition("App", &json!({"additionalProperties": false}));
    second["metadata"]["name"] = "second".into();
    let files = [("a.yaml", "[unclosed"), ("b.yml", DEFINITION), ("c.json", &second.to_string()), ("d.txt", "[")];
    let stdout = offline(&["lint", &folder(&files)]).output().expect(1).stdout;
    assert_eq!(stdout.lines().count(), 2, "{stdout}");
    assert_says(&stdout, &["a.yaml:", "c.json:1:", "ApplicationDefinition \"app\""]);
}

#[test]
fn input_without_a_definition_does_not_pass() {
    assert_says(&lint("").expect(1).stdout, &["has no objects"]);
    assert_says(&lint("size: 1").expect(1).stdout, &["it has no apiVersion"]);
    assert_says(
        &lint(DEFINITION.replace("ApplicationDefinition", "AppDefinition")).expect(1).stderr,
        &["no ApplicationDefinition"],
    );
    assert_says(&offline(&["lint", "absent.yaml"]).output().expect(2).stderr, &["cannot read absent.yaml"]);
}

#[test]
fn the_examples_are_free_of_errors() {
    let definitions = repository().join("examples/definitions");
    assert!(!offline(&["lint"]).args(&[&definitions]).ok().contains("error"));
    let rendered =
        offline(&["render", "-f"]).args(&[repository().join("examples"), "--definition".into(), definitions]).ok();
    assert_says(&rendered, &["name: cache-sessions", "name: website-shop"]);
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_definitions_pass_as_they_are() {
    let output = offline(&["lint"]).args(&[corpus::root().join("data/definitions")]).output().expect(0);
    assert_says(&output.stderr, &["31 definitions: 0 errors"]);
}

#[test]
fn json_objects_one_after_another_are_read_with_their_lines() {
    let closed = json!({"additionalProperties": false});
    let (good, bad) =
        (format!("{:#}\n", definition("Good", &closed)), definition("Bad", &json!({"type": "x"})).to_string());
    let place = format!("stdin:{}:{}: error: bad:", good.lines().count() + 1, bad.find(r#"\"x"#).unwrap() + 1);
    assert_says(&lint(good + &bad).expect(1).stdout, &[&place]);
}

#[test]
fn what_the_cluster_returns_can_be_linted() {
    CLUSTER.define(&definition("Echo", &json!({"additionalProperties": false})));
    let get = ["get", "appdef", "--field-selector=metadata.name=echo", "--show-managed-fields", "-o"];
    for format in ["yaml", "json"] {
        assert_says(&lint(CLUSTER.kubectl(&get).args(&[format]).ok()).expect(0).stderr, &["1 definition: 0 errors"]);
    }
}
