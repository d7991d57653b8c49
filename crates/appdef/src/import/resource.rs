//! `import resource`: the `spec` of any resource, from the cluster's OpenAPI v3.

use anyhow::{Context, Result};
use apps_api::definition::ApplicationSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResource, APIResourceList};
use serde_json::{Map, Value, json};

use super::{Shape, kubernetes};
use crate::cluster::{Cluster, Connection};
use crate::{finding, subschemas, terminal};

const COMPONENTS: &str = "#/components/schemas/";

/// Which resource.
#[derive(Debug, clap::Args)]
pub struct Source {
    /// As kubectl takes it: deployments.apps, cronjobs.v1.batch, services, deploy
    resource: String,
}

impl Source {
    /// The schema's part of the definition.
    pub fn import(&self, shape: &Shape, connection: &Connection) -> Result<ApplicationSpec> {
        let cluster = connection.open()?;
        let (found, document) = terminal::progress(format_args!("Reading the schema of {}", self.resource), |_| {
            let found = discover(&cluster, &self.resource.to_lowercase())?;
            let document: Option<Value> = cluster.get(&[&["openapi", "v3"], &found.path()[..]].concat(), &[])?;
            anyhow::Ok((found, document.context("the cluster does not publish its OpenAPI v3 document")?))
        })?;
        let components = &document["components"]["schemas"];
        let wanted = json!({"group": found.group, "version": found.version, "kind": found.kind});
        let describes = |schema: &&Value| {
            schema["x-kubernetes-group-version-kind"].as_array().is_some_and(|it| it.contains(&wanted))
        };
        let object = components.as_object().into_iter().flat_map(Map::values).find(describes);
        let spec = object.and_then(|object| object.pointer("/properties/spec"));
        let spec = spec.ok_or_else(|| finding!("the cluster publishes no spec for {}", found.kind))?;
        Ok(kubernetes::application(self_contained(spec, components), shape))
    }
}

#[derive(Default)]
struct Found {
    group: String,
    version: String,
    kind: String,
}

impl Found {
    fn path(&self) -> Vec<&str> {
        if self.group.is_empty() { vec!["api", &self.version] } else { vec!["apis", &self.group, &self.version] }
    }
}

/// Resolves `name`, `name.group` or `name.version.group`, in the order of discovery as kubectl does.
fn discover(cluster: &Cluster, resource: &str) -> Result<Found> {
    let (name, qualifier) = resource.split_once('.').unwrap_or((resource, ""));
    let groups: APIGroupList = cluster.get(&["apis"], &[])?.context("the cluster has no discovery")?;
    let others = groups.groups.iter().flat_map(|group| group.versions.iter().map(|it| (&*group.name, &*it.version)));
    let is_named = |it: &APIResource| {
        let mut names = [&it.name, &it.singular_name, &it.kind].into_iter().chain(it.short_names.iter().flatten());
        !it.name.contains('/') && names.any(|candidate| candidate.eq_ignore_ascii_case(name))
    };
    let mut failure = None;
    for (group, version) in std::iter::once(("", "v1")).chain(others) {
        if !["", group, format!("{version}.{group}").trim_end_matches('.')].contains(&qualifier) {
            continue;
        }
        let found = Found { group: group.into(), version: version.into(), ..Default::default() };
        // One aggregated API that is down must not hide the others.
        match cluster.get::<APIResourceList>(&found.path(), &[]) {
            Ok(list) => {
                if let Some(resource) = list.into_iter().flat_map(|list| list.resources).find(is_named) {
                    return Ok(Found { kind: resource.kind, ..found });
                }
            }
            Err(error) => failure = Some(error),
        }
    }
    let missing = format!("the cluster has no resource {resource}");
    Err(failure.map_or_else(|| anyhow::anyhow!("{missing}"), |error| error.context(missing.clone())))
}

/// `spec` with the components that it refers to as its own `definitions`.
fn self_contained(spec: &Value, components: &Value) -> Value {
    let named = spec.pointer("/allOf/0/$ref").or(spec.get("$ref")).and_then(Value::as_str);
    let mut top = named.and_then(|it| components.get(it.strip_prefix(COMPONENTS)?)).unwrap_or(spec).clone();
    let (mut definitions, mut pending) = (Map::new(), Vec::new());
    adapt(&mut top, &mut pending);
    while let Some(name) = pending.pop() {
        if !definitions.contains_key(&name) {
            let mut schema = components.get(&name).cloned().unwrap_or_else(|| json!({}));
            adapt(&mut schema, &mut pending);
            definitions.insert(name, schema);
        }
    }
    if let Some(top) = top.as_object_mut().filter(|_| !definitions.is_empty()) {
        top.insert("definitions".into(), definitions.into());
    }
    top
}

/// Makes references local, noting their targets, and takes out what Go's types leave in a published schema.
fn adapt(schema: &mut Value, referenced: &mut Vec<String>) {
    subschemas::edit(schema, |keywords| {
        if let Some(Value::String(reference)) = keywords.get_mut("$ref")
            && let Some(name) = reference.strip_prefix(COMPONENTS)
        {
            referenced.push(name.to_owned());
            *reference = format!("#/definitions/{name}");
        }
        if keywords.get("format").is_some_and(|format| format == "int-or-string") {
            keywords.retain(|keyword, _| keyword == "description");
            keywords.insert("x-kubernetes-int-or-string".into(), true.into());
        }
        // A Go zero value is published as a default. Applied, it would pass for a required field, and add empty
        // objects that the tenant never wrote. A CRD's defaults are inline, and are meant.
        let required = keywords.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        for (name, property) in keywords.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
            let is_zero = match property.get("default") {
                Some(Value::Object(default)) => default.is_empty() && property.pointer("/allOf/0/$ref").is_some(),
                Some(default) => (default == "" || default == 0) && required.iter().any(|it| it == name),
                None => false,
            };
            if is_zero {
                drop_default(property);
            }
        }
        // These stand for the zero value of an element.
        for keyword in ["items", "additionalProperties"] {
            keywords.get_mut(keyword).into_iter().for_each(drop_default);
        }
    });
}

fn drop_default(schema: &mut Value) {
    schema.as_object_mut().map(|keywords| keywords.remove("default"));
}
