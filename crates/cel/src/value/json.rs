//! From JSON and back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::val::{List, Map, Text, Val};
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::time;
use crate::types::Type;

impl<'a> Val<'a> {
    /// Reads one level of `value`. What is below it stays JSON until it is selected.
    pub(crate) fn from_json(value: &'a Value, of: &'a Type) -> Result<Self> {
        let mismatch = || {
            let found = match value {
                Value::Bool(_) => "bool",
                Value::Number(number) if number.is_i64() => "int64",
                Value::Number(_) => "float64",
                Value::String(_) => "string",
                Value::Array(_) => "list",
                _ => "map",
            };
            failed!("invalid data, expected {of}, got {found}")
        };
        let malformed = |format| failed!("Invalid {format} formatted string");
        Ok(match (value, of) {
            (Value::Null, _) => Self::Null,
            (Value::Bool(value), Type::Dyn | Type::Bool) => Self::Bool(*value),
            (Value::Number(number), Type::Dyn | Type::Int | Type::Double) => {
                let float = number.as_f64().ok_or_else(mismatch)?;
                match (number.as_i64(), of) {
                    (_, Type::Double) | (None, Type::Dyn) => Self::Double(float),
                    (Some(whole), _) => Self::Int(whole),
                    (None, _) if float == (float as i64) as f64 => Self::Int(float as i64),
                    (None, _) => return Err(mismatch()),
                }
            }
            (Value::String(text), Type::Dyn | Type::String) => Self::String(Text::Borrowed(text)),
            (Value::String(text), Type::Bytes) => {
                Self::Bytes(STANDARD.decode(text).map_err(|_| malformed("byte"))?.into())
            }
            (Value::String(text), Type::Duration) => {
                Self::Duration(time::parse_schema_duration(text).ok_or_else(|| malformed("duration"))?)
            }
            (Value::String(text), Type::Timestamp) => {
                let time = time::parse_date(text).or_else(|| time::parse_date_time(text));
                Self::Timestamp(time.ok_or_else(|| malformed("date-time"))?)
            }
            (Value::Array(items), Type::Dyn | Type::List(..)) => Self::List(List::Json(items, of)),
            (Value::Object(members), Type::Dyn | Type::Map(..) | Type::Object(_)) => Self::Map(Map::Json(members, of)),
            _ => return Err(mismatch()),
        })
    }

    /// Charges for having read this value from JSON, which for bytes means decoding them.
    pub(crate) fn paid(self, budget: &mut Budget) -> Result<Self> {
        if let Self::Bytes(bytes) = &self {
            budget.scan(bytes.len())?;
        }
        Ok(self)
    }

    /// The value as JSON. It takes a budget because a small value can hold one large list many times over.
    pub fn to_json(&self, budget: &mut Budget) -> Result<Value> {
        budget.expression(|budget| self.json(budget))
    }

    fn json(&self, budget: &mut Budget) -> Result<Value> {
        budget.spend(4)?;
        budget.scan(self.weight())?;
        Ok(match self {
            Self::Null | Self::Optional(None) => Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Uint(value) => (*value).into(),
            Self::Double(value) => (*value).into(),
            Self::String(text) => (**text).into(),
            Self::Bytes(bytes) => STANDARD.encode(bytes).into(),
            Self::Duration(nanos) => time::duration_text(*nanos).into(),
            Self::Timestamp(time) => time.to_string().into(),
            Self::Optional(Some(value)) => value.json(budget)?,
            Self::List(list) => list.iter().map(|item| item?.json(budget)).collect::<Result<_>>()?,
            Self::Map(map) => {
                let member = |(key, value): (Self, Result<Self>)| {
                    let name = key.as_str().ok_or_else(|| failed!("map key is {}, not string", key.type_name()))?;
                    budget.scan(name.len())?;
                    Ok((name.to_owned(), value?.json(budget)?))
                };
                Value::Object(map.iter().map(member).collect::<Result<_>>()?)
            }
            _ => return Err(failed!("type conversion error from '{}' to JSON", self.type_name())),
        })
    }
}
