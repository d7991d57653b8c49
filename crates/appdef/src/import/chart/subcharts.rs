//! One schema that checks what Helm checks by running each enabled subchart's schema on its part of the values.

use anyhow::Result;
use serde_json::{Value, json};

use super::documents::Schemas;
use super::tree::{Chart, Dependency, SCHEMA};
use super::values::GLOBAL;

/// Where the copy of a subchart's schema for `global` goes in that subchart's document.
const PARENT_GLOBAL: &str = "x-parent-global";

/// A schema for the top of the values, for each subchart that has one of its own. They refer to it by URL.
pub fn constraints(chart: &Chart, schemas: &mut Schemas) -> Result<Vec<Value>> {
    let mut constraints = Vec::new();
    collect(chart, &[], &[], schemas, &mut constraints)?;
    Ok(constraints)
}

fn collect(chart: &Chart, path: &[&str], enabled: &[Value], schemas: &mut Schemas, out: &mut Vec<Value>) -> Result<()> {
    for subchart in &chart.subcharts {
        let enabled: Vec<_> = enabled.iter().cloned().chain(when_enabled(&subchart.dependency, path)).collect();
        let path = [path, &[&subchart.key]].concat();
        let url = subchart.chart.url.join(SCHEMA)?;
        if let Some(schema) = schemas.get_mut(&url) {
            let mut constraint = at(&path, json!({"type": "object", "allOf": [{"$ref": url.as_str()}]}), false);
            if let Some(global) = hoist_global(schema, subchart.chart.values.get(GLOBAL)) {
                if global.get("required").is_some() {
                    constraint["required"] = json!([GLOBAL]);
                }
                constraint["properties"][GLOBAL] = json!({"$ref": format!("{url}#/{PARENT_GLOBAL}")});
            }
            out.push(if enabled.is_empty() {
                constraint
            } else {
                json!({"if": {"allOf": enabled}, "then": constraint})
            });
        }
        collect(&subchart.chart, &path, &enabled, schemas, out)?;
    }
    Ok(())
}

/// `schema` at a path of keys. With `present`, the path must exist too.
fn at(path: &[&str], schema: Value, present: bool) -> Value {
    path.iter().rev().fold(schema, |inner, key| match present {
        true => json!({"type": "object", "required": [key], "properties": {*key: inner}}),
        false => json!({"properties": {*key: inner}}),
    })
}

/// A schema that the top of the values meets when Helm enables the dependency. None when it always does.
///
/// The first condition that is a boolean decides. Failing that it is off when a tag is false and none is true.
fn when_enabled(dependency: &Dependency, parent: &[&str]) -> Option<Value> {
    let is = |path: &[&str], value: bool| at(path, json!({"enum": [value]}), true);
    let by_tags = dependency.tags.as_ref().filter(|tags| !tags.is_empty()).map(|tags| {
        let any = |value| json!({"anyOf": tags.iter().map(|tag| is(&["tags", tag], value)).collect::<Vec<_>>()});
        json!({"anyOf": [any(true), {"not": any(false)}]})
    });
    let conditions = dependency.condition.as_deref().unwrap_or_default().trim().rsplit(',');
    conditions.filter(|condition| !condition.is_empty()).fold(by_tags, |otherwise, condition| {
        let path: Vec<_> = parent.iter().copied().chain(condition.split('.')).collect();
        let not_off = json!({"not": is(&path, false)});
        Some(match otherwise {
            Some(otherwise) => json!({"anyOf": [is(&path, true), {"allOf": [not_off, otherwise]}]}),
            None => not_off,
        })
    })
}

/// Helm copies the top's `global` into each subchart before it validates, and the server copies nothing. So what the
/// subchart asks of `global` is asked of the top's, except that its own defaults meet `required`.
fn hoist_global<'a>(schema: &'a mut Value, defaults: Option<&Value>) -> Option<&'a Value> {
    if schema.get(PARENT_GLOBAL).is_none() {
        let own = schema.pointer_mut("/properties/global").filter(|global| global.get("$ref").is_none())?;
        let mut hoisted = own.clone();
        relax(own, &|_| true, &[]);
        let has_default = |path: &[&str]| {
            defaults.and_then(|top| path.iter().try_fold(top, Value::get)).is_some_and(|it| !it.is_null())
        };
        relax(&mut hoisted, &has_default, &[]);
        schema[PARENT_GLOBAL] = hoisted;
    }
    schema.get(PARENT_GLOBAL)
}

/// Takes the names at the paths that are `met` out of `required`.
fn relax(schema: &mut Value, met: &dyn Fn(&[&str]) -> bool, path: &[&str]) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !met(&[path, &[name.as_str().unwrap_or_default()]].concat()));
        if required.is_empty() {
            schema.remove("required");
        }
    }
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        relax(property, met, &[path, &[name]].concat());
    }
}
