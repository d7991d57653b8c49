//! Every function and operator, as tables of signatures and bodies.

pub(crate) mod authorizer;
mod convert;
pub(crate) mod format;
pub(crate) mod lists;
mod net;
mod operators;
mod optional;
pub(crate) mod printf;
mod quantity;
mod regex;
mod semver;
mod signature;
mod strings;
mod table;
mod time;
mod url;

use std::sync::LazyLock;

use signature::Signature;
use table::{Body, Table};

use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::value::Val;

/// The most that any function takes, its receiver included.
pub(crate) const MAX_ARGUMENTS: usize = 4;

#[derive(Debug)]
pub(crate) struct Overload {
    pub signature: Signature,
    body: Body,
    /// One of the language's own, which cel-go dispatches on the first argument and not by signature.
    standard: bool,
}

static OVERLOADS: LazyLock<Vec<Overload>> = LazyLock::new(|| {
    let libraries = [
        authorizer::TABLE,
        convert::TABLE,
        format::TABLE,
        lists::TABLE,
        net::TABLE,
        optional::TABLE,
        quantity::TABLE,
        regex::TABLE,
        semver::TABLE,
        strings::TABLE,
        time::TABLE,
        url::TABLE,
    ];
    let rows = |table: Table, standard| {
        table.iter().flat_map(move |&(text, body)| {
            Signature::parse(text).into_iter().map(move |signature| Overload { signature, body, standard })
        })
    };
    rows(operators::TABLE, true).chain(libraries.into_iter().flat_map(|table| rows(table, false))).collect()
});

/// Whether Kubernetes lacks the function, so that a rule or a policy may not use it.
pub(crate) fn is_extension(name: &str) -> bool {
    name == "urlEscape"
}

pub(crate) fn overloads(name: &str) -> impl Iterator<Item = &'static Overload> {
    OVERLOADS.iter().filter(move |overload| overload.signature.name == name)
}

/// Calls the first of `overloads` that takes these values.
pub(crate) fn call<'a>(overloads: &[&Overload], args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    budget.spend(1)?;
    let Some(overload) = overloads.iter().find(|overload| overload.signature.takes(args)) else {
        return Err(overloads.first().map_or_else(EvalError::no_overload, |overload| refusal(overload, args)));
    };
    if !overload.standard {
        budget.scan(args.iter().map(Val::weight).sum())?;
    }
    (overload.body)(args, budget)
}

fn refusal(overload: &Overload, args: &[Val<'_>]) -> EvalError {
    let name = overload.signature.name;
    if !overload.standard && name != "matches" {
        return failed!("no such overload: {name}({})", args.iter().map(Val::type_name).collect::<Vec<_>>().join(", "));
    }
    let receiver_fits = |other: &Overload| other.signature.takes(&args[..1]);
    // cel-go names the function only where it looks for a trait in the first argument.
    let by_trait = name.starts_with(['_', '-']) || name == "size";
    if !by_trait || overloads(name).any(receiver_fits) {
        EvalError::no_overload()
    } else {
        failed!("no such overload: {name}")
    }
}
