//! JSON, with repeated keys reported.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{Budget, DecodeError, Decoded, Limit, MAX_DUPLICATES, check_depth, number, without_bom};
use crate::text::quote;

/// Reads one JSON document.
pub fn json(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    let mut reader = Reader::default();
    let mut input = serde_json::Deserializer::from_slice(without_bom(bytes));
    let parsed = Node { reader: &mut reader, place: &Place::Root, parents: 0 }.deserialize(&mut input);
    let value = parsed.and_then(|value| input.end().map(|()| value)).map_err(|error| match reader.exceeded {
        Some(limit) => limit.into(),
        None => syntax(&error),
    })?;
    check_depth(&value)?;
    Ok(Decoded { value, duplicates: reader.duplicates })
}

fn syntax(error: &serde_json::Error) -> DecodeError {
    let text = error.to_string();
    let message = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message).to_owned();
    DecodeError::Syntax { message, line: error.line(), column: error.column() }
}

#[derive(Default)]
struct Reader {
    budget: Budget,
    duplicates: Vec<String>,
    /// Kept here because serde's errors carry only text.
    exceeded: Option<Limit>,
}

impl Reader {
    fn within<E: de::Error>(&mut self, check: Result<(), Limit>) -> Result<(), E> {
        self.exceeded = check.err();
        check.map_err(E::custom)
    }

    fn report_duplicate(&mut self, place: &Place<'_>) {
        if self.duplicates.len() < MAX_DUPLICATES {
            self.duplicates.push(format!("duplicate field {}", quote(&place.to_string())));
        }
    }
}

/// A path that costs nothing until it is printed.
enum Place<'a> {
    Root,
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Root => Ok(()),
            Place::Key(Place::Root, key) => f.write_str(key),
            Place::Key(parent, key) => write!(f, "{parent}.{key}"),
            Place::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

struct Node<'a> {
    reader: &'a mut Reader,
    place: &'a Place<'a>,
    parents: usize,
}

impl Node<'_> {
    fn child<'a>(&'a mut self, place: &'a Place<'a>) -> Node<'a> {
        Node { reader: self.reader, place, parents: self.parents + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        let value = input.deserialize_any(Node { reader: self.reader, place: self.place, parents: self.parents })?;
        let counted = self.reader.budget.count(&value);
        self.reader.within(counted).map(|()| value)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or_else(|_| number(value as f64), Value::from))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut input: A) -> Result<Value, A::Error> {
        self.reader.within(Budget::nest(self.parents))?;
        let (mut items, place) = (Vec::new(), self.place);
        while let Some(item) = input.next_element_seed(self.child(&Place::Index(place, items.len())))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut input: A) -> Result<Value, A::Error> {
        self.reader.within(Budget::nest(self.parents))?;
        let mut map = Map::new();
        while let Some(key) = input.next_key::<String>()? {
            let place = Place::Key(self.place, &key);
            if map.contains_key(&key) {
                self.reader.report_duplicate(&place);
            }
            let value = input.next_value_seed(self.child(&place))?;
            map.insert(key, value);
        }
        Ok(map.into())
    }
}
