//! What a write's body says, and the object that follows from it.

use apps_machinery::accept::Encoding;
use apps_machinery::decode::{self, DecodeError, Decoded};
use apps_machinery::field::FieldError;
use apps_machinery::options::{FieldValidation, WriteOptions, WriteVerb};
use apps_machinery::status::MAX_CAUSES;
use apps_machinery::{ApiError, Resource, Verb, patch};
use serde_json::Value;

use super::size::check_size;
use super::{Write, clear_system_fields};
use crate::kind::Kind;
use crate::verdict::Conformed;

const PATCH_TYPES: [(&str, Method); 3] = [
    ("application/json-patch+json", Method::JsonPatch),
    ("application/merge-patch+json", Method::MergePatch),
    ("application/apply-patch+yaml", Method::Apply),
];

/// How a body changes an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// POST.
    Create,
    /// PUT.
    Replace,
    /// RFC 6902.
    JsonPatch,
    /// RFC 7386.
    MergePatch,
    /// Server-side apply.
    Apply,
}

impl Method {
    fn of(verb: Verb, content_type: &str) -> Result<Self, ApiError> {
        let media_type = content_type.split(';').next().unwrap_or_default().trim();
        match (verb, PATCH_TYPES.iter().find(|(name, _)| *name == media_type)) {
            (Verb::Create, _) => Ok(Self::Create),
            (Verb::Update, _) => Ok(Self::Replace),
            (_, Some((_, method))) => Ok(*method),
            (_, None) => Err(ApiError::unsupported_media_type(&PATCH_TYPES.map(|(name, _)| name))),
        }
    }

    fn verb(self) -> WriteVerb {
        match self {
            Self::Create => WriteVerb::Create,
            Self::Replace => WriteVerb::Update,
            Self::JsonPatch | Self::MergePatch => WriteVerb::Patch,
            Self::Apply => WriteVerb::Apply,
        }
    }
}

/// A decoded write.
pub struct Edit {
    /// How the body changes the object.
    pub method: Method,
    /// The query's options.
    pub options: WriteOptions,
    /// The field manager.
    pub manager: String,
    /// The body.
    pub body: Decoded,
}

impl Edit {
    /// Decodes a request's body and options.
    pub fn decode(
        kind: &Kind,
        verb: Verb,
        content_type: &str,
        user_agent: &str,
        query: &str,
        bytes: &[u8],
    ) -> Result<Self, ApiError> {
        let method = Method::of(verb, content_type)?;
        let decoded = match method {
            Method::Create | Method::Replace => Encoding::of_request(content_type)?.decode(bytes),
            Method::JsonPatch | Method::MergePatch => decode::json(bytes),
            // Clients send JSON here as a rule, and its own parser is several times faster.
            Method::Apply => decode::json(bytes).or_else(|_| decode::yaml(bytes)),
        };
        let options = WriteOptions::parse(query, method.verb())?;
        let body = decoded.map_err(|error| match (&error, method) {
            (DecodeError::Limit(_), _) => error.into(),
            (_, Method::Create | Method::Replace) => kind.undecodable(error),
            (_, Method::Apply) => ApiError::bad_request(format!("error decoding YAML: {error}")),
            (_, _) => ApiError::bad_request(format!("error decoding patch: {error}")),
        })?;
        Ok(Self { method, manager: options.manager(user_agent), options, body })
    }

    /// The text at `pointer` in the object that the client asks for, if the body sets it. It is known before the schema is.
    pub fn sets(&self, pointer: &str, current: Option<&Value>) -> Option<String> {
        let patched = (self.method == Method::JsonPatch).then(|| self.replacement(current).unwrap_or_default());
        Some(patched.as_ref().unwrap_or(&self.body.value).pointer(pointer)?.as_str()?.to_owned())
    }

    /// The document that replaces `current`, for any method but apply.
    pub(super) fn replacement(&self, current: Option<&Value>) -> Result<Value, ApiError> {
        let patch = match self.method {
            Method::JsonPatch => patch::json,
            Method::MergePatch => patch::merge,
            _ => return Ok(self.body.value.clone()),
        };
        let mut patched = current.cloned().unwrap_or_default();
        patch(&mut patched, &self.body.value)?;
        Ok(patched)
    }
}

impl Write<'_> {
    /// The pruned and defaulted object that the client asks for, with its managedFields.
    pub(super) fn object(&self, old: Option<&Value>) -> Result<Value, ApiError> {
        let Self { kind, edit, .. } = *self;
        // Each step can multiply what the one before has made.
        check_size(&edit.body.value, old)?;
        let mut object = match edit.method {
            Method::Apply => kind.fields.apply(old, &edit.body.value, &edit.manager, edit.options.force)?,
            _ => edit.replacement(old)?,
        };
        check_size(&object, old)?;
        // Before pruning, which would lose them.
        self.refuse(self.earlier.map(|earlier| kind.dropped_fields(earlier, &mut object)).unwrap_or_default())?;
        let conform = if edit.method == Method::Apply { Kind::conform_applied } else { Kind::conform };
        let Conformed { unknown, warnings } = conform(kind, &mut object, old).map_err(|why| self.undecodable(why))?;
        check_size(&object, old)?;
        self.check_type(&object)?;
        self.report(unknown)?;
        if edit.options.field_validation != FieldValidation::Ignore {
            self.warn(warnings);
        }
        self.check_place(&mut object["metadata"])?;
        if edit.method == Method::Create {
            clear_system_fields(&mut object["metadata"]);
        }
        if edit.method != Method::Apply {
            kind.fields.update(old, &mut object, &edit.manager);
        }
        Ok(object)
    }

    /// Deals with unknown and repeated fields as `fieldValidation` says.
    pub(super) fn report(&self, unknown: Vec<String>) -> Result<(), ApiError> {
        let mut findings = [self.edit.body.duplicates.clone(), unknown].concat();
        match self.edit.options.field_validation {
            FieldValidation::Warn => self.warn(findings),
            FieldValidation::Strict if !findings.is_empty() => {
                findings.truncate(MAX_CAUSES);
                return Err(self.undecodable(format!("strict decoding error: {}", findings.join(", "))));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn undecodable(&self, why: impl std::fmt::Display) -> ApiError {
        match self.edit.method {
            Method::Create | Method::Replace => self.kind.undecodable(why),
            Method::Apply => ApiError::bad_request(format!("error strict decoding YAML: {why}")),
            Method::JsonPatch | Method::MergePatch => ApiError::invalid(
                &Resource::default(),
                "",
                vec![FieldError::invalid_str("patch", &self.edit.body.value.to_string(), why.to_string())],
            ),
        }
    }

    fn check_type(&self, object: &Value) -> Result<(), ApiError> {
        let resource = &self.kind.resource;
        let text = |key: &str| object[key].as_str().unwrap_or_default();
        let (version, kind, expected) = (text("apiVersion"), text("kind"), resource.api_version());
        if kind.is_empty() {
            Err(self.undecodable("Object 'Kind' is missing"))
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
