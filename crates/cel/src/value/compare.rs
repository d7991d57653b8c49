//! Equality and order, and what set and map lists change about them.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::val::{List, Opaque, Text, Val};
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::types::ListType;

impl<'a> Val<'a> {
    fn as_double(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Uint(value) => Some(*value as f64),
            Self::Double(value) => Some(*value),
            _ => None,
        }
    }

    /// The order of two scalars. Numbers of any type compare with each other.
    pub(crate) fn compare(&self, other: &Self) -> Result<Ordering> {
        Ok(match (self, other) {
            (Self::Int(left), Self::Int(right)) | (Self::Duration(left), Self::Duration(right)) => left.cmp(right),
            (Self::Uint(left), Self::Uint(right)) => left.cmp(right),
            (Self::Int(left), Self::Uint(right)) => i128::from(*left).cmp(&i128::from(*right)),
            (Self::Uint(left), Self::Int(right)) => i128::from(*left).cmp(&i128::from(*right)),
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::String(left), Self::String(right)) => (**left).cmp(right),
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            (Self::Timestamp(left), Self::Timestamp(right)) => left.cmp(right),
            _ => {
                let (left, right) = self.as_double().zip(other.as_double()).ok_or_else(EvalError::no_overload)?;
                left.partial_cmp(&right).ok_or_else(|| failed!("NaN values cannot be ordered"))?
            }
        })
    }

    pub(crate) fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool> {
        budget.scan(1 + self.weight().min(other.weight()))?;
        Ok(match (self, other) {
            (Self::String(left), Self::String(right)) => **left == **right,
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => left.equals(right, budget)?,
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::List(left), Self::List(right)) => left.equals(right, budget)?,
            (Self::Map(left), Self::Map(right)) => {
                if left.len() != right.len() {
                    return Ok(false);
                }
                for (key, value) in left.iter() {
                    budget.scan(key.weight())?;
                    let Some(counterpart) = right.get(&key) else { return Ok(false) };
                    if !value?.equals(&counterpart?, budget)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Opaque(left), Self::Opaque(right)) => match (&**left, &**right) {
                (Opaque::Quantity(left), Opaque::Quantity(right)) => left == right,
                (Opaque::Url(left), Opaque::Url(right)) => left == right,
                (Opaque::Ip(left), Opaque::Ip(right)) => left == right,
                (Opaque::Cidr(left), Opaque::Cidr(right)) => left == right,
                (Opaque::Semver(left), Opaque::Semver(right)) => left.cmp_precedence(right).is_eq(),
                (Opaque::Format(left), Opaque::Format(right)) => left == right,
                _ => return Err(EvalError::no_overload()),
            },
            _ => self.compare(other).is_ok_and(Ordering::is_eq),
        })
    }

    /// Equal values hash alike.
    fn hash_scalar(&self, hasher: &mut DefaultHasher, budget: &mut Budget) -> Result<()> {
        match self {
            Self::String(text) => text.hash(hasher),
            Self::Bytes(bytes) => bytes.hash(hasher),
            Self::Duration(nanos) => nanos.hash(hasher),
            Self::Timestamp(time) => time.hash(hasher),
            _ => self.as_double().map(|number| number as i64).hash(hasher),
        }
        budget.scan(1 + self.weight())
    }
}

/// The items of a set or map list, found by what identifies them without a search through all.
struct Keyed<'a> {
    list_type: &'a ListType,
    items: Vec<Val<'a>>,
    buckets: HashMap<u64, Vec<(Val<'a>, usize)>>,
}

impl<'a> Keyed<'a> {
    fn new(list: &List<'a>, budget: &mut Budget) -> Result<Self> {
        let mut keyed = Self { list_type: list.list_type(), items: list.items(budget)?, buckets: HashMap::new() };
        for (position, item) in keyed.items.iter().enumerate() {
            let (hash, identity) = keyed.identity(item, budget)?;
            keyed.buckets.entry(hash).or_default().push((identity, position));
        }
        Ok(keyed)
    }

    fn identity(&self, item: &Val<'a>, budget: &mut Budget) -> Result<(u64, Val<'a>)> {
        let mut hasher = DefaultHasher::new();
        let (ListType::Map(keys), Val::Map(fields)) = (self.list_type, item) else {
            item.hash_scalar(&mut hasher, budget)?;
            return Ok((hasher.finish(), item.clone()));
        };
        let mut parts = Vec::new();
        for key in keys.iter() {
            let part = fields.get(&Val::String(Text::Borrowed(key))).unwrap_or(Ok(Val::Null))?;
            part.hash_scalar(&mut hasher, budget)?;
            parts.push(part);
        }
        Ok((hasher.finish(), parts.into()))
    }

    fn position(&self, item: &Val<'a>, budget: &mut Budget) -> Result<Option<usize>> {
        let (hash, identity) = self.identity(item, budget)?;
        for (candidate, position) in self.buckets.get(&hash).into_iter().flatten() {
            if candidate.equals(&identity, budget)? {
                return Ok(Some(*position));
            }
        }
        Ok(None)
    }
}

impl<'a> List<'a> {
    /// As in Kubernetes, the list type of the left side decides.
    fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let keyed = (*self.list_type() != ListType::Atomic).then(|| Keyed::new(self, budget)).transpose()?;
        for (index, item) in other.iter().enumerate() {
            let item = item?;
            let position = keyed.as_ref().map_or(Ok(Some(index)), |keyed| keyed.position(&item, budget))?;
            let Some(counterpart) = position.and_then(|position| self.get(position)) else { return Ok(false) };
            if !counterpart?.equals(&item, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn concat(&self, other: &Self, budget: &mut Budget) -> Result<Val<'a>> {
        let added = other.items(budget)?;
        if *self.list_type() == ListType::Atomic {
            let mut items = self.items(budget)?;
            items.extend(added);
            return Ok(items.into());
        }
        let mut keyed = Keyed::new(self, budget)?;
        for item in added {
            match keyed.position(&item, budget)? {
                Some(position) => keyed.items[position] = item,
                None => {
                    let (hash, identity) = keyed.identity(&item, budget)?;
                    keyed.buckets.entry(hash).or_default().push((identity, keyed.items.len()));
                    keyed.items.push(item);
                }
            }
        }
        Ok(Val::List(Self::Built(Rc::new(keyed.items), keyed.list_type)))
    }

    /// The position of the first item that equals `wanted`.
    pub(crate) fn position(&self, wanted: &Val<'a>, budget: &mut Budget) -> Result<Option<usize>> {
        for (index, item) in self.iter().enumerate() {
            if item?.paid(budget)?.equals(wanted, budget)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}
