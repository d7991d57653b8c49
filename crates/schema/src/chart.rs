//! A tenant's values over a chart's, as Helm merges them.
//!
//! The merge is a view. Building it for each request would cost more than validating it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::diagnostic::{Part, SchemaError};
use crate::limits;

pub(crate) type Object = Map<String, Value>;

/// To Helm a null in `values.yaml` is no value.
///
/// Nulls stay at the top level. They are no values there either, but a tenant's null removes such a key.
pub(crate) fn without_nulls(mut values: Object) -> Object {
    values.values_mut().for_each(remove_nulls);
    values
}

/// Reads `values.yaml` as Helm does: later documents over earlier ones.
pub(crate) fn parse(text: &str) -> Result<Object, SchemaError> {
    let error = |message: String| SchemaError::new(Part::ChartValues, message);
    if text.len() > limits::TEXT_BYTES {
        return Err(error(format!("is larger than {} bytes", limits::TEXT_BYTES)));
    }
    let mut values = Object::new();
    for document in apps_machinery::decode::yaml_documents(text.as_bytes()).map_err(|cause| error(cause.to_string()))? {
        match document.value {
            Value::Object(entries) => overwrite(&mut values, entries),
            Value::Null => {}
            _ => return Err(error("must be a YAML mapping".into())),
        }
    }
    Ok(values)
}

fn overwrite(values: &mut Object, later: Object) {
    for (key, value) in later {
        match (values.entry(key).or_insert(Value::Null), value) {
            (Value::Object(earlier), Value::Object(entries)) => overwrite(earlier, entries),
            (slot, value) => *slot = value,
        }
    }
}

fn remove_nulls(value: &mut Value) {
    if let Value::Object(entries) = value {
        entries.retain(|_, value| !value.is_null());
        entries.values_mut().for_each(remove_nulls);
    }
}

/// One value of the merged whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Merged<'a> {
    pub(crate) value: &'a Value,
    /// The chart's entries that show through `value`, when both are objects.
    under: Option<&'a Object>,
    /// Whether the tenant had no part in it.
    pub(crate) from_chart: bool,
}

impl<'a> Merged<'a> {
    pub(crate) fn new(value: &'a Value, under: Option<&'a Object>) -> Self {
        Self { value, under: under.filter(|under| value.is_object() && !under.is_empty()), from_chart: false }
    }

    /// A value inside this one that nothing is merged into, such as an item of a list.
    pub(crate) fn part(self, value: &'a Value) -> Self {
        Self { value, under: None, from_chart: self.from_chart }
    }

    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.merge(self.value.get(key), self.under.and_then(|under| under.get(key)))
    }

    /// Whether the chart has a value under `key`, whatever the tenant did to it.
    pub(crate) fn chart_has(self, key: &str) -> bool {
        self.under.and_then(|under| under.get(key)).is_some_and(|value| !value.is_null())
    }

    fn merge(self, own: Option<&'a Value>, chart: Option<&'a Value>) -> Option<Self> {
        match (own, chart) {
            (Some(Value::Null), Some(_)) | (None, Some(Value::Null) | None) => None,
            (Some(own), None) => Some(self.part(own)),
            (Some(own), Some(chart)) => Some(Self::new(own, chart.as_object())),
            (None, Some(chart)) => Some(Self { value: chart, under: None, from_chart: true }),
        }
    }

    /// The tenant's entries, then the chart's.
    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let own = self.value.as_object().into_iter().flatten();
        let own = own.map(move |(key, value)| (key, Some(value), self.under.and_then(|under| under.get(key))));
        let chart = self.under.into_iter().flatten().filter(move |(key, _)| self.value.get(key).is_none());
        own.chain(chart.map(|(key, value)| (key, None, Some(value))))
            .filter_map(move |(key, own, chart)| Some((key.as_str(), self.merge(own, chart)?)))
    }

    /// The merge, carried out.
    pub(crate) fn to_value(self) -> Cow<'a, Value> {
        match self.under {
            None => Cow::Borrowed(self.value),
            Some(_) => Cow::Owned(self.entries().map(|(key, entry)| (key, entry.to_value().into_owned())).collect()),
        }
    }
}
