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

    /// An object's cells. A value that has the wrong type gives null.
    pub fn row(&self, object: &Value) -> Row {
        let (mut json, mut dates) = (String::new(), Vec::new());
        for (definition, path) in self.definitions.iter().zip(&self.paths) {
            json.push(if json.is_empty() { '[' } else { ',' });
            let value = path.first(object).unwrap_or(&Value::Null);
            match value.as_str().filter(|_| definition.cell_type == CellType::Date).map(str::parse) {
                Some(Ok(then)) => dates.push((json.len(), then)),
                _ => json += &definition.cell_type.show(value).unwrap_or_default().to_string(),
            }
        }
        json.push(']');
        Row { json: json.as_str().into(), dates: dates.as_slice().into() }
    }
}

/// The `cells` of one object, encoded but for the ages, which change with time.
#[derive(Debug)]
pub struct Row {
    json: Box<str>,
    /// Each with its place in `json`.
    dates: Box<[(usize, Timestamp)]>,
}

impl Row {
    /// Appends them as JSON.
    pub fn write(&self, out: &mut Vec<u8>, now: Timestamp) {
        let mut written = 0;
        for (place, then) in &self.dates {
            let age = age(now.duration_since(*then).as_secs());
            [&self.json[written..*place], "\"", &age, "\""]
                .iter()
                .for_each(|part| out.extend_from_slice(part.as_bytes()));
            written = *place;
        }
        out.extend_from_slice(&self.json.as_bytes()[written..]);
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
    /// For anything but a valid date.
    fn show(self, value: &Value) -> Option<Value> {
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
            (Self::Date, Value::String(_)) => Some("<invalid>".into()),
            _ => None,
        }
    }
}
