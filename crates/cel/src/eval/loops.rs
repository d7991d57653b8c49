//! Comprehensions.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Evaluator, Junction};
use crate::error::{EvalError, Result, failed};
use crate::library::{lists, printf};
use crate::node::{Fold, Loop};
use crate::value::{Key, Map, Val};

/// An index and an item, or a key and a value.
type Entry<'a> = (Val<'a>, Result<Val<'a>>);

fn insert<'a>(map: &mut BTreeMap<Key<'a>, Val<'a>>, key: Val<'a>, value: Val<'a>) -> Result<()> {
    match map.insert(Key::new(key.clone())?, value) {
        Some(_) => Err(failed!("insert failed: key {} already exists", printf::scalar(&key).unwrap_or_default())),
        None => Ok(()),
    }
}

/// cel-go names the Go type.
fn not_iterable(range: &Val<'_>) -> EvalError {
    let (first, rest) = range.type_name().trim_end_matches("_type").split_at(1);
    failed!("got 'types.{}{rest}', expected iterable type", first.to_uppercase())
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn comprehension(&mut self, comprehension: &'a Loop) -> Result<Val<'a>> {
        let range = self.eval(&comprehension.range)?;
        let entries: Box<dyn Iterator<Item = Entry<'a>>> = match &range {
            Val::List(list) => Box::new((0..).map(Val::Int).zip(list.iter())),
            Val::Map(map) => map.iter(),
            _ => return Err(not_iterable(&range)),
        };
        let over_items = matches!(range, Val::List(_)) && !comprehension.two_variables;
        let mut junction = Junction { decisive: comprehension.fold == Fold::Exists, error: None };
        let mut pairs = Vec::new();
        for (key, value) in entries {
            self.budget.spend(1)?;
            let value = value.and_then(|value| value.paid(self.budget));
            let (first, second) = if over_items { (value, None) } else { (Ok(key), Some(value)) };
            let step = self.step(comprehension, first, second.filter(|_| comprehension.two_variables));
            if !matches!(comprehension.fold, Fold::All | Fold::Exists) {
                pairs.extend(step?);
            } else if junction.decides(step.map(|step| step.map_or(Val::Null, |(_, made)| made)))? {
                return Ok(Val::Bool(junction.decisive));
            }
        }
        self.fold(comprehension.fold, junction, pairs)
    }

    /// The first variable and the body's value, unless the filter leaves this entry out.
    fn step(
        &mut self,
        comprehension: &'a Loop,
        first: Result<Val<'a>>,
        second: Option<Result<Val<'a>>>,
    ) -> Result<Option<(Val<'a>, Val<'a>)>> {
        let (first, second) = (first?, second.transpose()?);
        let outer = self.locals.len();
        self.locals.push(first.clone());
        self.locals.extend(second);
        let wanted = comprehension.filter.as_ref().map_or(Ok(true), |filter| self.eval(filter)?.bool());
        let made = wanted.and_then(|wanted| wanted.then(|| self.eval(&comprehension.body)).transpose());
        self.locals.truncate(outer);
        made?.map(|made| Ok((first, self.storable(made)?))).transpose()
    }

    fn fold(&mut self, fold: Fold, junction: Junction, pairs: Vec<(Val<'a>, Val<'a>)>) -> Result<Val<'a>> {
        match fold {
            Fold::All | Fold::Exists => junction.undecided(),
            Fold::List => Ok(pairs.into_iter().map(|(_, made)| made).collect::<Vec<_>>().into()),
            Fold::SortBy => lists::sort_by_keys(pairs, self.budget),
            Fold::ExistsOne | Fold::Filter => {
                let mut kept = Vec::new();
                for (item, keep) in pairs {
                    kept.extend(keep.bool()?.then_some(item));
                }
                Ok(if fold == Fold::Filter { kept.into() } else { Val::Bool(kept.len() == 1) })
            }
            Fold::Map | Fold::MapEntries => {
                let mut map = BTreeMap::new();
                for (key, made) in pairs {
                    match made {
                        _ if fold == Fold::Map => {
                            self.budget.scan(key.weight())?;
                            insert(&mut map, key, made)?;
                        }
                        Val::Map(entries) => {
                            for (key, value) in entries.iter() {
                                self.budget.spend(1 + key.weight() / 10)?;
                                insert(&mut map, key, value?)?;
                            }
                        }
                        _ => return Err(EvalError::no_overload()),
                    }
                }
                Ok(Val::Map(Map::Built(Rc::new(map))))
            }
        }
    }
}
