//! JSON patch and merge patch, in kube-apiserver's dialect.
//!
//! It strays from the RFCs in ways that clients rely on, so a conforming library would refuse their patches: `replace`
//! may add a key, a missing key reads as null, indices may be negative, and a merge drops nulls inside arrays too.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::ApiError;
use crate::decode::{Budget, Limit, check_depth, depth};
use crate::text::{cut, quote};

/// How many operations a JSON patch may have.
pub const MAX_OPERATIONS: usize = 10_000;

/// Applies a merge patch.
pub fn merge(document: &mut Value, patch: &Value) -> Result<(), ApiError> {
    if !patch.is_object() {
        return Err(ApiError::bad_request("error decoding patch: a merge patch must be an object"));
    }
    merge_into(document, patch);
    Ok(())
}

fn merge_into(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, change) in patch {
                if change.is_null() {
                    target.remove(key);
                } else {
                    merge_into(target.entry(key).or_insert(Value::Null), change);
                }
            }
        }
        (target @ Value::Object(_), _) => *target = patch.clone(),
        (target, _) => *target = without_nulls(patch),
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(map) => {
            map.iter().filter(|(_, child)| !child.is_null()).map(|(key, child)| (key, without_nulls(child))).collect()
        }
        scalar => scalar.clone(),
    }
}

/// Applies a JSON patch. After an error the document is half patched and must be dropped.
pub fn json(document: &mut Value, patch: &Value) -> Result<(), ApiError> {
    let count = patch.as_array().map_or(0, Vec::len);
    if count > MAX_OPERATIONS {
        let why = format!("The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {count}");
        return Err(ApiError::too_large(why));
    }
    let operations = Vec::<Operation>::deserialize(patch)
        .map_err(|_| ApiError::bad_request("error decoding patch: a JSON patch must be an array of operations"))?;
    let mut budget = Budget::default();
    for (index, operation) in operations.into_iter().enumerate() {
        let subject = format!("operation {index} ({} at {})", quote(&operation.op), quote(&operation.path));
        operation.apply(document, &mut budget).map_err(|failure| match failure {
            Failure::Limit(limit) => limit.into(),
            Failure::Because(why) => {
                let message =
                    format!("the server rejected our request due to an error in our request: {subject} {why}");
                ApiError::new(422, "Invalid", message).with_causes([])
            }
        })?;
    }
    Ok(check_depth(document)?)
}

/// Applies admission's JSON patch. Returns false when a `test` fails, and errors in the words that admission uses.
pub fn json_unless_test_fails(document: &mut Value, patch: &Value) -> Result<bool, String> {
    let operations = Vec::<Operation>::deserialize(patch).ok().filter(|all| all.len() <= MAX_OPERATIONS);
    let operations =
        operations.ok_or(format!("a JSON patch must be an array of at most {MAX_OPERATIONS} operations"))?;
    let mut budget = Budget::default();
    for operation in operations {
        let (op, path) = (cut(&operation.op).into_owned(), quote(&operation.path));
        match operation.apply(document, &mut budget) {
            Ok(()) => {}
            Err(DIFFERENT) => return Ok(false),
            Err(MISSING) => {
                return Err(format!("{op} operation does not apply: doc is missing path: {path}: missing value"));
            }
            Err(Failure::Because(why)) => return Err(format!("{op} operation at {path} {why}")),
            Err(Failure::Limit(limit)) => return Err(limit.to_string()),
        }
    }
    check_depth(document).map(|()| true).map_err(|limit| limit.to_string())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    op: String,
    path: String,
    from: String,
    value: Value,
}

#[derive(PartialEq)]
enum Failure {
    Because(&'static str),
    Limit(Limit),
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

const MISSING: Failure = Failure::Because("names a place that does not exist");
const DIFFERENT: Failure = Failure::Because("found another value");

impl Operation {
    fn apply(self, document: &mut Value, budget: &mut Budget) -> Result<(), Failure> {
        let parents = self.path.matches('/').count();
        let fits = |value: &Value| Budget::nest((parents + depth(value)).saturating_sub(1));
        match self.op.as_str() {
            "add" => {
                fits(&self.value)?;
                Place::find(document, &self.path)?.insert(self.value)
            }
            "remove" => Place::find(document, &self.path)?.remove().map(drop),
            "replace" => {
                fits(&self.value)?;
                *if self.path.is_empty() { document } else { Place::find(document, &self.path)?.slot()? } = self.value;
                Ok(())
            }
            "move" => {
                let value = Place::find(document, &self.from)?.remove()?;
                // Measuring the depth costs as much as a copy, so it is charged as one.
                if parents > self.from.matches('/').count() {
                    budget.copy(&value, parents)?;
                }
                Place::find(document, &self.path)?.insert(value)
            }
            "copy" => {
                let source = Place::find(document, &self.from)?.get()?;
                budget.copy(source, parents)?;
                let value = source.clone();
                Place::find(document, &self.path)?.insert(value)
            }
            "test" => {
                let actual = if self.path.is_empty() { document } else { Place::find(document, &self.path)?.get()? };
                if *actual == self.value { Ok(()) } else { Err(DIFFERENT) }
            }
            _ => Err(Failure::Because("is not add, remove, replace, move, copy or test")),
        }
    }
}

/// The last step of a pointer, and the container that it is taken in.
enum Place<'a> {
    Key(&'a mut Map<String, Value>, String),
    Index(&'a mut Vec<Value>, String),
}

impl<'a> Place<'a> {
    fn find(document: &'a mut Value, pointer: &str) -> Result<Self, Failure> {
        let mut steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        let first = Self::inside(document, steps.next().ok_or(MISSING)?)?;
        steps.try_fold(first, |place, step| Self::inside(place.slot()?, step))
    }

    fn inside(container: &'a mut Value, step: String) -> Result<Self, Failure> {
        match container {
            Value::Object(map) => Ok(Self::Key(map, step)),
            Value::Array(items) => Ok(Self::Index(items, step)),
            _ => Err(MISSING),
        }
    }

    fn get(self) -> Result<&'a Value, Failure> {
        match self {
            Self::Key(map, key) => Ok(map.get(&key).unwrap_or(&Value::Null)),
            index => index.slot().map(|value| &*value),
        }
    }

    fn slot(self) -> Result<&'a mut Value, Failure> {
        match self {
            Self::Key(map, key) => Ok(map.entry(key).or_insert(Value::Null)),
            Self::Index(items, step) => position(&step, items.len()).map(|index| &mut items[index]),
        }
    }

    fn insert(self, value: Value) -> Result<(), Failure> {
        match self {
            Self::Key(map, key) => drop(map.insert(key, value)),
            Self::Index(items, step) if step == "-" => items.push(value),
            Self::Index(items, step) => items.insert(position(&step, items.len() + 1)?, value),
        }
        Ok(())
    }

    fn remove(self) -> Result<Value, Failure> {
        match self {
            Self::Key(map, key) => map.remove(&key).ok_or(MISSING),
            Self::Index(items, step) => position(&step, items.len()).map(|index| items.remove(index)),
        }
    }
}

/// An index below `length`. A negative one counts from the end.
fn position(step: &str, length: usize) -> Result<usize, Failure> {
    let index: isize = step.parse().map_err(|_| MISSING)?;
    let base = if index < 0 { length } else { 0 };
    base.checked_add_signed(index).filter(|index| *index < length).ok_or(MISSING)
}
