//! What the expressions of a definition can see.

use std::borrow::Cow;
use std::sync::LazyLock;

use apps_cel::{Bindings, Declarations, Type};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

static METADATA: LazyLock<Type> = LazyLock::new(|| {
    let fields = [("name", Type::String), ("namespace", Type::String), ("labels", Type::map(Type::String))];
    Type::object(fields.map(|(name, of)| (name.to_owned(), of)))
});
static RELEASE: LazyLock<Type> = LazyLock::new(|| Type::object([("name".to_owned(), Type::String)]));

/// The variables for a kind whose `spec` has this type.
pub(super) fn declarations(spec: &Type) -> Declarations {
    let declarations = Declarations::new().extensions().variable("spec", spec.clone());
    declarations.variable("metadata", METADATA.clone()).variable("release", RELEASE.clone())
}

/// The variables' values for one object.
#[derive(Clone)]
pub(crate) struct Variables<'a> {
    pub spec: Cow<'a, Value>,
    metadata: Value,
    release: Value,
}

impl<'a> Variables<'a> {
    pub fn new(spec: Cow<'a, Value>, metadata: &ObjectMeta, release_name: &str) -> Self {
        let labels = metadata.labels.as_ref().map_or_else(|| json!({}), |labels| json!(labels));
        let mut metadata = json!({"name": metadata.name, "namespace": metadata.namespace});
        metadata["labels"] = labels;
        Self { spec, metadata, release: json!({"name": release_name}) }
    }

    pub(super) fn with_spec(&self, spec: Value) -> Variables<'static> {
        Variables { spec: Cow::Owned(spec), metadata: self.metadata.clone(), release: self.release.clone() }
    }

    pub(super) fn bind<'b>(&'b self, spec: &'b Type) -> Bindings<'b> {
        let bindings = Bindings::new().json("spec", &self.spec, Some(spec));
        bindings.json("metadata", &self.metadata, Some(&METADATA)).json("release", &self.release, Some(&RELEASE))
    }
}
