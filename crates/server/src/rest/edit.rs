//! What a write's body says, and the object that follows from it.

use apps_api::{Conformed, Kind, strict_error};
use apps_machinery::accept::Encoding;
use apps_machinery::decode::{self, DecodeError, Decoded};
use apps_machinery::field::FieldError;
use apps_machinery::options::{FieldValidation, WriteOptions, WriteVerb};
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Resource, patch};
use http::header::{CONTENT_TYPE, USER_AGENT};
use serde_json::Value;

use super::weight::check_size;
use super::write::clear_system_fields;
use super::{Call, body};
use crate::request::Verb;

const PATCH_TYPES: [(&str, Method); 3] = [
    ("application/json-patch+json", Method::JsonPatch),
    ("application/merge-patch+json", Method::MergePatch),
    ("application/apply-patch+yaml", Method::Apply),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Create,
    Replace,
    JsonPatch,
    MergePatch,
    Apply,
}

/// A decoded write.
pub struct Edit {
    pub method: Method,
    pub options: WriteOptions,
    pub manager: String,
    pub document: Value,
    duplicates: Vec<String>,
}

impl Edit {
    pub fn decode(call: &Call, bytes: &[u8]) -> Result<Self, ApiError> {
        let content_type = call.context.header(CONTENT_TYPE).unwrap_or_default();
        let method = match call.target.verb {
            Verb::Create => Method::Create,
            Verb::Update => Method::Replace,
            _ => {
                let media_type = content_type.split(';').next().unwrap_or_default().trim();
                let known = PATCH_TYPES.iter().find(|(name, _)| *name == media_type);
                known.ok_or_else(|| ApiError::unsupported_media_type(&PATCH_TYPES.map(|(name, _)| name)))?.1
            }
        };
        let decoded = match method {
            Method::Create | Method::Replace => body::decode(Encoding::of_request(content_type)?, bytes),
            Method::JsonPatch | Method::MergePatch => decode::json(bytes),
            // Clients send JSON here as a rule, and its own parser is several times faster.
            Method::Apply => decode::json(bytes).or_else(|_| decode::yaml(bytes)),
        };
        let options = WriteOptions::parse(call.context.query(), method.verb())?;
        let Decoded { value: document, duplicates } = decoded.map_err(|error| match (&error, method) {
            (DecodeError::Limit(_), _) => error.into(),
            (_, Method::Create | Method::Replace) => call.kind.undecodable(error),
            (_, Method::Apply) => ApiError::bad_request(format!("error decoding YAML: {error}")),
            (_, _) => ApiError::bad_request(format!("error decoding patch: {error}")),
        })?;
        let manager = options.manager(call.context.header(USER_AGENT).unwrap_or_default());
        Ok(Self { method, options, manager, document, duplicates })
    }

    /// The document that replaces `current`, for any method but apply.
    pub fn replacement(&self, current: Option<&Value>) -> Result<Value, ApiError> {
        let patch = match self.method {
            Method::JsonPatch => patch::json,
            Method::MergePatch => patch::merge,
            _ => return Ok(self.document.clone()),
        };
        let mut patched = current.cloned().unwrap_or_default();
        patch(&mut patched, &self.document)?;
        Ok(patched)
    }

    /// The pruned and defaulted object that the client asks for, with its managedFields.
    pub fn object(&self, call: &Call, old: Option<&Value>) -> Result<Value, ApiError> {
        let kind = &call.kind;
        // Each step can multiply what the one before has made.
        check_size(&self.document, old)?;
        let mut object = match self.method {
            Method::Apply => kind.fields.apply(old, &self.document, &self.manager, self.options.force)?,
            _ => self.replacement(old)?,
        };
        check_size(&object, old)?;
        let conform = if self.method == Method::Apply { Kind::conform_applied } else { Kind::conform };
        let Conformed { unknown, warnings } =
            conform(kind, &mut object, old).map_err(|why| self.undecodable(call, why))?;
        check_size(&object, old)?;
        self.check_type(call, &object)?;
        self.report(call, unknown)?;
        if self.options.field_validation != FieldValidation::Ignore {
            call.context.warn(warnings);
        }
        call.check_place(&mut object["metadata"])?;
        if self.method == Method::Create {
            clear_system_fields(&mut object["metadata"]);
        }
        if self.method != Method::Apply {
            kind.fields.update(old, &mut object, &self.manager);
        }
        Ok(object)
    }

    /// Deals with unknown and repeated fields as `fieldValidation` says.
    pub fn report(&self, call: &Call, unknown: Vec<String>) -> Result<(), ApiError> {
        let findings = [self.duplicates.clone(), unknown].concat();
        match self.options.field_validation {
            FieldValidation::Ignore => {}
            FieldValidation::Warn => call.context.warn(findings),
            FieldValidation::Strict => strict_error(findings).map_or(Ok(()), |why| Err(self.undecodable(call, why)))?,
        }
        Ok(())
    }

    pub fn undecodable(&self, call: &Call, why: impl std::fmt::Display) -> ApiError {
        match self.method {
            Method::Create | Method::Replace => call.kind.undecodable(why),
            Method::Apply => ApiError::bad_request(format!("error strict decoding YAML: {why}")),
            Method::JsonPatch | Method::MergePatch => ApiError::invalid(
                &Resource::default(),
                "",
                vec![FieldError::invalid_str("patch", &self.document.to_string(), why.to_string())],
            ),
        }
    }

    fn check_type(&self, call: &Call, object: &Value) -> Result<(), ApiError> {
        let resource = &call.kind.resource;
        let text = |key: &str| object[key].as_str().unwrap_or_default();
        let (version, kind, expected) = (text("apiVersion"), text("kind"), resource.api_version());
        if kind.is_empty() {
            Err(self.undecodable(call, "Object 'Kind' is missing"))
        } else if version != expected {
            let version = apps_machinery::text::cut(version);
            Err(ApiError::bad_request(format!(
                "the API version in the data ({version}) does not match the expected API version ({expected})"
            )))
        } else if kind != resource.kind {
            let wrong = FieldError::invalid_str("kind", kind, format!("must be {}", resource.kind));
            let named = Resource { kind: apps_machinery::text::cut(kind).into(), ..resource.clone() };
            Err(ApiError::invalid(&named, object["metadata"]["name"].as_str().unwrap_or_default(), vec![wrong]))
        } else {
            Ok(())
        }
    }
}

impl Method {
    pub fn verb(self) -> WriteVerb {
        match self {
            Self::Create => WriteVerb::Create,
            Self::Replace => WriteVerb::Update,
            Self::JsonPatch | Self::MergePatch => WriteVerb::Patch,
            Self::Apply => WriteVerb::Apply,
        }
    }
}

impl Call {
    /// Refuses metadata that names another object than the URL, which is what was authorized.
    pub(super) fn check_place(&self, metadata: &mut Value) -> Result<(), ApiError> {
        let (namespace, name) = (&self.target.namespace, &self.target.name);
        if metadata["namespace"].as_str().is_some_and(|given| given != namespace) {
            return Err(ApiError::bad_request(
                "the namespace of the provided object does not match the namespace sent on the request",
            ));
        }
        metadata["namespace"] = namespace.as_str().into();
        match metadata["name"].as_str().unwrap_or_default() {
            given if name.is_empty() || given == name => Ok(()),
            given => {
                let [given, name] = [given, name].map(|text| quote(text).trim_matches('"').to_owned());
                Err(ApiError::bad_request(format!(
                    "the name of the object ({given}) does not match the name on the URL ({name})"
                )))
            }
        }
    }
}
