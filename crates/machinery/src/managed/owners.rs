//! Who owns which fields: `metadata.managedFields`, decoded.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use super::set::FieldSet;
use super::step::Malformed;

/// Beyond this many managers that update, the oldest are folded into one.
const MAX_UPDATERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Apply,
    Update,
}

/// A program that both applies and updates is two managers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Manager {
    pub name: String,
    pub operation: Operation,
    pub subresource: String,
}

impl Manager {
    pub fn new(name: &str, operation: Operation) -> Self {
        Self { name: if name.is_empty() { "unknown" } else { name }.to_owned(), operation, subresource: String::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Owned {
    pub fields: FieldSet,
    /// When the manager last changed the object, in seconds since the epoch.
    pub time: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Owners(pub BTreeMap<Manager, Owned>);

impl Owners {
    /// Reads an object's entries. Those of another `apiVersion` describe no field that we serve, and are dropped.
    pub fn read(object: &Value, api_version: &str) -> Result<Self, Malformed> {
        let mut owners = Self::default();
        for entry in entries(object) {
            let text = |name: &str| entry[name].as_str().unwrap_or_default();
            let operation = match text("operation") {
                "Apply" => Operation::Apply,
                "Update" => Operation::Update,
                _ => return Err(Malformed),
            };
            if text("apiVersion").is_empty() || text("fieldsType") != "FieldsV1" {
                return Err(Malformed);
            }
            let owned = Owned {
                fields: FieldSet::decode(&entry["fieldsV1"])?,
                time: text("time").parse().ok().map(Timestamp::as_second),
            };
            if text("apiVersion") == api_version {
                owners.0.insert(
                    Manager { name: text("manager").into(), operation, subresource: text("subresource").into() },
                    owned,
                );
            }
        }
        Ok(owners)
    }

    /// Replaces an object's entries. Appliers come first, and each group runs from the oldest to the newest.
    pub fn write(&self, object: &mut Value, api_version: &str) {
        let mut owners: Vec<_> = self.0.iter().filter(|(_, owned)| !owned.fields.is_empty()).collect();
        owners.sort_by_key(|(manager, owned)| (manager.operation, owned.time));
        let encoded = owners.into_iter().map(|(manager, owned)| {
            let fields = [
                ("apiVersion", api_version.into()),
                ("fieldsType", "FieldsV1".into()),
                ("fieldsV1", owned.fields.encode()),
                ("manager", manager.name.as_str().into()),
                ("operation", if manager.operation == Operation::Apply { "Apply" } else { "Update" }.into()),
                ("subresource", manager.subresource.as_str().into()),
                ("time", json!(owned.time.and_then(|second| Timestamp::from_second(second).ok()).map(Time))),
            ];
            Value::from_iter(fields.into_iter().filter(|(_, value): &(_, Value)| !value.is_null() && *value != ""))
        });
        set_entries(object, encoded.collect());
    }

    /// Takes these fields from everyone.
    pub fn release(&mut self, fields: &FieldSet) {
        self.0.retain(|_, owned| {
            owned.fields.subtract(fields);
            !owned.fields.is_empty()
        });
    }

    /// Keeps the list from growing with every program that ever touched the object.
    pub fn cap(&mut self) {
        let ancient = Manager::new("ancient-changes", Operation::Update);
        let mut updaters: Vec<_> =
            self.0.iter().filter(|(manager, _)| manager.operation == Operation::Update).collect();
        if updaters.len() <= MAX_UPDATERS {
            return;
        }
        updaters.retain(|(manager, _)| **manager != ancient);
        updaters.sort_by_key(|(_, owned)| owned.time);
        updaters.truncate(updaters.len() - (MAX_UPDATERS - 1));
        for manager in Vec::from_iter(updaters.into_iter().map(|(manager, _)| manager.clone())) {
            let owned = self.0.remove(&manager).unwrap_or_default();
            let bucket = self.0.entry(ancient.clone()).or_default();
            bucket.fields.add(owned.fields);
            bucket.time = bucket.time.max(owned.time);
        }
    }
}

pub(super) fn entries(object: &Value) -> &[Value] {
    object["metadata"]["managedFields"].as_array().map_or(&[], Vec::as_slice)
}

/// Puts entries in place, leaving the field out when there are none, and returns those that were there.
pub(super) fn set_entries(object: &mut Value, entries: Vec<Value>) -> Option<Value> {
    let metadata = object.as_object_mut()?.entry("metadata").or_insert_with(|| json!({})).as_object_mut()?;
    if entries.is_empty() {
        metadata.remove("managedFields")
    } else {
        metadata.insert("managedFields".into(), entries.into())
    }
}

/// Whether an object's managedFields can be decoded. Those that a mutating webhook has broken are to be put back.
pub fn is_readable(object: &Value) -> bool {
    Owners::read(object, "").is_ok()
}

/// Gives `new` the times of `old`'s managedFields when nothing else differs, so that the write is a no-op.
///
/// Call it last: defaults or admission can undo the change that a manager was given a new time for.
pub fn keep_times_if_unchanged(new: &mut Value, old: &Value) {
    let (ours, theirs) = (entries(new), entries(old));
    if ours == theirs || ours.len() != theirs.len() {
        return;
    }
    if timeless(ours) == timeless(theirs) {
        let ours = set_entries(new, theirs.to_vec());
        if new != old {
            new["metadata"]["managedFields"] = ours.unwrap_or_default();
        }
    }
}

/// The entries without their times and in no order, since a new time can also move an entry.
fn timeless(entries: &[Value]) -> HashSet<Vec<(&String, &Value)>> {
    entries.iter().map(|entry| super::view::entries(entry).filter(|(name, _)| *name != "time").collect()).collect()
}
