//! What server-side apply needs to know of a schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

/// How a value is split into fields that managers own. Cloning is cheap. Null fits every shape.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// Anything: maps are owned key by key at every depth, and lists as a whole.
    #[default]
    Deduced,
    /// A string, number or boolean.
    Scalar(Scalar),
    /// `type: array`.
    List(Arc<ListShape>),
    /// `type: object`.
    Map(Arc<MapShape>),
    /// A node with no `type` that describes properties: any scalar, any list owned as a whole, or this map.
    Untyped(Arc<MapShape>),
}

/// The scalars that an applied configuration may hold at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// `type: string` with no `format`, or with `byte`.
    String,
    /// `type: integer` or `number`.
    Number,
    /// `type: boolean`.
    Boolean,
    /// Any scalar. Kubernetes uses it for strings with other formats.
    Any,
}

/// The shape of an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapShape {
    /// The declared `properties`.
    pub fields: BTreeMap<String, Shape>,
    /// The shape of every other key, or `None` when an apply may hold no others.
    ///
    /// For a CRD this is `additionalProperties`. Without that it is [`Shape::Deduced`] when there are no `properties`,
    /// or when this node or any above it has `x-kubernetes-preserve-unknown-fields`.
    pub others: Option<Shape>,
    /// `x-kubernetes-map-type: atomic`: owned and replaced as a whole.
    pub atomic: bool,
}

/// The shape of an array.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListShape {
    /// The shape of each item.
    pub items: Shape,
    /// How items are told apart.
    pub list_type: ListType,
}

/// `x-kubernetes-list-type`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ListType {
    /// Owned and replaced as a whole.
    #[default]
    Atomic,
    /// Scalars, each owned by itself.
    Set,
    /// Objects, told apart by these keys.
    Map(Vec<ListKey>),
}

/// One of `x-kubernetes-list-map-keys`.
#[derive(Clone, Debug, PartialEq)]
pub struct ListKey {
    /// The property's name.
    pub name: String,
    /// The property's `default`, which identifies an item that omits the key.
    pub default: Option<Value>,
}

impl Shape {
    /// An array.
    pub fn list(items: Shape, list_type: ListType) -> Self {
        Self::List(Arc::new(ListShape { items, list_type }))
    }
}

impl From<MapShape> for Shape {
    fn from(map: MapShape) -> Self {
        Self::Map(Arc::new(map))
    }
}
