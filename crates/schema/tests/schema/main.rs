//! The crate, through its public interface.

mod budgets;
mod cases;
mod corpus;
mod documents;
mod generate;
mod hazards;
mod properties;

use apps_machinery::field::FieldError;
use apps_schema::{Pruned, Schema, SchemaError, Source};
use serde_json::{Value, json};

fn kubernetes(schema: &Value) -> Result<Schema, SchemaError> {
    Schema::compile(&Source { open_api_schema: Some(&schema.to_string()), ..Source::default() })
}

fn helm(schema: &Value, values: &Value) -> Result<Schema, SchemaError> {
    let (schema, values) = (schema.to_string(), values.to_string());
    Schema::compile(&Source { values_schema: Some(&schema), chart_values: Some(&values), ..Source::default() })
}

/// What becomes of a create or an update.
struct Written {
    spec: Value,
    pruned: Pruned,
    errors: Vec<FieldError>,
}

fn write(schema: &Schema, spec: &Value, old: Option<&Value>) -> Written {
    let object = |spec: &Value| json!({"metadata": {"name": "my-app", "namespace": "team"}, "spec": spec});
    let (mut spec, mut old) = (spec.clone(), old.cloned());
    old.iter_mut().for_each(|old| schema.apply_defaults(old));
    let pruned = schema.prune(&mut spec, old.as_ref());
    schema.apply_defaults(&mut spec);
    let errors = schema.validate(&object(&spec), old.as_ref().map(object).as_ref());
    Written { spec, pruned, errors }
}
