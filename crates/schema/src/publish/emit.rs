//! Writing a published schema as OpenAPI v3 or as Swagger 2.0.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{ArrayForm, Entries, Form, Merge, NumberForm, ObjectForm, Published, PublishedProperty, Size, StringForm};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V2,
    V3,
}

/// A schema, to be serialized for one version of OpenAPI.
#[derive(Clone, Copy)]
pub(crate) struct Emitted<'a>(pub(crate) &'a Published, pub(crate) Version);

impl Serialize for Emitted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(schema, version) = *self;
        let mut out = Writer { map: serializer.serialize_map(None)?, version };
        out.optional("description", schema.description.as_ref())?;
        out.optional("default", schema.default.as_ref())?;
        out.optional("enum", Some(&schema.allowed).filter(|allowed| !allowed.is_empty()))?;
        out.optional("x-kubernetes-validations", Some(&schema.rules).filter(|rules| !rules.is_empty()))?;
        out.flag("nullable", schema.nullable && version == Version::V3)?;
        match &schema.form {
            // Swagger has no null, so a value that may be null has no type there.
            _ if schema.nullable && version == Version::V2 => out.flag(PRESERVE, true)?,
            Form::Any => out.flag(PRESERVE, true)?,
            Form::Boolean => out.map.serialize_entry("type", "boolean")?,
            Form::Number(form) => out.number(form)?,
            Form::String(form) => out.string(form)?,
            Form::Array(form) => out.array(form)?,
            Form::Object(form) => out.object(form)?,
        }
        out.map.end()
    }
}

struct Properties<'a>(&'a [PublishedProperty], Version);

impl Serialize for Properties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|property| (&property.name, Emitted(&property.schema, self.1))))
    }
}

struct Writer<M> {
    map: M,
    version: Version,
}

impl<M: SerializeMap> Writer<M> {
    fn optional(&mut self, key: &str, value: Option<impl Serialize>) -> Result<(), M::Error> {
        value.map_or(Ok(()), |value| self.map.serialize_entry(key, &value))
    }

    fn flag(&mut self, key: &str, set: bool) -> Result<(), M::Error> {
        self.optional(key, set.then_some(true))
    }

    fn size(&mut self, min: &str, max: &str, size: Size) -> Result<(), M::Error> {
        self.optional(min, size.min)?;
        self.optional(max, size.max)
    }

    fn number(&mut self, form: &NumberForm) -> Result<(), M::Error> {
        self.map.serialize_entry("type", if form.integer { "integer" } else { "number" })?;
        self.optional("format", form.format)?;
        for (key, exclusive, limit) in
            [("minimum", "exclusiveMinimum", &form.minimum), ("maximum", "exclusiveMaximum", &form.maximum)]
        {
            self.optional(key, limit.as_ref().map(|limit| &limit.value))?;
            self.flag(exclusive, limit.as_ref().is_some_and(|limit| limit.exclusive))?;
        }
        self.optional("multipleOf", form.multiple_of.as_ref())
    }

    fn string(&mut self, form: &StringForm) -> Result<(), M::Error> {
        self.flag("x-kubernetes-int-or-string", form.or_integer)?;
        self.optional("type", (!form.or_integer).then_some("string"))?;
        self.optional("format", form.format)?;
        self.optional("pattern", form.pattern.as_ref())?;
        self.size("minLength", "maxLength", form.length)
    }

    fn array(&mut self, form: &ArrayForm) -> Result<(), M::Error> {
        self.map.serialize_entry("type", "array")?;
        self.map.serialize_entry("items", &Emitted(&form.items, self.version))?;
        self.size("minItems", "maxItems", form.count)?;
        match &form.merge {
            Merge::Atomic => Ok(()),
            Merge::Set => self.map.serialize_entry("x-kubernetes-list-type", "set"),
            Merge::Map(keys) => {
                self.map.serialize_entry("x-kubernetes-list-type", "map")?;
                self.map.serialize_entry("x-kubernetes-list-map-keys", keys)
            }
        }
    }

    fn object(&mut self, form: &ObjectForm) -> Result<(), M::Error> {
        let open = matches!(form.entries, Entries::Properties { open: true, .. });
        self.flag(PRESERVE, open)?;
        self.optional("x-kubernetes-map-type", form.atomic.then_some("atomic"))?;
        // Clients that validate against v2 refuse keys beyond `properties`, and nulls in a bare object. A CRD's open
        // objects are published bare and untyped for the same reason.
        if self.version == Version::V2 && (open || form.embedded) {
            return Ok(());
        }
        self.optional("type", form.typed.then_some("object"))?;
        self.flag("x-kubernetes-embedded-resource", form.embedded)?;
        self.size("minProperties", "maxProperties", form.count)?;
        match &form.entries {
            Entries::Map(values) => self.map.serialize_entry("additionalProperties", &Emitted(values, self.version)),
            Entries::Properties { properties, .. } => {
                let wanted =
                    |it: &&PublishedProperty| it.required && !(it.schema.nullable && self.version == Version::V2);
                let required: Vec<_> = properties.iter().filter(wanted).map(|property| &property.name).collect();
                self.optional("required", Some(required).filter(|required| !required.is_empty()))?;
                self.optional("properties", (!properties.is_empty()).then_some(Properties(properties, self.version)))
            }
        }
    }
}
