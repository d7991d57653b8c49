//! Real definitions and charts.

use std::path::PathBuf;
use std::{env, fs};

use apps_machinery::decode;
use apps_schema::{Schema, Source};
use serde_json::json;

use crate::hazards::assert_harmless;
use crate::properties::assert_published_accepts;
use crate::write;

fn entries(folder: &str) -> Vec<PathBuf> {
    let root = PathBuf::from(env::var_os("CORPUS").expect("CORPUS names the folder of real data"));
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(root);
    let entries = fs::read_dir(root.join(folder)).expect("the corpus is readable");
    entries.map(|entry| entry.expect("the corpus is readable").path()).collect()
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_definitions_compile_without_warnings() {
    let files = entries("data/definitions");
    assert_eq!(files.len(), 31);
    for file in files {
        let definition = decode::yaml(&fs::read(&file).unwrap()).unwrap().value;
        let source = Source {
            open_api_schema: definition["spec"]["application"]["openAPISchema"].as_str(),
            ..Source::default()
        };
        let schema = Schema::compile(&source).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        assert_eq!(schema.warnings(), [], "{file:?}");
        assert_harmless(&schema);
    }
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_charts_compile_and_what_they_accept_is_published_as_acceptable() {
    let charts: Vec<_> = entries("data/charts").into_iter().filter(|path| path.is_dir()).collect();
    assert_eq!(charts.len(), 17);
    let mut total = 0;
    for chart in charts {
        let [text, values] =
            ["values.schema.json", "values.yaml"].map(|name| fs::read_to_string(chart.join(name)).unwrap());
        let source = Source { values_schema: Some(&text), chart_values: Some(&values), ..Source::default() };
        let schema = Schema::compile(&source).unwrap_or_else(|error| panic!("{chart:?}: {error}"));
        assert_harmless(&schema);

        // Each top-level default, sent back as it is and removed.
        let defaults = decode::yaml(values.as_bytes()).unwrap().value;
        let specs = defaults
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(key, value)| [json!({key: value}), json!({key: null})]);
        let accepted: Vec<_> = specs.filter(|spec| write(&schema, spec, None).errors.is_empty()).collect();
        assert_published_accepts(&schema, &accepted, &chart.display().to_string());
        total += accepted.len();
    }
    assert!(total > 500, "only {total} values were accepted");
}
