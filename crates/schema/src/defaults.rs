//! Defaulting, as kube-apiserver does it for a CRD.

use serde_json::Value;

use crate::field::{Field, FieldId};
use crate::limits::{self, Steps};

/// Fills in `value`. Returns false if it stopped at a limit, by which time the value is too large to be stored.
pub(crate) fn apply(fields: &[Field], id: FieldId, value: &mut Value, bytes: &mut Steps) -> bool {
    Defaulter { fields, bytes }.fill(id, value, None)
}

/// The value that a missing field gets, its own children's defaults included.
pub(crate) fn expand(fields: &[Field], id: FieldId, bytes: &mut Steps) -> Option<Value> {
    let mut value = Value::Null;
    Defaulter { fields, bytes }.insert(id, &mut value, None).then_some(value)
}

struct Defaulter<'a> {
    fields: &'a [Field],
    bytes: &'a mut Steps,
}

impl Defaulter<'_> {
    /// `built` counts the levels since the walk left what the tenant sent: in a recursive schema defaults can go on
    /// without end.
    fn fill(&mut self, id: FieldId, value: &mut Value, built: Option<usize>) -> bool {
        let (fields, built) = (self.fields, built.map(|levels| levels + 1));
        let field = &fields[id];
        if value.is_null() && field.default.is_some() && field.drops_null() {
            return self.insert(id, value, built);
        }
        match value {
            _ if !field.work.defaults => true,
            _ if built > Some(limits::LITERAL_DEPTH) => false,
            Value::Array(items) => field.items.is_none_or(|id| items.iter_mut().all(|item| self.fill(id, item, built))),
            Value::Object(entries) => {
                let mut present = entries.iter_mut();
                let mut defaulted = field.properties.iter().filter(|property| fields[property.field].default.is_some());
                present.all(|(key, entry)| field.child(key).is_none_or(|id| self.fill(id, entry, built)))
                    && defaulted.all(|property| {
                        entries.contains_key(&*property.name) || {
                            let slot = entries.entry(&*property.name).or_insert(Value::Null);
                            self.insert(property.field, slot, built) && self.bytes.spend(property.name.len() + 3)
                        }
                    })
            }
            _ => true,
        }
    }

    fn insert(&mut self, id: FieldId, slot: &mut Value, built: Option<usize>) -> bool {
        let Some(default) = &self.fields[id].default else { return false };
        *slot = default.value.clone();
        self.bytes.spend(default.bytes) && self.fill(id, slot, built.or(Some(0)))
    }
}
