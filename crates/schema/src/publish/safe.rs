//! Text and values that survive the trip to every consumer.
//!
//! kube-apiserver turns the merged v2 document into protobuf by reading its JSON as YAML. One character that YAML
//! forbids, or one key past YAML's 1,024 characters, and it answers 503 for the whole cluster.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::json::{children, fits};

const LONGEST_KEY: usize = 1000;
const LONGEST_TEXT: usize = 16 << 10;
const DEEPEST_VALUE: usize = 16;

/// Not YAML's forbidden characters, nor U+2028 and U+2029, which it takes for line breaks that no key may have, nor
/// those that would steer the terminal of whoever runs `kubectl explain`.
fn is_safe(character: char) -> bool {
    matches!(character, '\n' | '\t' | '\r')
        || !(character.is_control()
            || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'))
}

/// Prose.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Text(Box<str>);

impl Text {
    /// Leaves out what is unsafe, and cuts what is too long.
    pub(crate) fn new(text: &str) -> Self {
        Self(text[..text.floor_char_boundary(LONGEST_TEXT)].replace(|it| !is_safe(it), "").into())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

/// The key of an object.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Name(Box<str>);

impl Name {
    pub(crate) fn new(name: &str) -> Option<Self> {
        // It is kube-apiserver's JSON that is read as YAML, and an escape there takes six characters.
        let written = |it: char| if it.is_ascii_alphanumeric() || "-_./".contains(it) { 1 } else { 6 };
        let safe = name.len() <= LONGEST_KEY
            && name.chars().all(is_safe)
            && name.chars().map(written).sum::<usize>() <= LONGEST_KEY;
        safe.then(|| Self(name.into()))
    }
}

/// A value whose meaning would change if it were cleaned, so that it is published exactly or not at all.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Literal(Box<RawValue>);

impl Literal {
    pub(crate) fn new(value: &Value) -> Option<Self> {
        let json = (fits(value, DEEPEST_VALUE) && is_safe_value(value)).then(|| to_raw_value(value).ok())??;
        (json.get().len() <= LONGEST_TEXT).then_some(Self(json))
    }

    pub(super) fn as_json(&self) -> &str {
        self.0.get()
    }
}

fn is_safe_value(value: &Value) -> bool {
    let here = match value {
        Value::String(text) => text.len() <= LONGEST_TEXT && text.chars().all(is_safe),
        // Consumers read numbers as floats, which would move a larger one.
        Value::Number(number) => crate::json::float(number).abs() < 9_007_199_254_740_992.0,
        Value::Object(entries) => entries.keys().all(|key| Name::new(key).is_some()),
        _ => true,
    };
    here && children(value).all(is_safe_value)
}
