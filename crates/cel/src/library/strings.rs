//! String methods. Positions count code points.

use super::printf::{self, quote};
use super::table::Table;
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::value::Val;

pub(super) const TABLE: Table = &[
    (".lowerAscii string -> string", |a, _| Ok(Val::text(a[0].str()?.to_ascii_lowercase()))),
    (".upperAscii string -> string", |a, _| Ok(Val::text(a[0].str()?.to_ascii_uppercase()))),
    (".trim string -> string", |a, _| Ok(Val::text(a[0].str()?.trim()))),
    (".charAt string int -> string", |a, _| {
        let rest = &a[0].str()?[offset(a[0].str()?, &a[1])?..];
        Ok(Val::text(&rest[..rest.ceil_char_boundary(1)]))
    }),
    (".indexOf string string -> int", index_of),
    (".indexOf string string int -> int", index_of),
    (".lastIndexOf string string -> int", last_index_of),
    (".lastIndexOf string string int -> int", last_index_of),
    (".substring string int -> string", substring),
    (".substring string int int -> string", substring),
    (".replace string string string -> string", replace),
    (".replace string string string int -> string", replace),
    (".split string string -> list<string>", split),
    (".split string string int -> list<string>", split),
    (".join list<string> -> string", join),
    (".join list<string> string -> string", join),
    (".format string list<A> -> string", printf::format),
    ("strings.quote string -> string", |a, _| Ok(Val::text(quote(a[0].str()?)))),
    ("jsonpatch.escapeKey string -> string", |a, _| Ok(Val::text(a[0].str()?.replace('~', "~0").replace('/', "~1")))),
];

/// The byte at which a code point starts. The end of the text is a position too.
fn offset(text: &str, position: &Val<'_>) -> Result<usize> {
    let position = position.int()?;
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    usize::try_from(position).ok().and_then(|n| starts.nth(n)).ok_or_else(|| failed!("index out of range: {position}"))
}

fn position<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    offset.map_or(Val::Int(-1), |offset| Val::count(text[..offset].chars().count()))
}

/// A count that is absent or negative means no limit.
pub(super) fn limit(count: Option<&Val<'_>>) -> Result<usize> {
    count.map_or(Ok(usize::MAX), |count| Ok(count.int()?.try_into().unwrap_or(usize::MAX)))
}

/// Where a search starts, or None when that is past the end.
fn search_start(args: &[Val<'_>], default: usize) -> Result<Option<usize>> {
    match args.get(2) {
        None => Ok(Some(default)),
        Some(from) if from.int()? < 0 => offset("", from).map(Some),
        Some(from) => Ok(offset(args[0].str()?, from).ok()),
    }
}

fn index_of<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    let (text, wanted) = (args[0].str()?, args[1].str()?);
    let from = search_start(args, 0)?.unwrap_or(text.len());
    Ok(position(text, text[from..].find(wanted).map(|found| from + found)))
}

fn last_index_of<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    let (text, wanted) = (args[0].str()?, args[1].str()?);
    let from = search_start(args, text.len())?.or(wanted.is_empty().then_some(text.len()));
    Ok(position(text, from.and_then(|from| text[..text.floor_char_boundary(from + wanted.len())].rfind(wanted))))
}

fn substring<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    let text = args[0].str()?;
    if let [_, Val::Int(start), Val::Int(end)] = args
        && start > end
    {
        return Err(failed!("invalid substring range. start: {start}, end: {end}"));
    }
    let start = offset(text, &args[1])?;
    Ok(Val::text(&text[start..args.get(2).map_or(Ok(text.len()), |end| offset(text, end))?]))
}

fn replace<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (text, old, new) = (args[0].str()?, args[1].str()?, args[2].str()?);
    let count = text.matches(old).take(limit(args.get(3))?).count();
    budget.scan(count.saturating_mul(new.len()))?;
    Ok(Val::text(text.replacen(old, new, count)))
}

fn split<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (text, separator, limit) = (args[0].str()?, args[1].str()?, limit(args.get(2))?);
    let keep = |part: &str| budget.spend(1).map(|()| Val::text(part));
    let parts: Result<Vec<_>> = if separator.is_empty() {
        // Rust also cuts before the first code point and after the last.
        text.splitn(limit.saturating_add(1), "").filter(|part| limit > 0 && !part.is_empty()).map(keep).collect()
    } else {
        text.splitn(limit, separator).map(keep).collect()
    };
    parts.map(Val::from)
}

fn join<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let separator = args.get(1).map_or(Ok(""), Val::str)?;
    let mut out = String::new();
    for (index, item) in args[0].list()?.iter().enumerate() {
        let item = item?;
        let text = item
            .as_str()
            .ok_or_else(|| failed!("join: invalid input: {}", printf::scalar(&item).unwrap_or_default()))?;
        budget.scan(1 + separator.len() + text.len())?;
        out.extend([if index == 0 { "" } else { separator }, text]);
    }
    Ok(Val::text(out))
}
