//! Kubernetes' list library, and cel-go's list and set extensions.

use std::cmp::Ordering;

use super::operators;
use super::table::Table;
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::value::{List, Val};

pub(super) const TABLE: Table = &[
    (".isSorted list<T> -> bool for int uint double bool duration timestamp string bytes", |a, budget| {
        let items = weighed(&a[0], budget)?;
        Ok(items.is_sorted_by(|left, right| !left.compare(right).is_ok_and(Ordering::is_gt)).into())
    }),
    (".min list<T> -> T for int uint double bool duration timestamp string bytes", |a, budget| {
        extreme(&a[0], "min", Ordering::Less, budget)
    }),
    (".max list<T> -> T for int uint double bool duration timestamp string bytes", |a, budget| {
        extreme(&a[0], "max", Ordering::Greater, budget)
    }),
    (".sum list<int> -> int", |a, budget| sum(&a[0], Val::Int(0), budget)),
    (".sum list<uint> -> uint", |a, budget| sum(&a[0], Val::Uint(0), budget)),
    (".sum list<double> -> double", |a, budget| sum(&a[0], Val::Double(0.0), budget)),
    (".sum list<duration> -> duration", |a, budget| sum(&a[0], Val::Duration(0), budget)),
    (".indexOf list<A> A -> int", |a, budget| {
        Ok(a[0].list()?.position(&a[1], budget)?.map_or(Val::Int(-1), Val::count))
    }),
    (".lastIndexOf list<A> A -> int", |a, budget| {
        let from_end = reverse(a, budget)?.list()?.position(&a[1], budget)?;
        let length = a[0].list()?.len();
        Ok(from_end.map_or(Val::Int(-1), |from_end| Val::count(length - 1 - from_end)))
    }),
    (".reverse list<A> -> list<A>", reverse),
    (".slice list<A> int int -> list<A>", slice),
    (".distinct list<A> -> list<A>", distinct),
    (".flatten list<list<A>> -> list<A>", flatten),
    (".flatten list<A> int -> list<dyn>", flatten),
    (".sort list<T> -> list<T> for int uint double bool duration timestamp string bytes", |a, budget| {
        sort_by_keys(a[0].list()?.items(budget)?.into_iter().map(|item| (item.clone(), item)).collect(), budget)
    }),
    ("lists.range int -> list<int>", |a, budget| {
        budget.spend(a[0].int()?.try_into().unwrap_or(0))?;
        Ok((0..a[0].int()?).map(Val::Int).collect::<Vec<_>>().into())
    }),
    ("sets.contains list<A> list<A> -> bool", |a, budget| Ok((!any_item(&a[1], &a[0], false, budget)?).into())),
    ("sets.intersects list<A> list<A> -> bool", |a, budget| Ok(any_item(&a[0], &a[1], true, budget)?.into())),
    ("sets.equivalent list<A> list<A> -> bool", |a, budget| {
        Ok((!any_item(&a[0], &a[1], false, budget)? && !any_item(&a[1], &a[0], false, budget)?).into())
    }),
];

/// The items, with one reading of each paid for.
fn weighed<'a>(list: &Val<'a>, budget: &mut Budget) -> Result<Vec<Val<'a>>> {
    let items = list.list()?.items(budget)?;
    budget.scan(items.iter().map(Val::weight).sum()).map(|()| items)
}

fn extreme<'a>(list: &Val<'a>, name: &str, better: Ordering, budget: &mut Budget) -> Result<Val<'a>> {
    let pick = |best: Val<'a>, item: Val<'a>| if item.compare(&best) == Ok(better) { item } else { best };
    weighed(list, budget)?.into_iter().reduce(pick).ok_or_else(|| failed!("{name} called on empty list"))
}

fn sum<'a>(list: &Val<'a>, zero: Val<'a>, budget: &mut Budget) -> Result<Val<'a>> {
    list.list()?.items(budget)?.into_iter().try_fold(zero, |total, item| operators::add(&[total, item], budget))
}

fn reverse<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let mut items = args[0].list()?.items(budget)?;
    items.reverse();
    Ok(items.into())
}

fn slice<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (list, start, end) = (args[0].list()?, args[1].int()?, args[2].int()?);
    let refuse = |why: &str| Err(failed!("cannot slice({start}, {end}), {why}"));
    match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => refuse("start index must be less than or equal to end index"),
        (Ok(_), Ok(end)) if end > list.len() => refuse(&format!("list is length {}", list.len())),
        (Ok(start), Ok(end)) => {
            budget.spend(end - start)?;
            let items = (start..end).filter_map(|index| list.get(index)).map(|item| item?.paid(budget));
            items.collect::<Result<Vec<_>>>().map(Val::from)
        }
        _ => refuse("negative indexes not supported"),
    }
}

fn distinct<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (list, mut kept) = (args[0].list()?, Vec::new());
    for (index, item) in list.items(budget)?.into_iter().enumerate() {
        if list.position(&item, budget)?.is_none_or(|first| first == index) {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn flatten<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    fn append<'a>(list: &List<'a>, levels: i64, out: &mut Vec<Val<'a>>, budget: &mut Budget) -> Result<()> {
        for item in list.items(budget)? {
            match item {
                Val::List(inner) if levels > 0 => append(&inner, levels - 1, out, budget)?,
                _ => out.push(item),
            }
        }
        Ok(())
    }
    let (levels, mut out) = (args.get(1).map_or(Ok(1), Val::int)?, Vec::new());
    if levels < 0 {
        return Err(failed!("level must be non-negative"));
    }
    append(args[0].list()?, levels, &mut out, budget).map(|()| out.into())
}

/// The first of each pair, in the order of the second.
pub(crate) fn sort_by_keys<'a>(mut pairs: Vec<(Val<'a>, Val<'a>)>, budget: &mut Budget) -> Result<Val<'a>> {
    let rounds = pairs.len().max(1).ilog2() as usize + 1;
    for (_, key) in &pairs {
        budget.scan((2 + key.weight()) * rounds)?;
        if key.type_name() != pairs[0].1.type_name() {
            return Err(failed!("list elements must have the same type"));
        }
        key.compare(key).map_err(|_| failed!("list elements must be comparable"))?;
    }
    pairs.sort_by(|left, right| left.1.compare(&right.1).unwrap_or(Ordering::Equal));
    Ok(pairs.into_iter().map(|(item, _)| item).collect::<Vec<_>>().into())
}

/// Whether some item of `items` is in `set`, or with `present` false, is not.
fn any_item<'a>(items: &Val<'a>, set: &Val<'a>, present: bool, budget: &mut Budget) -> Result<bool> {
    for item in items.list()?.iter() {
        budget.spend(1)?;
        if set.list()?.position(&item?.paid(budget)?, budget)?.is_some() == present {
            return Ok(true);
        }
    }
    Ok(false)
}
