//! The functions on timestamps and durations.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::table::Table;
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::time::{HOUR, MINUTE, SECOND, zone};
use crate::value::Val;

/// 0001-01-01T00:00:00Z.
const EARLIEST_SECOND: i64 = -62_135_596_800;

/// Each part of a timestamp can be asked for in UTC or in a time zone.
macro_rules! parts {
    ($($name:literal $part:expr),*; $($row:expr,)*) => { &[
        $(
            (concat!($name, " timestamp -> int"), |a, budget| part(a, $part, budget)),
            (concat!($name, " timestamp string -> int"), |a, budget| part(a, $part, budget)),
        )*
        $($row,)*
    ] };
}

pub(super) const TABLE: Table = parts! {
    ".getFullYear" |time| time.year(),
    ".getMonth" |time| i16::from(time.month()) - 1,
    ".getDayOfYear" |time| time.day_of_year() - 1,
    ".getDayOfMonth" |time| i16::from(time.day()) - 1,
    ".getDate" |time| time.day().into(),
    ".getDayOfWeek" |time| time.weekday().to_sunday_zero_offset().into(),
    ".getHours" |time| time.hour().into(),
    ".getMinutes" |time| time.minute().into(),
    ".getSeconds" |time| time.second().into(),
    ".getMilliseconds" |time| time.millisecond();
    (".getHours duration -> int", |a, _| whole_units(&a[0], HOUR)),
    (".getMinutes duration -> int", |a, _| whole_units(&a[0], MINUTE)),
    (".getSeconds duration -> int", |a, _| whole_units(&a[0], SECOND)),
    (".getMilliseconds duration -> int", |a, _| whole_units(&a[0], SECOND / 1000)),
};

fn whole_units<'a>(duration: &Val<'a>, unit: i64) -> Result<Val<'a>> {
    if let Val::Duration(nanos) = duration { Ok(Val::Int(nanos / unit)) } else { Err(EvalError::no_overload()) }
}

fn part<'a>(args: &[Val<'a>], part: fn(DateTime) -> i16, budget: &mut Budget) -> Result<Val<'a>> {
    let Val::Timestamp(time) = args[0] else { return Err(EvalError::no_overload()) };
    let zone = match args.get(1).map_or(Ok(""), Val::str)? {
        "" => TimeZone::UTC,
        name => {
            budget.spend(100)?;
            zone(name).ok_or_else(|| failed!("unknown time zone {name}"))?
        }
    };
    Ok(Val::Int(part(zone.to_datetime(time)).into()))
}

pub(super) fn from_nanos<'a>(nanos: i128) -> Result<Val<'a>> {
    let range = i128::from(EARLIEST_SECOND) * i128::from(SECOND)..=Timestamp::MAX.as_nanosecond();
    let time = range.contains(&nanos).then(|| Timestamp::from_nanosecond(nanos).ok()).flatten();
    time.map(Val::Timestamp).ok_or_else(|| failed!("timestamp overflow"))
}
