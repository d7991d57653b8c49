//! What a kind makes of an object, as far as that needs no cluster.

use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use apps_machinery::{ApiError, meta, names};
use apps_schema::{Pruned, Schema};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::kind::Kind;
use crate::policy::{self, Findings};
use crate::release::{MAX_RELEASE_NAME, is_platform_key, unreadable};

/// What [`Kind::conform`] has to say.
#[derive(Debug, Default)]
pub struct Conformed {
    /// The fields that were dropped, as the messages of strict decoding.
    pub unknown: Vec<String>,
    /// About fields that were kept.
    pub warnings: Vec<String>,
}

impl Kind {
    /// Prunes and defaults a decoded object, as decoding a custom resource does. Its status is left as it came.
    pub fn conform(&self, object: &mut Value, old: Option<&Value>) -> Result<Conformed, String> {
        self.conform_with(Schema::prune, object, old)
    }

    /// As [`Kind::conform`], for the result of a server-side apply, in which misplaced nulls are errors.
    pub fn conform_applied(&self, object: &mut Value, old: Option<&Value>) -> Result<Conformed, String> {
        self.conform_with(Schema::prune_applied, object, old)
    }

    fn conform_with(
        &self,
        prune: fn(&Schema, &mut Value, Option<&Value>) -> Pruned,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Conformed, String> {
        let Value::Object(fields) = object else { return Err("the document is not an object".to_owned()) };
        let mut unknown = meta::coerce(fields.entry("metadata").or_insert_with(|| serde_json::Map::new().into()))?;
        let mut pruned = Vec::new();
        fields.retain(|key, value| {
            let known = matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "spec" | "status");
            pruned.extend((!known).then(|| key.clone()));
            known && !value.is_null()
        });
        let mut warnings = Vec::new();
        if let Some(spec) = fields.get_mut("spec") {
            let found = prune(&self.schema, spec, old.and_then(|old| old.get("spec")));
            self.apply_defaults(spec);
            pruned.extend(found.unknown);
            warnings = found.warnings;
        }
        pruned.sort();
        unknown.append(&mut pruned);
        Ok(Conformed {
            unknown: unknown.iter().map(|path| format!("unknown field {}", quote(path))).collect(),
            warnings,
        })
    }

    /// Writes the schema's defaults into `spec`, but for those of the platform's keys, which tenants never hold.
    pub fn apply_defaults(&self, spec: &mut Value) {
        let given: Vec<String> = spec
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, _)| key)
            .filter(|key| is_platform_key(key))
            .cloned()
            .collect();
        self.schema.apply_defaults(spec);
        if let Value::Object(values) = spec {
            values.retain(|key, _| !is_platform_key(key) || given.contains(key));
        }
    }

    /// Judges a conformed object whose system fields are set. An update is judged only on what it changes.
    /// Returns the warnings.
    pub fn validate(&self, object: &Value, old: Option<&Value>) -> Result<Vec<String>, ApiError> {
        let metadata = |object: &Value| ObjectMeta::deserialize(&object["metadata"]).unwrap_or_default();
        let (new_meta, old_meta) = (metadata(object), old.map(metadata));
        let mut errors = match &old_meta {
            Some(old_meta) => meta::validate_update(&new_meta, old_meta),
            None => self.validate_name(&new_meta),
        };
        errors.extend(meta::validate(&new_meta));
        errors.extend(self.layout.validate_requests(&new_meta, old_meta.as_ref()));

        let mut findings = self.spec_faults(object, old);
        errors.append(&mut findings.errors);
        if errors.is_empty() {
            let old = old.zip(old_meta.as_ref()).map(|(old, meta)| (old.get("spec"), meta));
            let mut values = self.validate_values((object.get("spec"), &new_meta), old);
            errors = values.errors;
            findings.warnings.append(&mut values.warnings);
        }

        if !errors.is_empty() {
            return Err(ApiError::invalid(&self.resource, new_meta.name.as_deref().unwrap_or_default(), errors));
        }
        Ok([meta::finalizer_warnings(&new_meta, old_meta.as_ref()), findings.warnings].concat())
    }

    /// What the tenant's API and the policies have against an object's `spec`.
    pub(crate) fn spec_faults(&self, object: &Value, old: Option<&Value>) -> Findings {
        let (spec, mut errors) = (object.get("spec"), Vec::new());
        let changes_spec = old.is_none_or(|old| old.get("spec") != spec);
        match (self.problem(), spec) {
            (Some(problem), _) if changes_spec => errors.push(self.refusal(problem)),
            (_, Some(Value::Object(values))) => {
                errors.extend(values.keys().filter(|key| is_platform_key(key)).map(|key| {
                    FieldError::forbidden(
                        format!("spec.{key}"),
                        "keys that start with an underscore are reserved for the platform",
                    )
                }))
            }
            _ => {}
        }
        // Not only what the write changes: one such value costs the chart all the others.
        errors.extend(spec.filter(|_| changes_spec).into_iter().flat_map(unreadable));
        let schema_errors = self.validate_spec(object, old);
        if let Some(spec) = spec.filter(|spec| !spec.is_object() && schema_errors.is_empty()) {
            errors.push(FieldError::type_invalid("spec", spec, "must be an object: it is the chart's values"));
        }
        errors.extend(schema_errors);
        errors.extend(self.scaling.as_ref().and_then(|scaling| scaling.validate(object, old)));
        let old_spec = old.and_then(|old| old.get("spec"));
        let mut findings =
            spec.map(|spec| policy::check(&self.schema, &self.policies, spec, old_spec)).unwrap_or_default();
        errors.append(&mut findings.errors);
        Findings { errors, ..findings }
    }

    /// The longest name that an object of this kind can have.
    pub fn max_name_len(&self) -> usize {
        MAX_RELEASE_NAME - self.prefix.len()
    }

    /// Names an object that has only a `generateName`, and says whether it did.
    pub fn generate_name(&self, object: &mut Value) -> bool {
        let metadata = &mut object["metadata"];
        let base = metadata["generateName"].as_str().filter(|_| metadata["name"].is_null());
        let name = base.map(|base| meta::generate_name(base, self.max_name_len()));
        name.map(|name| metadata["name"] = name.into()).is_some()
    }

    /// The refusal of a body that is no object of this kind.
    pub fn undecodable(&self, why: impl std::fmt::Display) -> ApiError {
        let (kind, version) = (&self.resource.kind, quote(&self.resource.version));
        ApiError::bad_request(format!("{kind} in version {version} cannot be handled as a {kind}: {why}"))
    }

    /// Only on create: a release that was adopted keeps whatever name it has.
    fn validate_name(&self, metadata: &ObjectMeta) -> Vec<FieldError> {
        let Some(name) = &metadata.name else {
            return vec![FieldError::required("metadata.name", "name or generateName is required")];
        };
        let mut errors = Vec::new();
        if let Some(base) = &metadata.generate_name {
            // Judged by a name made from it, since a long one is cut to fit.
            let faults = names::dns1035_label(&meta::generate_name(base, self.max_name_len()));
            errors
                .extend(faults.into_iter().map(|fault| FieldError::invalid_str("metadata.generateName", base, fault)));
        }
        let mut faults = names::dns1035_label(name);
        if name.len() > self.max_name_len() {
            let (most, prefix) = (self.max_name_len(), quote(&self.prefix));
            faults.push(format!(
                "must be no more than {most} characters: with the prefix {prefix} it names a Helm release, \
                 which may have {MAX_RELEASE_NAME}"
            ));
        }
        errors.extend(faults.into_iter().map(|fault| FieldError::invalid_str("metadata.name", name, fault)));
        errors
    }
}
