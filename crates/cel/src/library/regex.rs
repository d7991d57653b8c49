//! `matches`, `find` and `findAll`.

use std::sync::Arc;

use super::strings;
use super::table::Table;
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::pattern::Pattern;
use crate::value::Val;

pub(super) const TABLE: Table = &[
    ("matches|.matches string string -> bool", |a, budget| {
        Ok(pattern(a, "", budget)?.regex.is_match(a[0].str()?).into())
    }),
    (".find string string -> string", |a, budget| {
        let found = pattern(a, "Illegal regex: ", budget)?.regex.find(a[0].str()?);
        Ok(Val::text(found.map_or("", |found| found.as_str())))
    }),
    (".findAll string string -> list<string>", find_all),
    (".findAll string string int -> list<string>", find_all),
];

/// The second argument as a regex, with one search through the first paid for.
fn pattern(args: &[Val<'_>], error_prefix: &str, budget: &mut Budget) -> Result<Arc<Pattern>> {
    let pattern = match (&args[1], &budget.pattern) {
        (Val::Pattern(constant), _) => Arc::clone(constant),
        (source, Some(last)) if last.source == source.str()? => Arc::clone(last),
        (source, _) => {
            budget.spend(10 * Pattern::size(source.str()?))?;
            let compiled = Pattern::new(source.str()?).map_err(|cause| failed!("{error_prefix}{cause}"))?;
            Arc::clone(budget.pattern.insert(Arc::new(compiled)))
        }
    };
    // Kubernetes' price, less the one reading of the text that every function has paid.
    budget.scan(args[0].weight().saturating_mul(pattern.source.len().saturating_sub(1) / 4))?;
    Ok(pattern)
}

fn find_all<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let (pattern, text) = (pattern(args, "Illegal regex: ", budget)?, args[0].str()?);
    let found = pattern.regex.find_iter(text).take(strings::limit(args.get(2))?);
    // Each search may read on to the end of the text before it settles for a short match.
    let keep =
        |found: regex::Match<'_>| budget.scan(10 + (text.len() - found.end()) / 64).map(|()| Val::text(found.as_str()));
    found.map(keep).collect::<Result<Vec<_>>>().map(Val::from)
}
