//! Evaluation of Kubernetes' JSONPath, which predates the RFC and differs from it.

use std::cmp::Ordering;

use serde_json::Value;

/// How many values one evaluation may visit. Unions and recursive descent multiply.
const MAX_VISITS: usize = 100_000;

/// A path such as `.status.conditions[?(@.type=="Ready")].status`.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonPath(pub(super) Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Field(String),
    /// `.*`
    Children,
    /// `..`
    Descendants,
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        stride: usize,
    },
    Union(Vec<JsonPath>),
    Exists(JsonPath),
    /// The orderings of the two operands that pass.
    Compare(Operand, &'static [Ordering], Operand),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand {
    Literal(Value),
    Path(JsonPath),
}

impl JsonPath {
    /// The first value that the path selects. A path that does not suit the object selects nothing.
    pub fn first<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.select(vec![object], &mut { MAX_VISITS })?.first().copied()
    }

    fn select<'a>(&self, start: Vec<&'a Value>, visits: &mut usize) -> Option<Vec<&'a Value>> {
        self.0.iter().try_fold(start, |values, step| step.select(values, visits))
    }
}

impl Step {
    fn select<'a>(&self, values: Vec<&'a Value>, visits: &mut usize) -> Option<Vec<&'a Value>> {
        let mut found = Vec::new();
        if let Self::Union(paths) = self {
            for path in paths {
                *visits = visits.checked_sub(values.len())?;
                found.extend(path.select(values.clone(), visits)?);
            }
            return Some(found);
        }
        for value in values.into_iter().filter(|value| !value.is_null()) {
            let before = found.len();
            self.select_in(value, &mut found, visits)?;
            *visits = visits.checked_sub(1 + found.len() - before)?;
        }
        Some(found)
    }

    fn select_in<'a>(&self, value: &'a Value, found: &mut Vec<&'a Value>, visits: &mut usize) -> Option<()> {
        match self {
            Self::Field(name) => found.extend(value.get(name)),
            Self::Children => found.extend(children(value)),
            Self::Descendants => containers(value, found, visits)?,
            Self::Index(index) => found.push(value.get(offset(*index, value.as_array()?)?)?),
            Self::Slice { start, end, stride } => {
                let items = value.as_array()?;
                let end = end.map_or(Some(items.len()), |end| offset(end, items))?;
                found.extend(items.get(offset(start.unwrap_or(0), items)?..end)?.iter().step_by(*stride));
            }
            Self::Exists(_) | Self::Compare(..) => {
                for item in value.as_array()? {
                    *visits = visits.checked_sub(1)?;
                    found.extend(self.admits(item, visits)?.then_some(item));
                }
            }
            Self::Union(_) => {}
        }
        Some(())
    }

    fn admits(&self, item: &Value, visits: &mut usize) -> Option<bool> {
        match self {
            Self::Exists(path) => Some(path.select(vec![item], visits).is_some_and(|found| !found.is_empty())),
            Self::Compare(left, passing, right) => {
                match (&left.select(item, visits)?[..], &right.select(item, visits)?[..]) {
                    ([], _) | (_, []) => Some(false),
                    ([left], [right]) => Some(passing.contains(&compare(left, right)?)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl Operand {
    fn select<'a>(&'a self, item: &'a Value, visits: &mut usize) -> Option<Vec<&'a Value>> {
        match self {
            Self::Literal(value) => Some(vec![value]),
            Self::Path(path) => path.select(vec![item], visits),
        }
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()))
}

fn containers<'a>(value: &'a Value, found: &mut Vec<&'a Value>, visits: &mut usize) -> Option<()> {
    *visits = visits.checked_sub(1)?;
    found.extend(children(value).next().map(|_| value));
    children(value).try_for_each(|child| containers(child, found, visits))
}

fn offset(index: i64, items: &[Value]) -> Option<usize> {
    if index < 0 { items.len().checked_add_signed(index.try_into().ok()?) } else { index.try_into().ok() }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => match left.as_i64().zip(right.as_i64()) {
            Some((left, right)) => Some(left.cmp(&right)),
            None => left.as_f64()?.partial_cmp(&right.as_f64()?),
        },
    }
}
