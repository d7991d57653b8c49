//! What a label selector means.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde_json::{Value, json};

use super::SelectorError;
use crate::field::FieldError;
use crate::names;
use crate::status::MAX_CAUSES;
use crate::text::{aggregate, quote};

/// Anything that holds an object's labels.
pub trait Labels {
    /// The value of one label.
    fn label(&self, key: &str) -> Option<&str>;
}

impl Labels for BTreeMap<String, String> {
    fn label(&self, key: &str) -> Option<&str> {
        self.get(key).map(String::as_str)
    }
}

/// The value of `metadata.labels`. Null has no labels.
impl Labels for Value {
    fn label(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }
}

impl<T: Labels> Labels for Option<T> {
    fn label(&self, key: &str) -> Option<&str> {
        self.as_ref()?.label(key)
    }
}

/// How a requirement tests its label. `=` and `!=` are `In` and `NotIn` with one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// The label has one of the values.
    In,
    /// The label is absent or has none of the values.
    NotIn,
    /// The label is present.
    Exists,
    /// The label is absent.
    DoesNotExist,
    /// The label is an integer above the value.
    GreaterThan,
    /// The label is an integer below the value.
    LessThan,
}

/// One test of one label. Its key and values are valid, so its text cannot be read as anything else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    key: String,
    operator: Operator,
    values: BTreeSet<String>,
}

impl Requirement {
    /// Checks the key, the values, and that their number suits the operator.
    pub fn new(
        key: impl Into<String>,
        operator: Operator,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, SelectorError> {
        let requirement = Self { key: key.into(), operator, values: values.into_iter().map(Into::into).collect() };
        let faults = requirement.faults();
        if faults.is_empty() {
            return Ok(requirement);
        }
        Err(SelectorError(aggregate(faults.iter().take(MAX_CAUSES).map(FieldError::to_string))))
    }

    fn faults(&self) -> Vec<FieldError> {
        let joined = |field: String, value: &str, messages: Vec<String>| {
            (!messages.is_empty()).then(|| FieldError::invalid_str(field, value, messages.join("; ")))
        };
        let mut faults = Vec::from_iter(joined("key".into(), &self.key, names::qualified_name(&self.key)));
        let numeric = matches!(self.operator, Operator::GreaterThan | Operator::LessThan);
        let miscounted = match (self.operator, self.values.len()) {
            (Operator::In | Operator::NotIn, 0) => Some("for 'in', 'notin' operators, values set can't be empty"),
            (Operator::Exists | Operator::DoesNotExist, 1..) => {
                Some("values set must be empty for exists and does not exist")
            }
            (_, 0 | 2..) if numeric => Some("for 'Gt', 'Lt' operators, exactly one value is required"),
            _ => None,
        };
        faults.extend(miscounted.map(|why| FieldError::invalid("values", &json!(self.values), why)));
        for (index, value) in self.values.iter().enumerate() {
            if numeric && value.parse::<i64>().is_err() {
                let why = "for 'Gt', 'Lt' operators, the value must be an integer";
                faults.push(FieldError::invalid_str(format!("values[{index}]"), value, why));
            }
            faults.extend(joined(format!("values[{index}][{}]", self.key), value, names::label_value(value)));
        }
        faults
    }

    /// The label's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The test.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// The values, sorted.
    pub fn values(&self) -> &BTreeSet<String> {
        &self.values
    }

    /// Whether the labels pass.
    pub fn matches(&self, labels: &(impl Labels + ?Sized)) -> bool {
        let label = labels.label(&self.key);
        let listed = || label.is_some_and(|label| self.values.contains(label));
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::GreaterThan => order().is_some_and(|order| order.is_gt()),
            Operator::LessThan => order().is_some_and(|order| order.is_lt()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, Vec::from_iter(self.values.iter().map(String::as_str)).join(","));
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::GreaterThan, _) => write!(f, "{key}>{values}"),
            (Operator::LessThan, _) => write!(f, "{key}<{values}"),
        }
    }
}

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSelector(Vec<Requirement>);

impl LabelSelector {
    /// Reads the `labelSelector` parameter.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        super::parse::requirements(text).map(Self)
    }

    /// Whether the labels pass every requirement.
    pub fn matches(&self, labels: &(impl Labels + ?Sized)) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }

    /// The requirements, in the order given.
    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    /// Whether everything is selected.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Requirement> for LabelSelector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        Self(requirements.into_iter().collect())
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Requirement::to_string)).join(","))
    }
}

impl TryFrom<&meta::LabelSelector> for LabelSelector {
    type Error = SelectorError;

    fn try_from(selector: &meta::LabelSelector) -> Result<Self, SelectorError> {
        let labels =
            selector.match_labels.iter().flatten().map(|(key, value)| Requirement::new(key, Operator::In, [value]));
        let expressions = selector.match_expressions.iter().flatten().map(|expression| {
            let operator = match expression.operator.as_str() {
                "In" => Operator::In,
                "NotIn" => Operator::NotIn,
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                other => return Err(SelectorError(format!("{} is not a valid label selector operator", quote(other)))),
            };
            Requirement::new(&expression.key, operator, expression.values.iter().flatten())
        });
        labels.chain(expressions).collect()
    }
}
