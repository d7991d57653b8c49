//! Cases as data. Each file in `cases/` holds definitions and writes, and the `.snap` beside it what becomes of them.
//!
//! After a deliberate change, run with `INSTA_UPDATE=always` and read the diff.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use apps_machinery::decode;
use apps_schema::{Hint, Next, Schema, Source, ValidationRule};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Case {
    name: String,
    /// Schemas and values are written as YAML. A string is taken as the text itself.
    #[serde(rename = "openAPISchema")]
    open_api_schema: Option<Value>,
    values_schema: Option<Value>,
    chart_values: Option<Value>,
    expose: Vec<String>,
    hints: Vec<Hint>,
    validations: Vec<ValidationRule>,
    /// Specs to create.
    creates: Vec<Value>,
    /// Pairs of a stored spec and a new one.
    updates: Vec<(Value, Value)>,
    /// A spec whose marked values are listed.
    walk: Option<Value>,
    publish: bool,
    shape: bool,
}

impl Case {
    fn run(&self, out: &mut String) -> std::fmt::Result {
        writeln!(out, "# {}", self.name)?;
        let text = |value: &Value| value.as_str().map_or_else(|| format!("{value:#}"), String::from);
        let [open_api, values, chart] =
            [&self.open_api_schema, &self.values_schema, &self.chart_values].map(|it| it.as_ref().map(text));
        let source = Source {
            open_api_schema: open_api.as_deref(),
            values_schema: values.as_deref(),
            chart_values: chart.as_deref(),
            expose: &self.expose,
            hints: &self.hints,
            validations: &self.validations,
        };
        let schema = match Schema::compile(&source) {
            Ok(schema) => schema,
            Err(error) => {
                let position = error.position.map(|at| format!(" [{}:{}]", at.line, at.column)).unwrap_or_default();
                return writeln!(out, "refused: {error}{position}\n");
            }
        };
        schema.warnings().iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
        let creates = self.creates.iter().map(|spec| (None, spec));
        for (old, spec) in creates.chain(self.updates.iter().map(|(old, spec)| (Some(old), spec))) {
            describe_write(&schema, spec, old, out)?;
        }
        if let Some(spec) = &self.walk {
            schema.walk(spec, None, |visit| {
                out.push_str(&format!("{}: syntax {:?}, templates {}\n", visit.path, visit.syntax, visit.templates));
                if visit.syntax.is_some() { Next::Skip } else { Next::Descend }
            });
        }
        if self.publish {
            for (version, published) in [("v3", schema.published().to_v3()), ("v2", schema.published().to_v2())] {
                describe_published(version, published, out)?;
            }
        }
        if self.shape {
            writeln!(out, "shape: {:?}", schema.shape())?;
        }
        writeln!(out)
    }
}

fn describe_write(schema: &Schema, spec: &Value, old: Option<&Value>, out: &mut String) -> std::fmt::Result {
    match old {
        Some(old) => writeln!(out, "update {old} to {spec}")?,
        None => writeln!(out, "create {spec}")?,
    }
    let written = crate::write(schema, spec, old);
    written.pruned.unknown.iter().try_for_each(|path| writeln!(out, "  unknown: {path}"))?;
    written.pruned.warnings.iter().try_for_each(|warning| writeln!(out, "  warning: {warning}"))?;
    match &written.errors[..] {
        [] if written.spec == *spec => writeln!(out, "  stored as sent"),
        [] => writeln!(out, "  stored {}", written.spec),
        errors => errors.iter().try_for_each(|error| writeln!(out, "  {error}")),
    }
}

/// One line for the top, and one for each of its properties.
fn describe_published(version: &str, mut published: Value, out: &mut String) -> std::fmt::Result {
    let properties = published.as_object_mut().and_then(|top| top.remove("properties")).unwrap_or_default();
    writeln!(out, "{version}: {published}")?;
    properties.as_object().into_iter().flatten().try_for_each(|(name, schema)| writeln!(out, "  {name}: {schema}"))
}

#[test]
fn every_case_gives_its_expected_output() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/schema/cases");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect();
    assert!(!files.is_empty());
    for file in files {
        let mut out = String::new();
        for document in decode::yaml_documents(&fs::read(&file).unwrap()).unwrap() {
            Case::deserialize(document.value).unwrap().run(&mut out).unwrap();
        }
        insta::with_settings!({snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(file.file_stem().unwrap().to_str().unwrap(), out);
        });
    }
}

#[test]
fn an_object_without_spec_is_judged_by_the_defaults() {
    let source = serde_json::json!({"required": ["given", "needed"], "properties": {"given": {"default": 1}}});
    let errors = crate::kubernetes(&source).unwrap().validate(&serde_json::json!({}), None);
    assert_eq!(errors.iter().map(ToString::to_string).collect::<Vec<_>>(), ["spec.needed: Required value"]);
}
