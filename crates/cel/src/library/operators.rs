//! Operators and the language's own functions. These charge for their strings themselves, since most read only a part.

use std::cmp::Ordering;

use super::table::Table;
use super::time;
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::value::Val;

/// Any two numbers compare, and any two values of one ordered type.
macro_rules! relations {
    ($($name:literal $test:ident),*; $($row:expr,)*) => { &[
        $(
            (concat!($name, " int T -> bool for int uint double"), |a, b| Ok(order(a, b)?.$test().into())),
            (concat!($name, " uint T -> bool for int uint double"), |a, b| Ok(order(a, b)?.$test().into())),
            (concat!($name, " double T -> bool for int uint double"), |a, b| Ok(order(a, b)?.$test().into())),
            (concat!($name, " T T -> bool for bool string bytes duration timestamp"), |a, b| Ok(order(a, b)?.$test().into())),
        )*
        $($row,)*
    ] };
}

pub(super) const TABLE: Table = relations! {
    "_<_" is_lt, "_<=_" is_le, "_>_" is_gt, "_>=_" is_ge;
    ("_==_ A A -> bool", |a, budget| Ok(a[0].equals(&a[1], budget)?.into())),
    ("_!=_ A A -> bool", |a, budget| Ok((!a[0].equals(&a[1], budget)?).into())),
    ("!_ bool -> bool", |a, _| Ok((!a[0].bool()?).into())),
    ("-_ T -> T for int double", negate),
    ("_+_ T T -> T for int uint double string bytes duration list<A>", add),
    ("_+_ timestamp duration -> timestamp", add),
    ("_+_ duration timestamp -> timestamp", add),
    ("_-_ T T -> T for int uint double duration", subtract),
    ("_-_ timestamp duration -> timestamp", subtract),
    ("_-_ timestamp timestamp -> duration", subtract),
    ("_*_ T T -> T for int uint double", |a, _| arithmetic(a, i128::checked_mul, |x, y| x * y)),
    ("_/_ T T -> T for int uint double", |a, _| arithmetic(nonzero(a, "division")?, i128::checked_div, |x, y| x / y)),
    ("_%_ T T -> T for int uint", |a, _| arithmetic(nonzero(a, "modulus")?, i128::checked_rem, |x, y| x % y)),
    ("@in A T -> bool for list<A> map<A,B>", contains),
    ("size|.size T -> int for string bytes list<A> map<A,B>", size),
    (".contains string string -> bool", |a, budget| search(a, a[0].weight(), budget, |text, part| text.contains(part))),
    (".startsWith string string -> bool", |a, budget| search(a, 0, budget, |text, part| text.starts_with(part))),
    (".endsWith string string -> bool", |a, budget| search(a, 0, budget, |text, part| text.ends_with(part))),
};

fn order(args: &[Val<'_>], budget: &mut Budget) -> Result<Ordering> {
    budget.scan(args[0].weight().min(args[1].weight()))?;
    args[0].compare(&args[1])
}

pub(super) fn overflow() -> EvalError {
    failed!("integer overflow")
}

fn nonzero<'a, 'b>(args: &'b [Val<'a>], operation: &str) -> Result<&'b [Val<'a>]> {
    if matches!(args[1], Val::Int(0) | Val::Uint(0)) { Err(failed!("{operation} by zero")) } else { Ok(args) }
}

fn arithmetic<'a>(
    args: &[Val<'a>],
    whole: fn(i128, i128) -> Option<i128>,
    real: fn(f64, f64) -> f64,
) -> Result<Val<'a>> {
    let signed = |x: i64, y: i64| whole(x.into(), y.into()).and_then(|z| z.try_into().ok()).ok_or_else(overflow);
    match *args {
        [Val::Int(x), Val::Int(y)] => signed(x, y).map(Val::Int),
        [Val::Duration(x), Val::Duration(y)] => signed(x, y).map(Val::Duration),
        [Val::Double(x), Val::Double(y)] => Ok(Val::Double(real(x, y))),
        [Val::Uint(x), Val::Uint(y)] => {
            let result = whole(x.into(), y.into()).and_then(|z| z.try_into().ok());
            result.map(Val::Uint).ok_or_else(|| failed!("unsigned integer overflow"))
        }
        _ => Err(EvalError::no_overload()),
    }
}

fn negate<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    match args[0] {
        Val::Double(value) => Ok(Val::Double(-value)),
        _ => args[0].int()?.checked_neg().map(Val::Int).ok_or_else(overflow),
    }
}

pub(super) fn add<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    budget.scan(args[0].weight() + args[1].weight())?;
    match args {
        [Val::String(left), Val::String(right)] => Ok(Val::text([&**left, right].concat())),
        [Val::Bytes(left), Val::Bytes(right)] => Ok(Val::Bytes([&**left, right].concat().into())),
        [Val::List(left), Val::List(right)] => left.concat(right, budget),
        [Val::Timestamp(time), Val::Duration(nanos)] | [Val::Duration(nanos), Val::Timestamp(time)] => {
            time::from_nanos(time.as_nanosecond() + i128::from(*nanos))
        }
        _ => arithmetic(args, i128::checked_add, |x, y| x + y),
    }
}

fn subtract<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    match args {
        [Val::Timestamp(time), Val::Duration(nanos)] => time::from_nanos(time.as_nanosecond() - i128::from(*nanos)),
        [Val::Timestamp(end), Val::Timestamp(start)] => {
            (end.as_nanosecond() - start.as_nanosecond()).try_into().map(Val::Duration).map_err(|_| overflow())
        }
        _ => arithmetic(args, i128::checked_sub, |x, y| x - y),
    }
}

fn contains<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    budget.scan(args[0].weight())?;
    Ok(Val::Bool(match &args[1] {
        Val::Map(map) => map.get(&args[0]).transpose()?.map(|value| value.paid(budget)).transpose()?.is_some(),
        list => list.list()?.position(&args[0], budget)?.is_some(),
    }))
}

fn search<'a>(args: &[Val<'a>], read: usize, budget: &mut Budget, test: fn(&str, &str) -> bool) -> Result<Val<'a>> {
    budget.scan(read + args[1].weight())?;
    Ok(test(args[0].str()?, args[1].str()?).into())
}

fn size<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    Ok(Val::count(match &args[0] {
        // Counting code points goes a word at a time.
        Val::String(text) => budget.scan(text.len() / 32).map(|()| text.chars().count())?,
        Val::Bytes(bytes) => bytes.len(),
        Val::Map(map) => map.len(),
        list => list.list()?.len(),
    }))
}
