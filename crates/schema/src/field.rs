//! What is known of each place in `spec` once references and combinators are folded together.
//!
//! Defaulting, pruning, merge keys and rules need one answer for each place, as a CRD's structural schema gives. A
//! recursive schema makes this a graph with cycles, so every walk over it follows a value or counts its depth.

use std::sync::Arc;

use apps_machinery::managed::ListType;
use serde_json::Value;

use crate::json::Types;
use crate::path::Path;
use crate::rules::Rule;

/// An index into a schema's fields.
pub(crate) type FieldId = usize;

/// The field of `spec` itself.
pub(crate) const SPEC: FieldId = 0;

#[derive(Debug)]
pub(crate) struct Field {
    /// The types that a valid value can have.
    pub(crate) types: Types,
    /// Whether the schema says in so many words that null is a value.
    pub(crate) nullable: bool,
    pub(crate) default: Option<Box<DefaultValue>>,
    /// Sorted by name.
    pub(crate) properties: Box<[Property]>,
    /// The field of every other key.
    pub(crate) rest: Option<FieldId>,
    pub(crate) items: Option<FieldId>,
    pub(crate) undeclared: Undeclared,
    pub(crate) exposure: Exposure,
    pub(crate) list_type: ListType,
    /// Whether items with the same value or keys are refused.
    pub(crate) distinct: bool,
    pub(crate) atomic_map: bool,
    pub(crate) embedded: bool,
    /// `x-apps-syntax`.
    pub(crate) syntax: Option<Box<str>>,
    /// `x-apps-templates`.
    pub(crate) templates: Option<bool>,
    pub(crate) rules: Box<[Rule]>,
    /// What there is to do here or further down, so that walks can skip the rest.
    pub(crate) work: Work,
}

#[derive(Debug)]
pub(crate) struct DefaultValue {
    pub(crate) value: Value,
    /// Its length as JSON.
    pub(crate) bytes: usize,
}

impl DefaultValue {
    pub(crate) fn new(value: Value) -> Box<Self> {
        Box::new(Self { bytes: value.to_string().len(), value })
    }
}

#[derive(Debug)]
pub(crate) struct Property {
    pub(crate) name: Arc<str>,
    pub(crate) field: FieldId,
    /// Whether `expose` keeps it from tenants.
    pub(crate) hidden: bool,
}

impl Property {
    pub(crate) fn find<'a>(sorted: &'a [Self], name: &str) -> Option<&'a Self> {
        sorted.binary_search_by(|property| (*property.name).cmp(name)).ok().map(|at| &sorted[at])
    }
}

/// What becomes of a key that the schema does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Undeclared {
    /// The schema says that it is welcome.
    Preserved,
    /// The schema is silent, and it stays.
    Kept,
    Pruned,
    /// It stays, for validation to refuse.
    Refused,
}

/// How `expose` restricts a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exposure {
    /// Not at all, or its parent already decides.
    Whole,
    /// It lies above an exposed path, and only the properties that are not hidden may be set.
    Properties,
    /// It lies above an exposed path that goes through each of its items or entries.
    Each,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Work {
    pub(crate) defaults: bool,
    pub(crate) extensions: bool,
    pub(crate) rules: bool,
}

impl Field {
    pub(crate) fn property(&self, name: &str) -> Option<&Property> {
        Property::find(&self.properties, name)
    }

    /// The field of the value under `key`.
    pub(crate) fn child(&self, key: &str) -> Option<FieldId> {
        self.property(key).map(|property| property.field).or(self.rest)
    }

    /// The field and path of the value under `key`, with a map's entry in brackets.
    pub(crate) fn enter<'a>(&self, path: &'a Path<'a>, key: &'a str) -> Option<(FieldId, Path<'a>)> {
        match self.property(key) {
            Some(property) => Some((property.field, Path::Field(path, key))),
            None => Some((self.rest?, Path::Entry(path, key))),
        }
    }

    /// Steps to build a copy of its list of properties.
    pub(crate) fn breadth(&self) -> usize {
        1 + self.properties.iter().map(|property| 1 + property.name.len() / 64).sum::<usize>()
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = FieldId> {
        self.properties.iter().map(|property| property.field).chain(self.rest).chain(self.items)
    }

    /// Whether a null here is as good as no value. Above an exposed path it stays, to be refused.
    pub(crate) fn drops_null(&self) -> bool {
        !self.nullable && self.exposure == Exposure::Whole
    }
}
