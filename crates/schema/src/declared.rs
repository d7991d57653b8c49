//! Which of the keys in some values a schema knows, to tell what another version of it has dropped.

use serde_json::{Map, Value};

use crate::field::{Field, FieldId, SPEC};
use crate::limits::{self, Steps};
use crate::path::Path;
use crate::{Schema, defaults};

/// What a schema and its chart's values say of one place.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Schema,
    id: Option<FieldId>,
    chart: Option<&'a Map<String, Value>>,
}

impl<'a> Place<'a> {
    fn top(schema: &'a Schema) -> Self {
        Self { schema, id: Some(SPEC), chart: Some(&schema.chart) }
    }

    fn field(self) -> Option<&'a Field> {
        Some(&self.schema.fields[self.id?])
    }

    fn child(self, key: &str) -> Self {
        let id = self.field().and_then(|field| field.child(key));
        Self { id, chart: self.chart.and_then(|chart| chart.get(key)?.as_object()), ..self }
    }

    fn item(self) -> Self {
        Self { id: self.field().and_then(|field| field.items), chart: None, ..self }
    }

    /// Whether it names other keys and not this one. A place that names none is a map, which takes any.
    fn lacks(self, key: &str) -> bool {
        let names_any =
            self.field().is_some_and(|it| !it.properties.is_empty()) || self.chart.is_some_and(|it| !it.is_empty());
        names_any
            && self.field().and_then(|it| it.child(key)).is_none()
            && self.chart.is_none_or(|it| !it.contains_key(key))
    }

    fn is_default(self, value: &Value) -> bool {
        let default = |id| defaults::expand(&self.schema.fields, id, &mut Steps::new(limits::DEFAULT_BYTES));
        self.id.and_then(default).as_ref() == Some(value)
    }
}

impl Schema {
    /// The paths in `values` that `earlier` knew and this schema does not. Those that only hold the earlier default were
    /// nobody's choice, and are removed instead. With no earlier schema, all that this one does not know.
    pub fn dropped_since(&self, earlier: Option<&Self>, values: &mut Value) -> Vec<String> {
        let mut paths = Vec::new();
        find(Place::top(self), earlier.map(Place::top), values, &Path::Spec, &mut paths);
        paths
    }
}

fn find(now: Place, earlier: Option<Place>, value: &mut Value, path: &Path, paths: &mut Vec<String>) {
    match value {
        Value::Object(entries) => entries.retain(|key, entry| {
            let (path, before) = (Path::Field(path, key), earlier.map(|earlier| earlier.child(key)));
            if !now.lacks(key) {
                find(now.child(key), before, entry, &path, paths);
            } else if before.is_some_and(|before| before.is_default(entry)) {
                return false;
            } else if !earlier.is_some_and(|earlier| earlier.lacks(key)) {
                paths.push(path.to_string());
            }
            true
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                find(now.item(), earlier.map(Place::item), item, &Path::Item(path, index), paths);
            }
        }
        _ => {}
    }
}
