//! JSON as schemas see it: `1` and `1.0` are one number, and an integer is a type.

use std::cmp::Ordering;
use std::fmt::Write;
use std::ops::{BitAnd, BitOr, Sub};

use serde_json::{Number, Value};

use crate::limits::Steps;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    /// Numbers that are not integers.
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const INT_OR_STRING: Self = Self(4 | 16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const SCALAR: Self = Self(31);
    pub(crate) const ANY: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("boolean", Self::BOOLEAN),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("string", Self::STRING),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, types)| *types)
    }

    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if !number.is_f64() || float(number).fract() == 0.0 => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub(crate) fn names(mut self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for (name, types) in Self::NAMES {
            if self & types != Self::NONE && (types != Self::NUMBER || self.contains(Self::FRACTION)) {
                names.push(name);
                self = self - types;
            }
        }
        names
    }
}

impl BitAnd for Types {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Types {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for Types {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

pub(crate) fn float(number: &Number) -> f64 {
    number.as_f64().expect("without arbitrary precision every number has a float")
}

/// The number as an integer, if it is one that fits.
pub(crate) fn integer(number: &Number) -> Option<i128> {
    number.as_i128().or_else(|| Some(float(number)).filter(|n| n.fract() == 0.0 && n.abs() < 1e38).map(|n| n as i128))
}

pub(crate) fn compare(a: &Number, b: &Number) -> Ordering {
    match (integer(a), integer(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => float(a).total_cmp(&float(b)),
    }
}

/// Whether `value` is a whole multiple of the positive `factor`, in decimal: 0.3 is one of 0.1.
pub(crate) fn is_multiple(value: &Number, factor: &Number) -> bool {
    let ((digits, exponent), (divisor, divisor_exponent)) = (decimal(value), decimal(factor));
    let shifted = (divisor_exponent..exponent).fold(digits % divisor, |rest, _| rest * 10 % divisor);
    digits == 0 || (exponent >= divisor_exponent && shifted == 0)
}

/// The magnitude as digits without trailing zeros, and a power of ten.
fn decimal(number: &Number) -> (u128, i32) {
    let text = number.as_i128().map_or_else(|| format!("{:e}", float(number).abs()), |n| format!("{:e}", n.abs()));
    let (mantissa, exponent) = text.split_once('e').expect("exponent notation has an e");
    let digits = mantissa.replace('.', "");
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    (digits.parse().expect("a mantissa has at most 20 digits"), exponent + 1 - digits.len() as i32)
}

/// Equality, paid for in steps. False once they run out.
pub(crate) fn same(a: &Value, b: &Value, steps: &mut Steps) -> bool {
    if std::ptr::eq(a, b) {
        return true;
    }
    steps.spend(1)
        && match (a, b) {
            (Value::Number(a), Value::Number(b)) => compare(a, b).is_eq(),
            (Value::String(a), Value::String(b)) => a.len() == b.len() && steps.spend(a.len() / 256) && a == b,
            (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, steps)),
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && same(a.1, b.1, steps))
            }
            _ => a == b,
        }
}

/// Equality, for walks that visit each value once.
pub(crate) fn unchanged(value: &Value, old: Option<&Value>) -> bool {
    old.is_some_and(|old| same(value, old, &mut Steps::new(usize::MAX)))
}

/// Text that two values share exactly when they are the same.
pub(crate) fn fingerprint(value: &Value) -> String {
    fn write(value: &Value, out: &mut String) -> std::fmt::Result {
        match value {
            Value::Number(number) => match integer(number) {
                Some(whole) => write!(out, "{whole}")?,
                None => write!(out, "{number}")?,
            },
            Value::Array(items) => {
                out.push('[');
                items.iter().try_for_each(|item| write(item, out))?;
            }
            Value::Object(entries) => {
                out.push('{');
                entries.iter().try_for_each(|(key, item)| write!(out, "{key:?}").and_then(|()| write(item, out)))?;
            }
            other => write!(out, "{other}")?,
        }
        out.write_char(';')
    }
    let mut out = String::new();
    write(value, &mut out).expect("writing to a string cannot fail");
    out
}

/// The values directly inside `value`.
pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|entries| entries.values()))
}

/// Steps to read all of `value`.
pub(crate) fn size(value: &Value) -> usize {
    1 + value.as_str().map_or(0, |text| text.len() / 64) + children(value).map(size).sum::<usize>()
}

/// Whether `value` has at most `levels` levels.
pub(crate) fn fits(value: &Value, levels: usize) -> bool {
    levels > 0 && children(value).all(|child| fits(child, levels - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiples_are_decimal() {
        let multiple = |value: &str, factor: &str| is_multiple(&value.parse().unwrap(), &factor.parse().unwrap());
        for (value, factor) in [("0.3", "0.1"), ("0", "700"), ("-1200", "300"), ("1e308", "0.5"), ("3", "1.5")] {
            assert!(multiple(value, factor), "{value} {factor}");
        }
        for (value, factor) in [("0.35", "0.1"), ("10", "100"), ("1e308", "3"), ("9007199254740993", "2")] {
            assert!(!multiple(value, factor), "{value} {factor}");
        }
    }
}
