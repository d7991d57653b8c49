//! Computed values, references and outputs, as far as they need no cluster.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod outputs;
mod references;
mod rollout;
mod templates;

use apps_api::{Application, ApplicationDefinition, Kind, Release, Settings};
use apps_machinery::ApiError;
use serde_json::{Value, json};

/// The kind Shop, with a merge patch over its definition's `spec`.
fn kind(patch: &Value) -> Kind {
    let text = json!({"type": "string"});
    let schema = json!({"type": "object", "properties": {
        "size": {"type": "string", "enum": ["small", "large"], "default": "small"},
        "replicas": {"type": "integer"},
        "ratio": {"type": "number"},
        "timeout": {"type": "string", "format": "duration"},
        "a": text, "b": text, "secret": text, "database": text,
        "banner": {"type": "string", "x-apps-templates": true},
        "image": {"type": "object", "nullable": true, "properties": {"registry": text, "tag": text}},
        "backup": {"type": "object", "default": {"keep": 3}, "properties": {"keep": {"type": "integer"}}},
    }});
    let mut spec = json!({
        "application": {"kind": "Shop", "plural": "shops", "openAPISchema": schema.to_string()},
        "release": {"prefix": "shop-", "chartRef": {"kind": "OCIRepository", "name": "shop"}},
    });
    json_patch::merge(&mut spec, patch);
    Kind::compile(&ApplicationDefinition::new("shop", serde_json::from_value(spec).unwrap()), &Settings::default())
        .unwrap()
}

/// A kind whose chart gets these values alone.
fn mapping(values: &Value) -> Kind {
    kind(&json!({"release": {"mergeSpec": false, "values": values}}))
}

fn judged(kind: &Kind, mut object: Value, old: Option<&Value>) -> Result<Application, ApiError> {
    kind.conform(&mut object, old).unwrap();
    kind.validate(&object, old)?;
    Ok(serde_json::from_value(object).unwrap())
}

/// The release of the new object `a`, as the host would store it.
fn create(kind: &Kind, spec: &Value) -> Result<Release, String> {
    let metadata = json!({"name": "a", "namespace": "team", "labels": {"tier": "gold"}});
    let object = json!({"apiVersion": kind.resource.api_version(), "kind": "Shop", "metadata": metadata, "spec": spec});
    let created = judged(kind, object, None).and_then(|object| kind.create(&object));
    let mut release = created.map_err(|error| error.message().to_owned())?;
    (release.metadata.generation, release.metadata.resource_version) = (Some(1), Some("1".into()));
    Ok(release)
}

fn patched(kind: &Kind, release: &Release, patch: &Value) -> Result<(Application, Application), ApiError> {
    let old = kind.read(release);
    let mut object = json!(old);
    json_patch::merge(&mut object, patch);
    Ok((judged(kind, object, Some(&json!(old)))?, old))
}

/// The release after a merge patch to its object.
fn update(kind: &Kind, stored: &Release, patch: &Value) -> Result<Release, ApiError> {
    let ((new, old), mut release) = (patched(kind, stored, patch)?, stored.clone());
    kind.update(&mut release, &old, &new)?;
    let changed = json!(release.spec) != json!(stored.spec);
    release.metadata.generation = stored.metadata.generation.map(|it| it + i64::from(changed));
    Ok(release)
}

fn values(release: &Release) -> Value {
    release.spec.get("values").unwrap_or_default()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
