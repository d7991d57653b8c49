//! Metadata after a round trip through Go's `ObjectMeta`, which is what kube-apiserver does to a custom resource.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::text::{quote, type_name};

/// How many labels, annotations, finalizers, owners or managers an object may have, of each.
pub const MAX_ENTRIES: usize = 10_000;

/// A Go field's type, which decides what null becomes and whether an empty value is left out.
#[derive(Clone, Copy)]
enum Form {
    Text,
    /// Written even when empty.
    RequiredText,
    Integer,
    OptionalInteger,
    OptionalBool,
    Time,
    Raw,
    TextMap,
    List(&'static Form),
    Struct(&'static [(&'static str, Form)]),
}

const OWNER_REFERENCE: Form = Form::Struct(&[
    ("apiVersion", Form::RequiredText),
    ("blockOwnerDeletion", Form::OptionalBool),
    ("controller", Form::OptionalBool),
    ("kind", Form::RequiredText),
    ("name", Form::RequiredText),
    ("uid", Form::RequiredText),
]);

const MANAGED_FIELDS_ENTRY: Form = Form::Struct(&[
    ("apiVersion", Form::Text),
    ("fieldsType", Form::Text),
    ("fieldsV1", Form::Raw),
    ("manager", Form::Text),
    ("operation", Form::Text),
    ("subresource", Form::Text),
    ("time", Form::Time),
]);

const OBJECT_META: Form = Form::Struct(&[
    ("annotations", Form::TextMap),
    ("creationTimestamp", Form::Time),
    ("deletionGracePeriodSeconds", Form::OptionalInteger),
    ("deletionTimestamp", Form::Time),
    ("finalizers", Form::List(&Form::RequiredText)),
    ("generateName", Form::Text),
    ("generation", Form::Integer),
    ("labels", Form::TextMap),
    ("managedFields", Form::List(&MANAGED_FIELDS_ENTRY)),
    ("name", Form::Text),
    ("namespace", Form::Text),
    ("ownerReferences", Form::List(&OWNER_REFERENCE)),
    ("resourceVersion", Form::Text),
    ("selfLink", Form::Text),
    ("uid", Form::Text),
]);

/// Brings metadata into the form that deserializes as an `ObjectMeta`: nulls, empty values and unknown fields go.
///
/// Returns the paths of the unknown fields, such as `metadata.lables`, or the reason why a value has the wrong type.
pub fn coerce(metadata: &mut Value) -> Result<Vec<String>, String> {
    let mut unknown = Vec::new();
    OBJECT_META.coerce(metadata, &|| "metadata".to_owned(), &mut unknown)?;
    Ok(unknown)
}

impl Form {
    fn coerce(self, value: &mut Value, path: &dyn Fn() -> String, unknown: &mut Vec<String>) -> Result<(), String> {
        let entries = value.as_array().map(Vec::len).or(value.as_object().map(Map::len));
        if entries > Some(MAX_ENTRIES) {
            return Err(format!("{} has more than {MAX_ENTRIES} entries", path()));
        }
        match (self, &mut *value) {
            (Self::RequiredText, Value::Null) => *value = "".into(),
            (Self::Struct(_), Value::Null) => {
                *value = Map::new().into();
                return self.coerce(value, path, unknown);
            }
            (_, Value::Null)
            | (Self::Raw, _)
            | (Self::Text | Self::RequiredText, Value::String(_))
            | (Self::OptionalBool, Value::Bool(_)) => {}
            (Self::Integer | Self::OptionalInteger, Value::Number(number)) if number.is_i64() => {}
            (Self::Time, Value::String(text)) => {
                let invalid = format!("{} must be an RFC 3339 time, not {}", path(), quote(text));
                *value = json!(Time::deserialize(&*value).map_err(|_| invalid)?);
            }
            (Self::TextMap, Value::Object(map)) => {
                for (key, text) in map {
                    Self::RequiredText.coerce(text, &|| format!("{}[{}]", path(), quote(key)), unknown)?;
                }
            }
            (Self::List(form), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    form.coerce(item, &|| format!("{}[{index}]", path()), unknown)?;
                }
            }
            (Self::Struct(fields), Value::Object(map)) => {
                let mut given = std::mem::take(map);
                for (name, form) in fields {
                    let mut field = given.remove(*name).unwrap_or_default();
                    form.coerce(&mut field, &|| format!("{}.{name}", path()), unknown)?;
                    if !form.omits(&field) {
                        map.insert((*name).to_owned(), field);
                    }
                }
                unknown.extend(given.keys().map(|key| format!("{}.{key}", path())));
            }
            (_, other) => return Err(format!("{} must be of type {}, not {}", path(), self.name(), type_name(other))),
        }
        Ok(())
    }

    fn omits(self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null) => true,
            (Self::Text, Value::String(text)) => text.is_empty(),
            (Self::Integer, number) => *number == 0,
            (Self::TextMap, Value::Object(map)) => map.is_empty(),
            (Self::List(_), Value::Array(items)) => items.is_empty(),
            _ => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text | Self::RequiredText | Self::Time => "string",
            Self::Integer | Self::OptionalInteger => "integer",
            Self::OptionalBool => "bool",
            Self::List(_) => "array",
            Self::Raw | Self::TextMap | Self::Struct(_) => "object",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_unknown_fields_go() {
        let mut metadata = json!({
            "name": "a", "uid": "", "generation": 0, "deletionGracePeriodSeconds": 0, "annotations": {}, "finalizers": null,
            "labels": {"a": null}, "lables": 1, "ownerReferences": [{"name": "o", "x": 1}], "managedFields": [{}],
            "deletionTimestamp": "2024-01-01T01:00:00.5+01:00",
        });
        assert_eq!(coerce(&mut metadata).unwrap(), ["metadata.ownerReferences[0].x", "metadata.lables"]);
        let expected = json!({
            "name": "a", "deletionGracePeriodSeconds": 0, "labels": {"a": ""}, "managedFields": [{}],
            "ownerReferences": [{"apiVersion": "", "kind": "", "name": "o", "uid": ""}],
            "deletionTimestamp": "2024-01-01T00:00:00Z",
        });
        assert_eq!(metadata, expected);
    }

    #[test]
    fn lists_are_bounded() {
        assert!(coerce(&mut json!({"ownerReferences": vec![(); MAX_ENTRIES]})).is_ok());
        assert!(coerce(&mut json!({"ownerReferences": vec![(); MAX_ENTRIES + 1]})).is_err());
    }

    #[test]
    fn a_wrong_type_names_its_field() {
        let error = coerce(&mut json!({"labels": {"tier": 1}})).unwrap_err();
        assert_eq!(error, r#"metadata.labels["tier"] must be of type string, not number"#);
    }
}
