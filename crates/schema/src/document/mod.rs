//! Whole OpenAPI documents for one group and version.
//!
//! kube-apiserver merges our v2 document into the cluster's. Every name in it therefore starts with our group, even
//! those of `ObjectMeta` and its kin, and only our own kinds carry `x-kubernetes-group-version-kind`: a second claim
//! to `Scale` or `Status` makes clients such as Argo CD give up on the whole document.

mod meta;
mod paths;

use std::collections::BTreeMap;

use apps_machinery::Subresource;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::publish::{Emitted, Published, Version};

/// What a document needs to know of one kind.
#[derive(Clone, Debug)]
pub struct KindDocument<'a> {
    /// Such as `Redis`. Letters and digits.
    pub kind: &'a str,
    /// Such as `redises`.
    pub plural: &'a str,
    /// The schema of `spec`.
    pub spec: &'a Published,
    /// Those that the kind serves.
    pub subresources: Vec<Subresource>,
}

/// The document served at `/openapi/v2`, as JSON.
pub fn v2(group: &str, version: &str, status: &Published, kinds: &[KindDocument]) -> Vec<u8> {
    Document { group, version, format: Version::V2 }.write(status, kinds)
}

/// The document served at `/openapi/v3/apis/<group>/<version>`, as JSON.
pub fn v3(group: &str, version: &str, status: &Published, kinds: &[KindDocument]) -> Vec<u8> {
    Document { group, version, format: Version::V3 }.write(status, kinds)
}

/// Parts are encoded one by one, which takes a fraction of the memory of one tree of values.
type Parts = BTreeMap<String, Box<RawValue>>;

#[derive(Serialize)]
#[serde(untagged)]
enum Whole {
    V2 { swagger: &'static str, info: Value, paths: Parts, definitions: Parts },
    V3 { openapi: &'static str, info: Value, paths: Parts, components: BTreeMap<&'static str, Parts> },
}

#[derive(Serialize)]
struct KindSchema<'a> {
    description: String,
    r#type: &'static str,
    properties: KindProperties<'a>,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: [Value; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct KindProperties<'a> {
    api_version: Value,
    kind: Value,
    metadata: Value,
    spec: Emitted<'a>,
    status: Emitted<'a>,
}

struct Document<'a> {
    group: &'a str,
    version: &'a str,
    format: Version,
}

impl Document<'_> {
    fn write(&self, status: &Published, kinds: &[KindDocument]) -> Vec<u8> {
        let (mut paths, mut schemas) = (Parts::new(), Parts::new());
        for kind in kinds.iter().filter(|kind| is_plain(kind.kind) && is_plain(kind.plural)) {
            // A kind may be named like another's list, and then it has the better claim.
            let list = format!("{}List", kind.kind);
            let taken = kinds.iter().any(|other| other.kind == list);
            let list_name = if taken { format!("list.{list}") } else { list.clone() };
            schemas.insert(self.name(kind.kind), encode(&self.kind(kind, status)));
            schemas.insert(self.name(&list_name), encode(&self.list(kind.kind, (!taken).then_some(&list))));
            paths.extend(self.paths(kind, &list_name).into_iter().map(|(path, item)| (path, encode(&item))));
        }
        if !schemas.is_empty() {
            schemas
                .extend(meta::schemas().map(|(name, schema)| (self.name(name), encode(&Emitted(schema, self.format)))));
        }
        let info = json!({"title": self.group, "version": self.version});
        let whole = match self.format {
            Version::V2 => Whole::V2 { swagger: "2.0", info, paths, definitions: schemas },
            Version::V3 => Whole::V3 { openapi: "3.0.0", info, paths, components: [("schemas", schemas)].into() },
        };
        let mut bytes = serde_json::to_vec(&whole).expect("every key is a string");
        bytes.shrink_to_fit();
        bytes
    }

    fn kind<'a>(&self, kind: &KindDocument<'a>, status: &'a Published) -> KindSchema<'a> {
        KindSchema {
            description: format!("{} is an application that is installed from a Helm chart.", kind.kind),
            r#type: "object",
            properties: KindProperties {
                api_version: api_version(),
                kind: kind_property(),
                metadata: self.described(meta::OBJECT_META, "The standard metadata of an object."),
                spec: Emitted(kind.spec, self.format),
                status: Emitted(status, self.format),
            },
            kinds: [self.gvk(kind.kind)],
        }
    }

    fn list(&self, kind: &str, list_kind: Option<&str>) -> Value {
        let mut schema = json!({
            "description": format!("A list of {kind} objects."),
            "type": "object",
            "required": ["items"],
            "properties": {
                "apiVersion": api_version(),
                "kind": kind_property(),
                "metadata": self.described(meta::LIST_META, "The standard metadata of a list."),
                "items": {"description": "The objects.", "type": "array", "items": self.reference(kind)},
            },
        });
        if let Some(list_kind) = list_kind {
            schema["x-kubernetes-group-version-kind"] = json!([self.gvk(list_kind)]);
        }
        schema
    }

    fn gvk(&self, kind: &str) -> Value {
        json!({"group": self.group, "version": self.version, "kind": kind})
    }

    /// Such as `io.example.apps.v1alpha1.Redis`.
    fn name(&self, name: &str) -> String {
        self.group.rsplit('.').chain([self.version, name]).collect::<Vec<_>>().join(".")
    }

    fn reference(&self, name: &str) -> Value {
        let section = if self.format == Version::V2 { "definitions" } else { "components/schemas" };
        json!({"$ref": format!("#/{section}/{}", self.name(name))})
    }

    /// In v3 whatever stands beside a `$ref` is ignored.
    fn described(&self, name: &str, description: &str) -> Value {
        let mut schema =
            if self.format == Version::V2 { self.reference(name) } else { json!({"allOf": [self.reference(name)]}) };
        schema["description"] = description.into();
        schema
    }
}

/// Names go into `$ref`s and paths as they are. A definition's names are checked before they get here, and this
/// keeps the document sound even if they were not.
fn is_plain(name: &str) -> bool {
    (1..=253).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn api_version() -> Value {
    json!({"description": "The group and version of this object's schema.", "type": "string"})
}

fn kind_property() -> Value {
    json!({"description": "The kind of this object, in CamelCase.", "type": "string"})
}

fn encode(part: &impl Serialize) -> Box<RawValue> {
    to_raw_value(part).expect("every key is a string")
}
