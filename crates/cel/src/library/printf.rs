//! Values as text, and `string.format`.

use std::borrow::Cow;

use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::time;
use crate::value::{Opaque, Val};

/// More digits than any double has.
const MAX_PRECISION: usize = 1100;

/// What `string(..)` gives, for the values that have such a form.
pub(crate) fn scalar<'a>(value: &'a Val<'_>) -> Option<Cow<'a, str>> {
    Some(Cow::Owned(match value {
        Val::String(text) => return Some(Cow::Borrowed(text)),
        Val::Bytes(bytes) => return str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Val::Null => "null".to_owned(),
        Val::Type(name) => (*name).to_owned(),
        Val::Bool(value) => value.to_string(),
        Val::Int(value) => value.to_string(),
        Val::Uint(value) => value.to_string(),
        Val::Double(value) => shortest(*value),
        Val::Duration(nanos) => time::duration_text(*nanos),
        Val::Timestamp(time) => time.to_string(),
        _ => match value.opaque()? {
            Opaque::Ip(address) => address.to_string(),
            Opaque::Cidr(network) => network.to_string(),
            _ => return None,
        },
    }))
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    scientific.split_once('e').map_or((scientific, 0), |(digits, exponent)| (digits, exponent.parse().unwrap_or(0)))
}

/// Go's `%g`.
fn shortest(value: f64) -> String {
    if value.is_infinite() {
        return if value > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    match split_exponent(&format!("{value:e}")) {
        (_, -4..=5) => value.to_string(),
        (digits, exponent) => format!("{digits}e{exponent:+03}"),
    }
}

/// cel-go prints `%f` for the locale en-US, with commas between thousands.
fn fixed(value: f64, precision: usize) -> String {
    let mut text = format!("{value:.precision$}");
    let mut end = text.find('.').unwrap_or(text.len());
    while end > 3 + usize::from(text.starts_with('-')) {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

/// cel-go takes no notice of a precision here.
fn scientific(value: f64) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let text = format!("{value:.6e}");
    let (digits, exponent) = split_exponent(&text);
    let raised: String =
        format!("{:02}", exponent.abs()).bytes().map(|digit| RAISED[usize::from(digit - b'0')]).collect();
    format!("{digits}×10{}{raised}", if exponent < 0 { "⁻" } else { "" })
}

/// A value as it appears inside a list or map.
fn literal(value: &Val<'_>, budget: &mut Budget) -> Result<String> {
    budget.scan(10 + value.weight())?;
    let text = match value {
        Val::List(list) => {
            format!("[{}]", list.iter().map(|item| literal(&item?, budget)).collect::<Result<Vec<_>>>()?.join(", "))
        }
        Val::Map(map) => {
            let entry = |(key, value): (Val<'_>, Result<Val<'_>>)| {
                Ok(format!("{}:{}", literal(&key, budget)?, literal(&value?, budget)?))
            };
            let mut entries = map.iter().map(entry).collect::<Result<Vec<_>>>()?;
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        Val::Double(number) if number.is_finite() => format!("{number:.6}"),
        _ => {
            let text = scalar(value).ok_or_else(|| failed!("no formatting function for {}", value.type_name()))?;
            match value {
                Val::String(_) | Val::Double(_) => quote(&text),
                Val::Bytes(_) => format!("b{}", quote(&text)),
                Val::Duration(_) => format!("duration(\"{text}\")"),
                Val::Timestamp(_) => format!("timestamp(\"{text}\")"),
                _ => text.into_owned(),
            }
        }
    };
    Ok(text)
}

fn clause(verb: char, precision: usize, value: &Val<'_>, budget: &mut Budget) -> Result<String> {
    budget.scan(10 + precision + value.weight())?;
    let whole = match value {
        Val::Int(number) => Some((if *number < 0 { "-" } else { "" }, number.unsigned_abs())),
        Val::Uint(number) => Some(("", *number)),
        Val::Bool(truth) if verb == 'b' => Some(("", u64::from(*truth))),
        _ => None,
    };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let only = |rule: &str| failed!("error during formatting: {rule}, was given {}", value.type_name());
    Ok(match (verb, value, whole) {
        ('s', Val::List(_) | Val::Map(_), _) => literal(value, budget)?,
        ('s', ..) => scalar(value).map(Cow::into_owned).ok_or_else(|| {
            only("string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps")
        })?,
        ('d', _, Some((sign, number))) => format!("{sign}{number}"),
        ('b', _, Some((sign, number))) => format!("{sign}{number:b}"),
        ('o', _, Some((sign, number))) => format!("{sign}{number:o}"),
        ('x', _, Some((sign, number))) => format!("{sign}{number:x}"),
        ('x', Val::String(text), _) => hex(text.as_bytes()),
        ('x', Val::Bytes(bytes), _) => hex(bytes),
        ('X', ..) => clause('x', precision, value, budget)?.to_uppercase(),
        ('f' | 'e', Val::Double(number), _) if !number.is_finite() => number.to_string().replace("inf", "∞"),
        ('f', Val::Double(number), _) => fixed(*number, precision),
        ('e', Val::Double(number), _) => scientific(*number),
        ('d', ..) => return Err(only("decimal clause can only be used on integers")),
        ('b', ..) => return Err(only("only integers and bools can be formatted as binary")),
        ('o', ..) => return Err(only("octal clause can only be used on integers")),
        ('x', ..) => return Err(only("only integers, byte buffers, and strings can be formatted as hex")),
        ('f', ..) => return Err(only("fixed-point clause can only be used on doubles")),
        ('e', ..) => return Err(only("scientific clause can only be used on doubles")),
        _ => return Err(failed!("could not parse formatting clause: unrecognized formatting clause \"{verb}\"")),
    })
}

pub(super) fn format<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (mut rest, values) = (args[0].str()?, args[1].list()?);
    let (mut out, mut index) = (String::new(), 0);
    while let Some((text, after)) = rest.split_once('%') {
        out.push_str(text);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let (precision, after) = after.strip_prefix('.').map_or((Some(6), after), |after| {
            let (digits, after) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
            (digits.parse().ok().filter(|precision| *precision <= MAX_PRECISION), after)
        });
        let precision = precision.ok_or_else(|| failed!("could not parse formatting clause: invalid precision"))?;
        let value = values.get(index).ok_or_else(|| failed!("index {index} out of range"))??;
        let verb = after.chars().next().ok_or_else(|| failed!("unexpected end of string"))?;
        out.push_str(&clause(verb, precision, &value, budget)?);
        (rest, index) = (&after[verb.len_utf8()..], index + 1);
    }
    Ok(Val::text(out + rest))
}

pub(super) fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(letter) {
            Some(index) => out.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => out.push(letter),
        }
    }
    out + "\""
}
