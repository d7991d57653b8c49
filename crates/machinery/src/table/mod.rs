//! The columns that `kubectl get` shows.

mod age;
mod jsonpath;
mod parse;

pub use age::age;
use jiff::Timestamp;
pub use jsonpath::JsonPath;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceColumnDefinition;
pub use parse::PathError;
use serde::Serialize;
use serde_json::Value;

use crate::text::quote;

/// One entry of a Table's `columnDefinitions`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ColumnDefinition {
    name: String,
    #[serde(rename = "type")]
    cell_type: CellType,
    format: String,
    description: String,
    priority: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum CellType {
    String,
    Integer,
    Number,
    Boolean,
    Date,
}

/// Why a printer column cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("printer column {}: {why}", quote(name))]
pub struct ColumnError {
    name: String,
    why: String,
}

/// A kind's columns: its name, and then the printer columns.
#[derive(Clone, Debug)]
pub struct Columns {
    definitions: Vec<ColumnDefinition>,
    paths: Vec<JsonPath>,
}

impl Columns {
    /// Compiles printer columns, which follow the `Name` column in the order given.
    pub fn compile(columns: &[CustomResourceColumnDefinition]) -> Result<Self, ColumnError> {
        let name = CustomResourceColumnDefinition {
            name: "Name".into(),
            type_: "string".into(),
            format: Some("name".into()),
            description: Some("The object's name, unique among those of its kind in its namespace.".into()),
            json_path: ".metadata.name".into(),
            priority: None,
        };
        let compiled = std::iter::once(&name)
            .chain(columns)
            .map(|column| compile(column).map_err(|why| ColumnError { name: column.name.clone(), why }));
        let (definitions, paths) = compiled.collect::<Result<_, _>>()?;
        Ok(Self { definitions, paths })
    }

    /// The Table's `columnDefinitions`.
    pub fn definitions(&self) -> &[ColumnDefinition] {
        &self.definitions
    }

    /// What each column selects in an object, or null. Unlike the cells, it does not change with time.
    pub fn select(&self, object: &Value) -> Vec<Value> {
        self.paths.iter().map(|path| path.first(object).cloned().unwrap_or_default()).collect()
    }

    /// The `cells` of a row, from what [`Self::select`] gave. A value that has the wrong type gives null.
    pub fn cells(&self, selected: &[Value], now: Timestamp) -> Vec<Value> {
        let cell = |(definition, value): (&ColumnDefinition, _)| definition.cell_type.show(value, now);
        self.definitions.iter().zip(selected).map(|column| cell(column).unwrap_or_default()).collect()
    }
}

fn compile(column: &CustomResourceColumnDefinition) -> Result<(ColumnDefinition, JsonPath), String> {
    if column.name.is_empty() {
        return Err("name is required".into());
    }
    let cell_type = match column.type_.as_str() {
        "string" => CellType::String,
        "integer" => CellType::Integer,
        "number" => CellType::Number,
        "boolean" => CellType::Boolean,
        "date" => CellType::Date,
        other => return Err(format!("type must be boolean, date, integer, number or string, not {}", quote(other))),
    };
    let path = JsonPath::parse(&column.json_path).map_err(|why| why.to_string())?;
    let description = column.description.clone().filter(|text| !text.is_empty());
    let definition = ColumnDefinition {
        name: column.name.clone(),
        cell_type,
        format: column.format.clone().unwrap_or_default(),
        description: description
            .unwrap_or_else(|| format!("Custom resource definition column (in JSONPath format): {}", column.json_path)),
        priority: column.priority.unwrap_or(0),
    };
    Ok((definition, path))
}

impl CellType {
    fn show(self, value: &Value, now: Timestamp) -> Option<Value> {
        match (self, value) {
            (_, Value::Null) => None,
            (Self::String, Value::String(_)) | (Self::Number, Value::Number(_)) | (Self::Boolean, Value::Bool(_)) => {
                Some(value.clone())
            }
            (Self::String, other) => Some(other.to_string().into()),
            (Self::Integer, Value::Number(number)) => {
                number.as_i64().or(number.as_f64().map(|float| float as i64)).map(Value::from)
            }
            (Self::Date, Value::String(text)) if text.is_empty() => Some("<unknown>".into()),
            (Self::Date, Value::String(text)) => Some(
                text.parse().map_or_else(|_| "<invalid>".into(), |then| age(now.duration_since(then).as_secs()).into()),
            ),
            _ => None,
        }
    }
}
