//! What a schema has to say when a chart's values are computed from `spec`, and not `spec` itself.

use apps_cel::Type;
use apps_machinery::field::FieldError;
use serde_json::Value;

use crate::diagnostic::SchemaError;
use crate::field::SPEC;
use crate::keywords::Scope;
use crate::limits::{self, Steps};
use crate::source::{Dialect, Source};
use crate::{Schema, compile, defaults};

/// Stands for a string that is not known yet. Flux cannot read its first character, so no stored value equals it.
pub const UNKNOWN_TEXT: &str = "\u{ffff}(a reference)";

impl Schema {
    /// As [`Schema::compile`], and also the type that `spec` has in expressions.
    pub fn compile_typed(source: &Source) -> Result<(Self, Type), SchemaError> {
        compile::compile(source, true).map(|(schema, of)| (schema, of.unwrap_or_default()))
    }

    /// Whether this is a chart's schema, under Helm's rules.
    pub fn is_charts(&self) -> bool {
        self.dialect == Dialect::Helm
    }

    /// As [`Schema::validate`], for a `spec` that is only a part of the values. Of the keywords it checks the types.
    pub fn validate_part(&self, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        self.validate_with(Scope::Types, object, old)
    }

    /// Checks the whole values, in which [`UNKNOWN_TEXT`] passes for any string. With `old`, only what changed.
    pub fn validate_values(&self, values: &Value, old: Option<&Value>) -> Vec<FieldError> {
        let empty = Value::Object(serde_json::Map::new());
        let baseline = old.or(self.chart_is_valid.then_some(&empty)).map(|values| self.merged(values));
        crate::keywords::check(self, Scope::Computed, self.merged(values), baseline)
    }

    /// Whether defaulting would put `value` at `path`, by that field's default or by that of one above it.
    pub fn is_default(&self, path: &[&str], value: &Value) -> bool {
        let fields = path.iter().scan(SPEC, |id, key| self.fields[*id].child(key).inspect(|child| *id = *child));
        fields.enumerate().any(|(depth, id)| {
            let default = defaults::expand(&self.fields, id, &mut Steps::new(limits::DEFAULT_BYTES));
            default.is_some_and(|it| path[depth + 1..].iter().try_fold(&it, |it, key| it.get(key)) == Some(value))
        })
    }
}
