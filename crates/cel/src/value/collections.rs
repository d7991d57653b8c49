//! Lists and maps: views of JSON, or what an expression has built.

use std::cmp::Ordering;

use super::val::{Key, List, Map, Text, Val};
use crate::budget::Budget;
use crate::error::{Result, failed};
use crate::types::{DYN, ListType, Type};

/// How deep the lists, maps and optionals that an expression builds may nest. Comparing and dropping them recurses.
const MAX_DEPTH: usize = 64;

impl<'a> List<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(items, _) => items.len(),
            Self::Built(items, _) => items.len(),
        }
    }

    pub(crate) fn list_type(&self) -> &'a ListType {
        match self {
            Self::Json(_, Type::List(_, list_type)) => list_type,
            Self::Built(_, list_type) => list_type,
            Self::Json(..) => &ListType::Atomic,
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Result<Val<'a>>> {
        Some(match self {
            Self::Json(items, Type::List(item, _)) => Val::from_json(items.get(index)?, item),
            Self::Json(items, _) => Val::from_json(items.get(index)?, &DYN),
            Self::Built(items, _) => Ok(items.get(index)?.clone()),
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<Val<'a>>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Copies the items out, at a unit each.
    pub(crate) fn items(&self, budget: &mut Budget) -> Result<Vec<Val<'a>>> {
        budget.spend(self.len())?;
        self.iter().map(|item| item?.paid(budget)).collect()
    }
}

fn member_type<'a>(container: &'a Type, name: &str) -> &'a Type {
    match container {
        Type::Object(object) => object.fields.get(name).unwrap_or(&DYN),
        Type::Map(_, value) => value,
        _ => &DYN,
    }
}

impl<'a> Map<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(members, _) => members.len(),
            Self::Built(members) => members.len(),
        }
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Json(_, Type::Object(_)))
    }

    pub(crate) fn get(&self, key: &Val<'a>) -> Option<Result<Val<'a>>> {
        match self {
            Self::Json(members, of) => {
                let name = key.as_str()?;
                Some(Val::from_json(members.get(name)?, member_type(of, name)))
            }
            Self::Built(members) => {
                let key = match key {
                    Val::Double(number) if number.fract() == 0.0 => Val::Int(*number as i64),
                    _ => key.clone(),
                };
                members.get(&Key::new(key).ok()?).cloned().map(Ok)
            }
        }
    }

    pub(crate) fn iter(&self) -> Box<dyn Iterator<Item = (Val<'a>, Result<Val<'a>>)> + '_> {
        match self {
            Self::Json(members, of) => Box::new(members.iter().map(|(name, value)| {
                (Val::String(Text::Borrowed(name)), Val::from_json(value, member_type(of, name)))
            })),
            Self::Built(members) => Box::new(members.iter().map(|(key, value)| (key.0.clone(), Ok(value.clone())))),
        }
    }
}

impl Val<'_> {
    /// Refuses a value that is too deep to be put inside another. JSON has its decoder's limit.
    pub(crate) fn check_storable(&self, budget: &mut Budget) -> Result<()> {
        self.check_depth(MAX_DEPTH, budget)
    }

    fn check_depth(&self, levels: usize, budget: &mut Budget) -> Result<()> {
        let mut inner = |value: &Self| {
            budget.scan(1)?;
            value.check_depth(levels.checked_sub(1).ok_or_else(|| failed!("value is nested too deeply"))?, budget)
        };
        match self {
            Self::List(List::Built(items, _)) => items.iter().try_for_each(inner),
            Self::Map(Map::Built(members)) => members.values().try_for_each(inner),
            Self::Optional(Some(value)) => inner(value),
            _ => Ok(()),
        }
    }
}

impl<'a> Key<'a> {
    pub(crate) fn new(value: Val<'a>) -> Result<Self> {
        match value {
            Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::String(_) => Ok(Self(value)),
            _ => Err(failed!("unsupported key type: {}", value.type_name())),
        }
    }

    fn rank(&self) -> u8 {
        match self.0 {
            Val::Bool(_) => 0,
            Val::String(_) => 2,
            _ => 1,
        }
    }
}

impl Ord for Key<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.compare(&other.0).unwrap_or_else(|_| self.rank().cmp(&other.rank()))
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key<'_> {}
