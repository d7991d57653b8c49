//! The compiled schema, and the order in which an object is checked against it.

use std::borrow::Cow;

use apps_machinery::field::FieldError;
use serde_json::Value;

use crate::chart::{Merged, Object};
use crate::diagnostic::{SchemaError, SchemaWarning};
use crate::extensions::Extensions;
use crate::field::{Field, SPEC};
use crate::keywords::Scope;
use crate::limits::{self, Steps};
use crate::node::{Node, NodeId};
use crate::path::Path;
use crate::publish::Published;
use crate::rules::Rule;
use crate::source::{Dialect, Source};
use crate::{compile, defaults, keywords};

/// Everything that a kind's `spec` must satisfy, ready to be applied.
#[derive(Debug)]
pub struct Schema {
    pub(crate) dialect: Dialect,
    pub(crate) nodes: Box<[Node]>,
    pub(crate) root: NodeId,
    pub(crate) fields: Box<[Field]>,
    /// The definition's `validations`.
    pub(crate) rules: Box<[Rule]>,
    /// `chartValues`. Empty under a CRD's rules.
    pub(crate) chart: Object,
    /// Whether `chartValues` alone satisfies the keywords, so that only what a tenant sets needs checking.
    pub(crate) chart_is_valid: bool,
    pub(crate) published: Published,
    pub(crate) warnings: Vec<SchemaWarning>,
}

impl Schema {
    /// Compiles a definition's schema. No `$ref` is fetched.
    pub fn compile(source: &Source) -> Result<Self, SchemaError> {
        compile::compile(source, false).map(|(schema, _)| schema)
    }

    /// The schema of a kind that has none: `spec` is any object.
    pub fn open() -> Self {
        Self::compile(&Source::default()).expect("the empty schema compiles")
    }

    /// What was simplified or ignored.
    pub fn warnings(&self) -> &[SchemaWarning] {
        &self.warnings
    }

    /// The simplified copy for OpenAPI documents. It accepts whatever this schema does.
    pub fn published(&self) -> &Published {
        &self.published
    }

    /// Writes the schema's defaults into `spec`. Under Helm's rules there are none to write.
    pub fn apply_defaults(&self, spec: &mut Value) {
        defaults::apply(&self.fields, SPEC, spec, &mut Steps::new(limits::DEFAULT_BYTES));
    }

    /// Checks a whole object, after pruning and defaulting. With `old`, only what changed is judged.
    ///
    /// An object without `spec` is judged as one that sent an empty one: the chart is installed either way.
    pub fn validate(&self, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        self.validate_with(Scope::All, object, old)
    }

    pub(crate) fn validate_with(&self, scope: Scope, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        let empty = Value::Object(Object::new());
        let (spec, old_spec) = (self.spec_of(object), old.map(|old| self.spec_of(old)));
        let (spec, old_spec) = (&*spec, old_spec.as_deref());

        let baseline = old_spec.or(self.chart_is_valid.then_some(&empty));
        let mut errors = keywords::check(self, scope, self.merged(spec), baseline.map(|spec| self.merged(spec)));
        Extensions { fields: &self.fields, errors: &mut errors }.check(SPEC, spec, old_spec, &Path::Spec);
        errors.truncate(limits::CAUSES);
        self.check_rules((object, spec), old.zip(old_spec), &mut errors);
        errors
    }

    fn spec_of<'a>(&self, object: &'a Value) -> Cow<'a, Value> {
        let Value::Null = &object["spec"] else { return Cow::Borrowed(&object["spec"]) };
        let mut spec = Value::Object(Object::new());
        self.apply_defaults(&mut spec);
        Cow::Owned(spec)
    }

    pub(crate) fn merged<'a>(&'a self, spec: &'a Value) -> Merged<'a> {
        Merged::new(spec, Some(&self.chart))
    }
}
