//! Kubernetes' quantity library.

use apps_machinery::quantity::Quantity;

use super::table::Table;
use crate::error::{Result, failed};
use crate::value::{Opaque, Val};

pub(super) const TABLE: Table = &[
    ("quantity string -> Quantity", |a, _| {
        Ok(Opaque::Quantity(a[0].str()?.parse().map_err(|cause| failed!("{cause}"))?).into())
    }),
    ("isQuantity string -> bool", |a, _| Ok(a[0].str()?.parse::<Quantity>().is_ok().into())),
    // Kubernetes documents a method and declares a function.
    ("sign|.sign Quantity -> int", |a, _| Ok(Val::Int(quantity(&a[0])?.sign()))),
    (".isGreaterThan Quantity Quantity -> bool", |a, _| Ok((quantity(&a[0])? > quantity(&a[1])?).into())),
    (".isLessThan Quantity Quantity -> bool", |a, _| Ok((quantity(&a[0])? < quantity(&a[1])?).into())),
    (".compareTo Quantity Quantity -> int", |a, _| Ok(Val::Int(quantity(&a[0])?.cmp(&quantity(&a[1])?) as i64))),
    (".asApproximateFloat Quantity -> double", |a, _| Ok(Val::Double(quantity(&a[0])?.as_float()))),
    (".isInteger Quantity -> bool", |a, _| Ok(quantity(&a[0])?.as_integer().is_some().into())),
    (".asInteger Quantity -> int", |a, _| {
        quantity(&a[0])?.as_integer().map(Val::Int).ok_or_else(|| failed!("cannot convert value to integer"))
    }),
    (".add Quantity T -> Quantity for Quantity int", |a, _| {
        Ok(Opaque::Quantity(quantity(&a[0])? + quantity(&a[1])?).into())
    }),
    (".sub Quantity T -> Quantity for Quantity int", |a, _| {
        Ok(Opaque::Quantity(quantity(&a[0])? + -quantity(&a[1])?).into())
    }),
];

fn quantity(value: &Val<'_>) -> Result<Quantity> {
    if let Some(Opaque::Quantity(quantity)) = value.opaque() { Ok(*quantity) } else { value.int().map(Quantity::from) }
}
