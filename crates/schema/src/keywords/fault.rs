//! What can be wrong with a value, and how it is worded: a CRD's paths, reasons and messages.
//!
//! Under Helm's rules the reasons are the same, and every error is at the path that the tenant has to change.

use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use serde_json::{Number, Value};

use crate::chart::Merged;
use crate::field::Property;
use crate::json::{Types, size};
use crate::limits::Steps;
use crate::node::Bound;
use crate::path::{Path, printable};
use crate::source::Dialect;
use crate::suggest::suggestion;

/// How Kubernetes shows the path of an error that has none.
pub(crate) const NO_PATH: &str = "<nil>";

/// Values of an `enum` that a message lists.
const LISTED: usize = 300;

#[derive(Clone, Copy)]
pub(super) enum Fault<'a> {
    Never,
    Type(Types),
    Enum(&'a [Value]),
    TooLong(usize),
    TooShort(usize),
    Pattern(&'a str),
    Format(&'a str),
    Multiple(&'a Number),
    Bound(&'a Bound),
    TooFew {
        count: usize,
        min: usize,
        of: &'a str,
    },
    TooMany {
        count: usize,
        max: usize,
    },
    Repeated(usize),
    Contains {
        limit: usize,
        side: &'a str,
    },
    Required {
        key: &'a str,
        because: Option<&'a str>,
    },
    /// The value is the entry's, and the path its parent's.
    Undeclared {
        key: &'a str,
        known: &'a [Property],
    },
    AllOf {
        none: bool,
    },
    AnyOf,
    /// How many branches matched.
    OneOf(usize),
    Not,
}

impl Fault<'_> {
    pub(super) fn word(self, dialect: Dialect, path: &Path, merged: Merged, steps: &mut Steps) -> FieldError {
        let mut error = self.error(dialect == Dialect::Kubernetes, path, merged, steps);
        let note = match self {
            _ if merged.from_chart => "this comes from the chart's default values",
            Self::Required { key, .. } if merged.chart_has(key) => "null removes the chart's default",
            _ => return error,
        };
        error.detail = if error.detail.is_empty() { note.into() } else { format!("{} ({note})", error.detail) };
        error
    }

    fn error(self, crd: bool, path: &Path, merged: Merged, steps: &mut Steps) -> FieldError {
        let value = merged.value;
        let subject = if crd { format!("{path} in body ") } else { String::new() };
        let invalid = |value: &Value, rule: String| FieldError::invalid(path, value, format!("{subject}{rule}"));
        let combinator =
            |rule: String| FieldError::invalid_str(NO_PATH, "", format!("{} {rule}", quote(&path.to_string())));
        if matches!(self, Self::Enum(_) | Self::Repeated(_) | Self::Contains { .. } | Self::OneOf(_) | Self::Not) {
            // These write the whole value out before they cut it.
            steps.spend(size(value));
        }
        match self {
            Self::Never => FieldError::forbidden(path, "the schema allows no value here"),
            Self::Type(types) => {
                let given = match value {
                    Value::Number(number) if !number.is_i64() => "number",
                    other => Types::of(other).names()[0],
                };
                let wanted = types.names().join(if crd { "," } else { " or " });
                let detail = if crd { format!("{wanted}: \"{given}\"") } else { format!("{wanted}, not {given}") };
                let shown = if crd || value.is_object() || value.is_array() { &given.into() } else { value };
                FieldError::type_invalid(path, shown, format!("{subject}must be of type {detail}"))
            }
            Self::Enum(allowed) => {
                let text = |choice: &Value| choice.as_str().map_or_else(|| choice.to_string(), String::from);
                FieldError::not_supported(path, value, &allowed.iter().take(LISTED).map(text).collect::<Vec<_>>())
            }
            Self::TooLong(max) => FieldError::too_long(path, max),
            Self::TooShort(min) => invalid(value, format!("should be at least {min} chars long")),
            Self::Pattern(pattern) => invalid(value, format!("should match '{}'", printable(pattern))),
            Self::Format(name) if crd => {
                let text = quote(value.as_str().unwrap_or_default());
                FieldError::type_invalid(path, value, format!("{subject}must be of type {name}: {text}"))
            }
            Self::Format(name) => invalid(value, format!("must be a valid {name}")),
            Self::Multiple(factor) => invalid(value, format!("should be a multiple of {factor}")),
            Self::Bound(Bound { limit, upper, exclusive }) => {
                let (side, or_equal) =
                    (if *upper { "less" } else { "greater" }, if *exclusive { "" } else { " or equal to" });
                invalid(value, format!("should be {side} than{or_equal} {limit}"))
            }
            Self::TooFew { count, min, of } => invalid(&count.into(), format!("should have at least {min} {of}")),
            Self::TooMany { count, max } => FieldError::too_many(path, count, max),
            Self::Repeated(index) => FieldError::duplicate(&Path::Item(path, index), &value[index]),
            Self::Contains { limit, side } => {
                invalid(value, format!("should have at {side} {limit} items that match the schema under \"contains\""))
            }
            Self::Required { key, because } => {
                let detail = because.map(|other| format!("needed when {} is set", Path::Field(path, other)));
                FieldError::required(&Path::Field(path, key), detail.unwrap_or_default())
            }
            Self::Undeclared { key, .. } if crd => FieldError::invalid_str(
                path,
                key,
                format!("{} in body is a forbidden property", Path::Field(path, key)),
            ),
            Self::Undeclared { key, known } => {
                steps.spend(known.len());
                let hint =
                    suggestion(key, known.iter().filter(|it| !it.hidden).map(|it| &*it.name)).unwrap_or_default();
                FieldError::forbidden(&Path::Field(path, key), format!("the schema allows no such field{hint}"))
            }
            Self::AllOf { none } => combinator(format!(
                "must validate all the schemas (allOf){}",
                if none { ". None validated" } else { "" }
            )),
            Self::AnyOf => combinator("must validate at least one schema (anyOf)".into()),
            Self::OneOf(matched) => {
                let found = if matched == 0 { "none valid".into() } else { format!("{matched} valid alternatives") };
                let rule = format!("must validate one and only one schema (oneOf). Found {found}");
                if crd { combinator(rule) } else { invalid(value, rule) }
            }
            Self::Not if crd => combinator("must not validate the schema (not)".into()),
            Self::Not => invalid(value, "must not validate the schema (not)".into()),
        }
    }
}
