//! `release.values` over `spec`.

use apps_machinery::field::FieldError;
use apps_machinery::status::MAX_CAUSES;
use apps_schema::{Path, Schema};
use serde_json::{Map, Value};

use super::template::keys;

/// Merges as Helm does, maps key by key and all else whole. Returns the tenant's values that it has overridden.
pub(super) fn over(schema: &Schema, spec: &mut Map<String, Value>, overlay: Map<String, Value>) -> Vec<FieldError> {
    let mut merge = Merge { schema, conflicts: Vec::new() };
    merge.fields(spec, overlay, &Path::Spec);
    merge.conflicts
}

struct Merge<'a> {
    schema: &'a Schema,
    conflicts: Vec<FieldError>,
}

impl Merge<'_> {
    fn fields(&mut self, spec: &mut Map<String, Value>, overlay: Map<String, Value>, path: &Path) {
        for (key, value) in overlay {
            match (spec.get_mut(&key), value) {
                (Some(Value::Object(given)), Value::Object(fields)) => {
                    self.fields(given, fields, &Path::Field(path, &key));
                }
                (Some(given), value) => {
                    self.check(given, &value, &Path::Field(path, &key));
                    *given = value;
                }
                (None, value) => drop(spec.insert(key, value)),
            }
        }
    }

    fn check(&mut self, given: &Value, value: &Value, path: &Path) {
        if given == value || self.conflicts.len() >= MAX_CAUSES {
            return;
        }
        let keys = keys(path);
        if !self.schema.is_default(&Vec::from_iter(keys.iter().map(String::as_str)), given) {
            // Without the operator's value, which a tenant may have no right to read.
            let why = "the operator sets this value in the ApplicationDefinition's release.values; remove it";
            self.conflicts.push(FieldError::forbidden(path, why));
        }
    }
}
