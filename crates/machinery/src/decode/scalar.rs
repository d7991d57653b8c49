//! The meaning of a YAML scalar, as go-yaml gives it to Kubernetes and Helm.
//!
//! That is YAML 1.1 less its sexagesimals and timestamps, and it holds for keys too: `on: 1` has the key `true`. No
//! setting of a YAML 1.2 library gives the same answers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::number;
use crate::text::quote;

/// Resolves a scalar. `tag` is the name after `!!`, and `str` for a quoted scalar with no tag.
pub(super) fn resolve(text: &str, tag: Option<&str>) -> Result<Value, String> {
    let fits: fn(&Value) -> bool = match tag {
        None => return plain(text),
        Some("null") => Value::is_null,
        Some("bool") => Value::is_boolean,
        Some("int") => Value::is_i64,
        Some("float") => Value::is_number,
        Some("binary") => {
            let bytes = STANDARD.decode(text.replace(['\r', '\n'], ""));
            let bytes = bytes.map_err(|_| "!!binary value contains invalid base64 data")?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        Some(_) => return Ok(text.into()),
    };
    let value = plain(text)?;
    if fits(&value) {
        Ok(value)
    } else {
        Err(format!("cannot decode {} as a !!{}", quote(text), tag.unwrap_or_default()))
    }
}

fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => {
            return Err(format!("JSON has no number {text}"));
        }
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn integer(text: &str) -> Option<Value> {
    let (radix, digits) = match unsigned(text).as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        digits @ [b'0', ..] => (8, digits),
        digits => (10, digits),
    };
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?;
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let signed = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(signed).map_or_else(|_| number(signed as f64), Value::from))
}

fn float(text: &str) -> Option<Value> {
    text.parse().ok().filter(|float: &f64| float.is_finite()).map(number)
}
