//! One step of a field's path, and its spelling in managedFields.

use std::cmp::Ordering;

use std::fmt;

use serde_json::Value;

use crate::text::{cut, quote};

/// The variants are in the order in which conflicts are listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    /// `f:name`
    Field(String),
    /// `k:{"name":"a"}`, an item of a list of type map. The keys are sorted by name.
    Key(Box<[(String, Ordered)]>),
    /// `v:"a"`, an item of a set.
    Value(Ordered),
    /// `i:0`. Only clients write these.
    Index(i64),
}

/// The text is not a step of any version of the format.
#[derive(Debug)]
pub(super) struct Malformed;

impl Step {
    pub fn field(name: &str) -> Self {
        Self::Field(name.to_owned())
    }

    /// Reads a key of `fieldsV1`. `None` is a sort of step from a later version, which readers skip.
    pub fn decode(text: &str) -> Result<Option<Self>, Malformed> {
        let (sort, rest) = text.split_once(':').filter(|(sort, _)| sort.len() == 1).ok_or(Malformed)?;
        let json = || crate::decode::json(rest.as_bytes()).map(|decoded| decoded.value).map_err(|_| Malformed);
        Ok(Some(match sort {
            "f" => Self::field(rest),
            "v" => Self::Value(Ordered(json()?)),
            "i" => Self::Index(rest.parse().map_err(|_| Malformed)?),
            "k" => match json()? {
                Value::Object(keys) => {
                    Self::Key(keys.into_iter().map(|(name, value)| (name, Ordered(value))).collect())
                }
                _ => return Err(Malformed),
            },
            _ => return Ok(None),
        }))
    }

    pub fn encode(&self) -> String {
        match self {
            Self::Field(name) => format!("f:{name}"),
            Self::Key(keys) => {
                format!("k:{}", go_json(&keys.iter().map(|(name, value)| (name, value.0.clone())).collect()))
            }
            Self::Value(value) => format!("v:{}", go_json(&value.0)),
            Self::Index(index) => format!("i:{index}"),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(f, ".{}", cut(name)),
            Self::Key(keys) => {
                write!(f, "[{}]", Vec::from_iter(keys.iter().map(|(name, value)| format!("{name}={value}"))).join(","))
            }
            Self::Value(value) => write!(f, "[={value}]"),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

/// JSON as Go writes it, with the characters that matter to HTML escaped. They occur only inside strings.
pub(super) fn go_json(value: &Value) -> String {
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), |text, special| {
        if text.contains(special) { text.replace(special, &format!("\\u{:04x}", u32::from(special))) } else { text }
    })
}

/// A value that identifies a list item. Numbers sort first, then strings, then the rest.
#[derive(Clone, Debug)]
pub(super) struct Ordered(pub Value);

impl Ord for Ordered {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Value::Number(left), Value::Number(right)) => {
                let float = |number: &serde_json::Number| number.as_f64().unwrap_or_default();
                float(left).total_cmp(&float(right)).then(left.as_i64().cmp(&right.as_i64()))
            }
            (Value::String(left), Value::String(right)) => left.cmp(right),
            (Value::Number(_), _) => Ordering::Less,
            (_, Value::Number(_)) => Ordering::Greater,
            (Value::String(_), _) => Ordering::Less,
            (_, Value::String(_)) => Ordering::Greater,
            (left, right) => left.to_string().cmp(&right.to_string()),
        }
    }
}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ordered {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ordered {}

impl fmt::Display for Ordered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::String(text) => f.write_str(&quote(text)),
            other => f.write_str(&cut(&other.to_string())),
        }
    }
}
