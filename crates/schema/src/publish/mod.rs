//! What may be published: an allow-list.
//!
//! One odd construct in our OpenAPI documents can crash kube-controller-manager, or break kubectl and Helm for the
//! whole cluster. [`Published`] has no way to hold one: no references, no combinators, no boolean schemas, one type
//! at most, and only text and values that every consumer can read. An unknown keyword has nowhere to go.

mod emit;
mod leaf;
mod safe;
mod simplify;

pub(crate) use self::emit::{Emitted, Version};
use self::safe::{Literal, Name, Text};
pub(crate) use self::simplify::simplify;

/// A simplified schema that is safe to publish.
#[derive(Clone, Debug, Default)]
pub struct Published {
    description: Option<Text>,
    nullable: bool,
    default: Option<Literal>,
    /// Empty when any value will do.
    allowed: Box<[Literal]>,
    rules: Box<[PublishedRule]>,
    form: Form,
}

#[derive(Clone, Debug, Default)]
enum Form {
    /// An open node, for whatever cannot be expressed.
    #[default]
    Any,
    Boolean,
    Number(Box<NumberForm>),
    String(Box<StringForm>),
    Array(Box<ArrayForm>),
    Object(Box<ObjectForm>),
}

/// Bounds on a length or a count, small enough for every consumer's integers.
#[derive(Clone, Copy, Debug, Default)]
struct Size {
    min: Option<u32>,
    max: Option<u32>,
}

#[derive(Clone, Debug)]
struct Limit {
    value: Literal,
    exclusive: bool,
}

#[derive(Clone, Debug)]
struct NumberForm {
    integer: bool,
    format: Option<&'static str>,
    minimum: Option<Limit>,
    maximum: Option<Limit>,
    multiple_of: Option<Literal>,
}

#[derive(Clone, Debug)]
struct StringForm {
    or_integer: bool,
    format: Option<&'static str>,
    length: Size,
    pattern: Option<Literal>,
}

#[derive(Clone, Debug)]
struct ArrayForm {
    /// Clients cannot parse an array without it.
    items: Published,
    count: Size,
    merge: Merge,
}

#[derive(Clone, Debug)]
enum Merge {
    Atomic,
    Set,
    Map(Vec<Name>),
}

#[derive(Clone, Debug)]
struct ObjectForm {
    /// False when the value may also be something else.
    typed: bool,
    count: Size,
    atomic: bool,
    embedded: bool,
    entries: Entries,
}

/// There is no boolean `additionalProperties`: kube-controller-manager dereferences nil on one.
#[derive(Clone, Debug)]
enum Entries {
    Properties { properties: Vec<PublishedProperty>, open: bool },
    Map(Published),
}

#[derive(Clone, Debug)]
struct PublishedProperty {
    name: Name,
    required: bool,
    schema: Published,
}

#[derive(Clone, Debug, serde::Serialize)]
struct PublishedRule {
    rule: Literal,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Literal>,
    #[serde(rename = "optionalOldSelf", skip_serializing_if = "std::ops::Not::not")]
    optional_old_self: bool,
}

impl Published {
    /// This schema as it appears in the OpenAPI v3 document.
    pub fn to_v3(&self) -> serde_json::Value {
        serde_json::json!(Emitted(self, Version::V3))
    }

    /// This schema as it appears in the OpenAPI v2 document.
    pub fn to_v2(&self) -> serde_json::Value {
        serde_json::json!(Emitted(self, Version::V2))
    }
}
