//! Conversions between scalars.

use super::operators::overflow;
use super::printf;
use super::table::Table;
use super::time::from_nanos;
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::time;
use crate::value::Val;

pub(super) const TABLE: Table = &[
    ("dyn A -> dyn", |a, _| Ok(a[0].clone())),
    ("type A -> type", |a, _| Ok(Val::Type(a[0].type_name()))),
    ("int T -> int for int uint double string duration timestamp", int),
    ("uint T -> uint for int uint double string", uint),
    ("double T -> double for int uint double string", double),
    ("bool T -> bool for bool string", boolean),
    ("string T -> string for string int uint double bool bytes duration timestamp IP CIDR", string),
    ("bytes bytes -> bytes", |a, _| Ok(a[0].clone())),
    ("bytes string -> bytes", |a, _| Ok(Val::Bytes(a[0].str()?.as_bytes().into()))),
    ("duration duration -> duration", |a, _| Ok(a[0].clone())),
    ("duration int -> duration", |a, _| a[0].int().map(Val::Duration)),
    ("duration string -> duration", |a, _| {
        time::parse_duration(a[0].str()?).map(Val::Duration).ok_or_else(|| unreadable("google.protobuf.Duration"))
    }),
    ("timestamp timestamp -> timestamp", |a, _| Ok(a[0].clone())),
    ("timestamp int -> timestamp", |a, _| from_nanos(i128::from(a[0].int()?) * 1_000_000_000)),
    ("timestamp string -> timestamp", |a, _| {
        let time = time::parse_rfc3339(a[0].str()?).ok_or_else(|| unreadable("google.protobuf.Timestamp"))?;
        from_nanos(time.as_nanosecond())
    }),
];

fn unreadable(target: &str) -> EvalError {
    failed!("type conversion error from 'string' to '{target}'")
}

fn int<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    Ok(Val::Int(match &args[0] {
        Val::Int(value) | Val::Duration(value) => *value,
        Val::Uint(value) => (*value).try_into().map_err(|_| overflow())?,
        Val::Double(value) if value.abs() < i64::MAX as f64 => *value as i64,
        Val::Double(_) => return Err(overflow()),
        Val::Timestamp(time) => time.as_nanosecond().div_euclid(1_000_000_000) as i64,
        text => text.str()?.parse().map_err(|_| unreadable("int"))?,
    }))
}

fn uint<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    Ok(Val::Uint(match &args[0] {
        Val::Uint(value) => *value,
        Val::Int(value) if *value >= 0 => value.unsigned_abs(),
        Val::Double(value) if (0.0..u64::MAX as f64).contains(value) => *value as u64,
        Val::String(text) => text.parse().ok().filter(|_| !text.starts_with('+')).ok_or_else(|| unreadable("uint"))?,
        _ => return Err(failed!("unsigned integer overflow")),
    }))
}

fn double<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    Ok(Val::Double(match &args[0] {
        Val::Double(value) => *value,
        Val::Int(value) => *value as f64,
        Val::Uint(value) => *value as f64,
        text => text.str()?.parse().map_err(|_| unreadable("double"))?,
    }))
}

fn boolean<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    match args[0].as_str() {
        None => Ok(args[0].clone()),
        Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(Val::Bool(true)),
        Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(Val::Bool(false)),
        Some(_) => Err(unreadable("bool")),
    }
}

fn string<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    match &args[0] {
        Val::String(_) => Ok(args[0].clone()),
        Val::Bytes(bytes) => str::from_utf8(bytes)
            .map(Val::text)
            .map_err(|_| failed!("invalid UTF-8 in bytes, cannot convert to string")),
        other => printf::scalar(other).map(Val::text).ok_or_else(EvalError::no_overload),
    }
}
