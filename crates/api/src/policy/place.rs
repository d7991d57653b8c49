//! A value at a path, read as Go reads a Pod: null is the zero value, an unknown field is ignored, and a wrong type is
//! an error.

use std::cell::RefCell;

use apps_machinery::field::{FieldError, FieldErrorKind};
use apps_schema::Path;
use serde_json::Value;

/// Bounds the work on a value that is nothing but faults.
pub(super) const MAX_ERRORS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub value: &'a Value,
    path: Path<'a>,
    errors: &'a RefCell<Vec<FieldError>>,
}

/// Kubernetes' complaints about a name or value, which are none when it is valid.
pub(super) type Rule = fn(&str) -> Vec<String>;

impl<'a> Place<'a> {
    /// What `check` reports about `value`.
    pub fn errors(path: &Path, value: &Value, check: fn(Place)) -> Vec<FieldError> {
        let errors = RefCell::default();
        check(Place { value, path: *path, errors: &errors });
        errors.into_inner()
    }

    pub fn report(&self, error: impl FnOnce(&Path) -> FieldError) {
        if self.errors.borrow().len() >= MAX_ERRORS {
            return;
        }
        let (error, mut errors) = (error(&self.path), self.errors.borrow_mut());
        // Of a value of the wrong type there is nothing more to say.
        let settles = |known: &FieldError| known.kind == FieldErrorKind::TypeInvalid && known.field == error.field;
        if !errors.iter().rev().take(8).any(settles) {
            errors.push(error);
        }
    }

    pub fn invalid(&self, detail: &str) {
        self.report(|path| FieldError::invalid(path, self.value, detail));
    }

    pub fn required(&self, detail: &str) {
        self.report(|path| FieldError::required(path, detail));
    }

    pub fn forbidden(&self, detail: &str) {
        self.report(|path| FieldError::forbidden(path, detail));
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    fn typed<T>(&self, name: &str, read: Option<T>) -> Option<T> {
        if read.is_none() && self.is_set() {
            self.report(|path| FieldError::type_invalid(path, self.value, format!("must be of type {name}")));
        }
        read
    }

    /// Whether the fields are worth looking at.
    pub fn is_object_or_null(&self) -> bool {
        self.typed("object", self.value.as_object()).is_some() || !self.is_set()
    }

    pub fn field<'b>(&'b self, name: &'b str) -> Place<'b> {
        Place { value: &self.value[name], path: Path::Field(&self.path, name), errors: self.errors }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Place<'_>)> {
        let entries = self.typed("object", self.value.as_object()).into_iter().flatten();
        entries.map(|(key, value)| {
            (key.as_str(), Place { value, path: Path::Entry(&self.path, key), errors: self.errors })
        })
    }

    pub fn items(&self) -> impl Iterator<Item = Place<'_>> {
        let items = self.typed("array", self.value.as_array()).into_iter().flatten().enumerate();
        items.map(|(index, value)| Place { value, path: Path::Item(&self.path, index), errors: self.errors })
    }

    /// The items of a list of objects.
    pub fn objects(&self) -> impl Iterator<Item = Place<'_>> {
        self.items().filter(Place::is_object_or_null)
    }

    pub fn text(&self) -> &'a str {
        self.typed("string", self.value.as_str()).unwrap_or_default()
    }

    pub fn int32(&self) -> Option<i32> {
        self.typed("int32", self.value.as_i64().and_then(|number| number.try_into().ok()))
    }

    pub fn int64(&self) -> Option<i64> {
        self.typed("int64", self.value.as_i64())
    }

    /// Reports here what `rule` says of `text`, which may be a key.
    pub fn check_text(&self, text: &str, rule: Rule) {
        for complaint in rule(text) {
            self.report(|path| FieldError::invalid_str(path, text, complaint));
        }
    }

    pub fn check(&self, rule: Rule) {
        self.check_text(self.text(), rule);
    }

    pub fn one_of(&self, supported: &[&str]) {
        if !supported.contains(&self.text()) {
            self.report(|path| FieldError::not_supported(path, &self.text().into(), supported));
        }
    }
}
