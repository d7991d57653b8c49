//! Kubernetes' semantic version library.

use std::cmp::Ordering;

use apps_machinery::text::quote;
use semver::Version;

use super::table::Table;
use crate::error::{EvalError, Result, failed};
use crate::value::{Opaque, Val};

pub(super) const TABLE: Table = &[
    ("semver string -> Semver", |a, _| Ok(Opaque::Semver(parse(a)?).into())),
    ("semver string bool -> Semver", |a, _| Ok(Opaque::Semver(parse(a)?).into())),
    ("isSemver string -> bool", |a, _| Ok(parse(a).is_ok().into())),
    ("isSemver string bool -> bool", |a, _| Ok(parse(a).is_ok().into())),
    (".isGreaterThan Semver Semver -> bool", |a, _| Ok(order(a)?.is_gt().into())),
    (".isLessThan Semver Semver -> bool", |a, _| Ok(order(a)?.is_lt().into())),
    (".compareTo Semver Semver -> int", |a, _| Ok(Val::Int(order(a)? as i64))),
    (".major Semver -> int", |a, _| Ok(Val::Int(version(&a[0])?.major.cast_signed()))),
    (".minor Semver -> int", |a, _| Ok(Val::Int(version(&a[0])?.minor.cast_signed()))),
    (".patch Semver -> int", |a, _| Ok(Val::Int(version(&a[0])?.patch.cast_signed()))),
];

fn version<'a>(value: &'a Val<'_>) -> Result<&'a Version> {
    if let Some(Opaque::Semver(version)) = value.opaque() { Ok(version) } else { Err(EvalError::no_overload()) }
}

fn order(args: &[Val<'_>]) -> Result<Ordering> {
    Ok(version(&args[0])?.cmp_precedence(version(&args[1])?))
}

fn parse(args: &[Val<'_>]) -> Result<Version> {
    let text = args[0].str()?;
    let text = if args.get(1).map_or(Ok(false), Val::bool)? { normalize(text)? } else { text.to_owned() };
    text.parse().map_err(|cause| match text.split('.').count() {
        _ if text.is_empty() => failed!("Version string empty"),
        ..3 => failed!("No Major.Minor.Patch elements found"),
        _ => number_fault(&text).unwrap_or_else(|| failed!("{cause}")),
    })
}

/// What Kubernetes says of the first malformed number.
fn number_fault(text: &str) -> Option<EvalError> {
    let mut numbers = text.splitn(3, '.').zip(["Major", "Minor", "Patch"]);
    numbers.find_map(|(part, name)| {
        let number = if name == "Patch" { part.split(['-', '+']).next()? } else { part };
        if !number.bytes().all(|digit| digit.is_ascii_digit()) {
            return Some(failed!("Invalid character(s) found in {} number {}", name.to_lowercase(), quote(number)));
        }
        let padded = number.len() > 1 && number.starts_with('0');
        padded.then(|| failed!("{name} number must not contain leading zeroes {}", quote(number)))
    })
}

/// Drops a leading `v` and leading zeros, and adds a missing minor or patch number.
fn normalize(text: &str) -> Result<String> {
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|first: char| first.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err(failed!("short version cannot contain PreRelease/Build meta data"));
    }
    parts.resize(3, "0".to_owned());
    Ok(parts.join("."))
}
