//! What must never be published, written down independently of the crate's own types.

use apps_schema::Schema;
use serde_json::{Value, json};

use crate::{helm, kubernetes};

/// Panics on anything in a kind's published schema that is known to break a consumer, or not known to be harmless.
pub fn assert_harmless(schema: &Schema) {
    for (published, v2) in [(schema.published().to_v3(), false), (schema.published().to_v2(), true)] {
        assert_harmless_node(&published, v2);
        assert_readable_as_yaml(&published);
    }
}

pub fn assert_harmless_node(node: &Value, v2: bool) {
    let keywords = node.as_object().unwrap_or_else(|| panic!("{node} is not a schema object"));
    let strings =
        |value: &Value| value.as_array().is_some_and(|names| !names.is_empty() && names.iter().all(Value::is_string));
    for (keyword, value) in keywords {
        let harmless = match keyword.as_str() {
            "type" => ["array", "boolean", "integer", "number", "object", "string"].iter().any(|name| value == name),
            "description" | "format" | "pattern" | "x-kubernetes-list-type" | "x-kubernetes-map-type" => {
                value.is_string()
            }
            "minimum" | "maximum" | "multipleOf" => value.is_number(),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_i64(),
            "exclusiveMinimum" | "exclusiveMaximum" => value.is_boolean(),
            "x-kubernetes-preserve-unknown-fields"
            | "x-kubernetes-int-or-string"
            | "x-kubernetes-embedded-resource" => value == true,
            "nullable" => !v2 && value == true,
            "required" | "x-kubernetes-list-map-keys" => strings(value),
            "enum" | "x-kubernetes-validations" => value.is_array(),
            "default" => true,
            "items" | "additionalProperties" => {
                assert_harmless_node(value, v2);
                true
            }
            "properties" => {
                value.as_object().inspect(|all| all.values().for_each(|it| assert_harmless_node(it, v2))).is_some()
            }
            _ => false,
        };
        assert!(harmless, "{keyword}: {value}");
    }
    assert!(node["type"] != "array" || node["items"].is_object(), "an array without items: {node}");
}

fn assert_readable_as_yaml(value: &Value) {
    let printable = |text: &str| {
        !text.contains(|it| {
            matches!(it, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        })
    };
    match value {
        Value::String(text) => assert!(printable(text), "{text:?}"),
        Value::Array(items) => items.iter().for_each(assert_readable_as_yaml),
        Value::Object(entries) => entries.iter().for_each(|(key, entry)| {
            assert!(printable(key) && key.replace(['<', '>', '&'], r"\u003c").len() <= 1000, "{key:?}");
            assert_readable_as_yaml(entry);
        }),
        _ => {}
    }
}

#[test]
fn boolean_additional_properties_are_lowered_wherever_they_stand() {
    for allowed in [true, false] {
        let inner = json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": allowed});
        let below = |schema: Value| json!({"properties": {"p": schema}});
        // The schema, and where the lowered object is published. `not` leaves no trace.
        let placements = [
            (inner.clone(), Some("")),
            (below(inner.clone()), Some("/properties/p")),
            (below(json!({"type": "array", "items": inner})), Some("/properties/p/items")),
            (
                below(json!({"type": "object", "additionalProperties": inner})),
                Some("/properties/p/additionalProperties"),
            ),
            (below(json!({"allOf": [inner]})), Some("/properties/p")),
            (below(json!({"anyOf": [inner]})), Some("/properties/p")),
            (below(json!({"oneOf": [inner]})), Some("/properties/p")),
            (below(json!({"not": inner})), None),
        ];
        for (source, pointer) in placements {
            for schema in [kubernetes(&source).unwrap(), helm(&source, &json!({})).unwrap()] {
                assert_harmless(&schema);
                let published = schema.published().to_v3();
                let mut expected = json!({"type": "object", "properties": {"a": {"type": "string"}}});
                if allowed {
                    expected["x-kubernetes-preserve-unknown-fields"] = true.into();
                }
                match pointer {
                    Some(pointer) => assert_eq!(published.pointer(pointer), Some(&expected), "{source}"),
                    None => {
                        assert_eq!(published["properties"]["p"], json!({"x-kubernetes-preserve-unknown-fields": true}))
                    }
                }
            }
        }
    }
}

#[test]
fn text_that_yaml_cannot_hold_is_left_out_of_every_position() {
    for bad in [
        "a\u{7f}".into(),
        "a\u{92}".into(),
        "a\u{2028}".into(),
        "a\u{feff}".into(),
        "a\u{ffff}".into(),
        "k".repeat(1100),
        "<".repeat(200),
    ] {
        let source = json!({"required": [bad], "properties": {
            &bad: {"type": "string"},
            "text": {"type": "string", "description": bad, "default": bad, "enum": [bad], "pattern": bad,
                     "x-kubernetes-validations": [{"rule": format!("self != '{bad}'"), "message": bad}]},
            "keys": {"type": "object", "default": {&bad: 1}, "enum": [{&bad: 1}]},
            "list": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [bad],
                     "items": {"type": "object", "required": [bad], "properties": {&bad: {"type": "string"}}}},
        }, "additionalProperties": false});
        let schema = kubernetes(&source).unwrap();
        assert_harmless(&schema);
        assert_eq!(schema.published().to_v3()["properties"]["text"]["type"], "string");
        assert!(schema.warnings().iter().any(|warning| warning.message.contains("is not published")));
    }
}
