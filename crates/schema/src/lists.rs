//! Telling the items of a list apart, and finding what each was before an update.

use std::cell::OnceCell;
use std::collections::HashMap;

use apps_machinery::managed::{ListKey, ListType};
use serde_json::Value;

use crate::field::Field;
use crate::json::{fingerprint, unchanged};

/// The keys of an item of a map list, as an object.
pub(crate) fn identity(item: &Value, keys: &[ListKey]) -> Value {
    let entry =
        |key: &ListKey| Some((key.name.clone(), item.as_object()?.get(&key.name).or(key.default.as_ref())?.clone()));
    Value::Object(keys.iter().filter_map(entry).collect())
}

/// The indices at which a value appears for the second time.
pub(crate) fn repeats(fingerprints: impl Iterator<Item = String>) -> Vec<usize> {
    let mut seen = HashMap::<_, usize>::new();
    let counts = fingerprints.map(|print| *seen.entry(print).and_modify(|count| *count += 1).or_insert(1));
    counts.enumerate().filter(|(_, count)| *count == 2).map(|(index, _)| index).collect()
}

/// The items that a list had before an update.
pub(crate) struct OldItems<'a> {
    items: &'a [Value],
    keys: Option<&'a [ListKey]>,
    index: OnceCell<HashMap<String, &'a Value>>,
}

impl<'a> OldItems<'a> {
    pub(crate) fn new(field: Option<&'a Field>, old: Option<&'a Value>) -> Self {
        let keys = match field.map(|field| &field.list_type) {
            Some(ListType::Map(keys)) => Some(keys.as_slice()),
            _ => None,
        };
        Self { items: old.and_then(Value::as_array).map_or(&[], Vec::as_slice), keys, index: OnceCell::new() }
    }

    /// The old item with the same keys. Only a map list has any, as in Kubernetes.
    pub(crate) fn by_keys(&self, item: &Value) -> Option<&'a Value> {
        self.keys.and_then(|_| self.find(item))
    }

    /// The best guess at what `item` was: by its keys, or else an identical item, or else the one in its place.
    pub(crate) fn likeliest(&self, index: usize, item: &Value) -> Option<&'a Value> {
        let in_place = self.items.get(index);
        match self.keys {
            _ if unchanged(item, in_place) => in_place,
            Some(_) => self.find(item),
            None => self.find(item).or(in_place),
        }
    }

    fn find(&self, item: &Value) -> Option<&'a Value> {
        if self.items.is_empty() {
            return None;
        }
        let print =
            |item: &Value| self.keys.map_or_else(|| fingerprint(item), |keys| fingerprint(&identity(item, keys)));
        // Reversed, so that the first of two items with one key wins.
        let index = self.index.get_or_init(|| self.items.iter().rev().map(|old| (print(old), old)).collect());
        index.get(&print(item)).copied()
    }
}
