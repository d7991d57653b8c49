//! Kubernetes' own types that our paths and kinds refer to. They go through the same pipeline as any schema.

use std::sync::LazyLock;

use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ListMeta, ObjectMeta, Status};
use k8s_openapi::schemars::{self, JsonSchema};
use serde_json::{Value, json};

use crate::{Hint, Published, Schema, Source};

// A kind's name has no dot, so these cannot collide with one.
pub(super) const OBJECT_META: &str = "meta.ObjectMeta";
pub(super) const LIST_META: &str = "meta.ListMeta";
pub(super) const DELETE_OPTIONS: &str = "meta.DeleteOptions";
pub(super) const STATUS: &str = "meta.Status";
pub(super) const SCALE: &str = "autoscaling.Scale";
pub(super) const CREDENTIALS: &str = "outputs.ApplicationCredentials";
pub(super) const RESOURCES: &str = "health.ApplicationResources";

static SCHEMAS: LazyLock<[(&str, Published); 7]> = LazyLock::new(|| {
    // k8s-openapi leaves out the list types, which clients need to predict an apply.
    let merge_keys = [
        (".finalizers", json!({"x-kubernetes-list-type": "set"})),
        (".ownerReferences", json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"]})),
    ];
    [
        (OBJECT_META, publish::<ObjectMeta>(&merge_keys)),
        (LIST_META, publish::<ListMeta>(&[])),
        (DELETE_OPTIONS, publish::<DeleteOptions>(&[])),
        (STATUS, publish::<Status>(&[])),
        (SCALE, publish::<Scale>(&[])),
        (CREDENTIALS, publish::<apps_machinery::Credentials>(&[])),
        (RESOURCES, publish::<apps_health::Resources>(&[])),
    ]
});

pub(super) fn schemas() -> impl Iterator<Item = (&'static str, &'static Published)> {
    SCHEMAS.iter().map(|(name, schema)| (*name, schema))
}

fn publish<T: JsonSchema>(hints: &[(&str, Value)]) -> Published {
    let mut schema = schemars::schema_for!(T);
    // The top of a schema is open unless it says otherwise.
    schema.insert("additionalProperties".into(), false.into());
    let text = schema.to_value().to_string();
    let hints: Vec<_> =
        hints.iter().map(|(path, schema)| Hint { path: (*path).into(), schema: schema.clone() }).collect();
    let source = Source { open_api_schema: Some(&text), hints: &hints, ..Source::default() };
    Schema::compile(&source).expect("Kubernetes' own schemas compile").published
}
