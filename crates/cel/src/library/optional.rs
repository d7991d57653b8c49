//! Optional values.

use super::table::Table;
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::value::Val;

pub(super) const TABLE: Table = &[
    ("optional.none -> optional<A>", |_, _| Ok(Val::Optional(None))),
    ("optional.of A -> optional<A>", of),
    (
        "optional.ofNonZeroValue A -> optional<A>",
        |a, budget| if is_zero(&a[0]) { Ok(Val::Optional(None)) } else { of(a, budget) },
    ),
    (".hasValue optional<A> -> bool", |a, _| Ok(a[0].option()?.is_some().into())),
    (".value optional<A> -> A", |a, _| a[0].option()?.ok_or_else(|| failed!("optional.none() dereference"))),
    (".first list<A> -> optional<A>", |a, budget| item(&a[0], 0, budget)),
    (".last list<A> -> optional<A>", |a, budget| item(&a[0], a[0].list()?.len().saturating_sub(1), budget)),
    ("optional.unwrap|.unwrapOpt list<optional<A>> -> list<A>", |a, budget| {
        let items = a[0].list()?.items(budget)?;
        items.iter().filter_map(|item| item.option().transpose()).collect::<Result<Vec<_>>>().map(Val::from)
    }),
];

fn of<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    args[0].check_storable(budget).map(|()| Val::optional(Some(args[0].clone())))
}

fn item<'a>(list: &Val<'a>, index: usize, budget: &mut Budget) -> Result<Val<'a>> {
    list.list()?.get(index).map(|item| item?.paid(budget)).transpose().map(Val::optional)
}

fn is_zero(value: &Val<'_>) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => *number == 0.0,
        Val::String(_) | Val::Bytes(_) => value.weight() == 0,
        Val::List(list) => list.len() == 0,
        Val::Map(map) => map.len() == 0,
        _ => false,
    }
}
