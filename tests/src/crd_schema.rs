//! The CRD schema that is equivalent to an `openAPISchema`.

use serde_json::{Value, json};

fn spell_for_crd(schema: &mut Value, top: bool) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|key, _| key != "examples" && (!key.starts_with("x-") || key.starts_with("x-kubernetes-")));
    if keywords.get("additionalProperties") == Some(&json!(true)) {
        keywords.remove("additionalProperties");
        keywords.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for (keyword, value) in keywords.iter_mut() {
        match keyword.as_str() {
            "items" | "additionalProperties" => spell_for_crd(value, false),
            "properties" => value.as_object_mut().into_iter().flatten().for_each(|(_, it)| spell_for_crd(it, false)),
            _ => {}
        }
    }
    let listed = schema["properties"].as_object().is_some_and(|properties| !properties.is_empty());
    if schema["type"] == "object" && schema.get("additionalProperties").is_none() && (top || !listed) {
        schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    // A CRD checks a default before its children's defaults are filled in.
    if let Some(mut default) = schema.get("default").cloned() {
        fill_defaults(&mut default, schema);
        schema["default"] = default;
    }
}

fn fill_defaults(value: &mut Value, schema: &Value) {
    value.as_array_mut().into_iter().flatten().for_each(|item| fill_defaults(item, &schema["items"]));
    let Some(entries) = value.as_object_mut() else { return };
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = property.get("default") {
            entries.entry(name).or_insert_with(|| default.clone());
        }
    }
    for (key, entry) in entries {
        fill_defaults(entry, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]));
    }
}

/// The schema as a CRD must spell it.
pub fn crd_schema(schema: &Value) -> Value {
    let mut schema = schema.clone();
    spell_for_crd(&mut schema, true);
    schema
}
