//! A walk over what a tenant set, for checks that live outside this crate.

use serde_json::Value;

use crate::Schema;
use crate::field::{Field, SPEC};
use crate::lists::OldItems;
use crate::path::Path;

/// One value in `spec`.
#[derive(Clone, Copy, Debug)]
pub struct Visit<'a> {
    /// Where it is.
    pub path: &'a Path<'a>,
    /// Its key in the object that holds it. `None` for `spec` and for the items of a list.
    pub key: Option<&'a str>,
    /// The value.
    pub value: &'a Value,
    /// What it was before the update. An item is matched by its keys, or else its value, or else its index.
    pub old: Option<&'a Value>,
    /// The `default` that the schema writes here, which a tenant cannot be blamed for.
    pub default: Option<&'a Value>,
    /// `x-apps-syntax` at this very path.
    pub syntax: Option<&'a str>,
    /// `x-apps-templates` at this path, or at the nearest above it that says.
    pub templates: bool,
}

/// Where a walk goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Into the value.
    Descend,
    /// Past it.
    Skip,
}

impl Schema {
    /// Shows `visit` every value of `spec`, parents first, whether or not the schema knows it.
    pub fn walk(&self, spec: &Value, old_spec: Option<&Value>, mut visit: impl FnMut(&Visit) -> Next) {
        let top = Visit {
            path: &Path::Spec,
            key: None,
            value: spec,
            old: old_spec,
            default: None,
            syntax: None,
            templates: false,
        };
        self.visit(Some(&self.fields[SPEC]), top, &mut visit);
    }

    /// Every value of `x-apps-syntax` in the schema and its hints.
    pub fn syntaxes(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter_map(|field| field.syntax.as_deref())
    }

    fn visit(&self, field: Option<&Field>, at: Visit, visit: &mut dyn FnMut(&Visit) -> Next) {
        let here = Visit {
            default: field.and_then(|field| field.default.as_ref()).map(|default| &default.value),
            syntax: field.and_then(|field| field.syntax.as_deref()),
            templates: field.and_then(|field| field.templates).unwrap_or(at.templates),
            ..at
        };
        if visit(&here) == Next::Skip {
            return;
        }
        for (key, value) in here.value.as_object().into_iter().flatten() {
            let (path, old) = (&Path::Field(here.path, key), here.old.and_then(|old| old.get(key)));
            let child = field.and_then(|field| field.child(key)).map(|id| &self.fields[id]);
            self.visit(child, Visit { path, key: Some(key), value, old, ..here }, visit);
        }
        let old_items = OldItems::new(field, here.old);
        for (index, value) in here.value.as_array().into_iter().flatten().enumerate() {
            let (path, old) = (&Path::Item(here.path, index), old_items.likeliest(index, value));
            let child = field.and_then(|field| field.items).map(|id| &self.fields[id]);
            self.visit(child, Visit { path, key: None, value, old, ..here }, visit);
        }
    }
}
