//! Types, as the checker sees them and as JSON is read by them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The type of a variable or an expression. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// Known only at run time. JSON is read as it is: whole numbers as `int`, objects as maps.
    #[default]
    Dyn,
    /// The type of `null`.
    Null,
    /// `bool`.
    Bool,
    /// `int`.
    Int,
    /// `uint`. No schema has it.
    Uint,
    /// `double`, also where the JSON number is whole.
    Double,
    /// `string`.
    String,
    /// Bytes; in JSON, base64.
    Bytes,
    /// A duration; in JSON, a string of the format `duration`.
    Duration,
    /// A timestamp; in JSON, a string of the format `date` or `date-time`.
    Timestamp,
    /// A list of items.
    List(Arc<Type>, ListType),
    /// A map from keys to values.
    Map(Arc<Type>, Arc<Type>),
    /// An object with named fields.
    Object(Arc<ObjectType>),
    /// A value or none.
    Optional(Arc<Type>),
    /// A library's type, such as `kubernetes.Quantity`, or `type`.
    Opaque(&'static str),
    /// A placeholder in a function's signature.
    Parameter(u8),
}

/// `x-kubernetes-list-type`, which decides what `==` and `+` mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ListType {
    /// Order matters.
    #[default]
    Atomic,
    /// Order does not matter, and `+` is a union.
    Set,
    /// Order does not matter, and `+` replaces the items that agree in these fields.
    Map(Arc<[String]>),
}

/// The fields of an object.
#[derive(Debug, PartialEq)]
pub struct ObjectType {
    /// By their names in JSON, not escaped.
    pub fields: BTreeMap<String, Type>,
    /// Whether other fields can be selected, as `dyn`.
    pub open: bool,
}

pub(crate) static DYN: Type = Type::Dyn;

impl Type {
    /// An atomic list.
    pub fn list(item: Type) -> Self {
        Self::List(Arc::new(item), ListType::Atomic)
    }

    /// A map with string keys.
    pub fn map(value: Type) -> Self {
        Self::Map(Arc::new(Self::String), Arc::new(value))
    }

    /// An object with these fields and no others. Names are those in JSON, not escaped.
    pub fn object(fields: impl IntoIterator<Item = (String, Type)>) -> Self {
        Self::Object(Arc::new(ObjectType { fields: fields.into_iter().collect(), open: false }))
    }

    /// An object whose undeclared fields are `dyn`.
    pub fn open_object(fields: impl IntoIterator<Item = (String, Type)>) -> Self {
        Self::Object(Arc::new(ObjectType { fields: fields.into_iter().collect(), open: true }))
    }

    /// `value` or none, as `oldSelf` is under `optionalOldSelf`.
    pub fn optional(value: Type) -> Self {
        Self::Optional(Arc::new(value))
    }

    /// The type that covers both, or None when no value could have both.
    pub(crate) fn join(&self, other: &Self) -> Option<Self> {
        let inner = |left: &Self, right: &Self| left.join(right).map(Arc::new);
        Some(match (self, other) {
            (Self::List(left, _), Self::List(right, _)) => Self::List(inner(left, right)?, ListType::Atomic),
            (Self::Map(key, left), Self::Map(other_key, right)) => {
                Self::Map(inner(key, other_key)?, inner(left, right)?)
            }
            (Self::Optional(left), Self::Optional(right)) => Self::Optional(inner(left, right)?),
            (Self::Object(left), Self::Object(right)) if Arc::ptr_eq(left, right) => self.clone(),
            (Self::Object(_), Self::Object(_)) | (Self::Dyn, _) | (_, Self::Dyn) => Self::Dyn,
            _ if self == other => self.clone(),
            // Any field can be nullable.
            (Self::Null, _) | (_, Self::Null) => Self::Dyn,
            _ => return None,
        })
    }

    /// This type, with everything below `levels` of nesting as `dyn`.
    pub(crate) fn truncated(&self, levels: usize) -> Self {
        let inner = |inner: &Self| Arc::new(if levels == 0 { Self::Dyn } else { inner.truncated(levels - 1) });
        match self {
            Self::List(item, list_type) => Self::List(inner(item), list_type.clone()),
            Self::Map(key, value) => Self::Map(Arc::new(key.truncated(0)), inner(value)),
            Self::Optional(value) => Self::Optional(inner(value)),
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dyn | Self::Parameter(_) => "dyn",
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "duration",
            Self::Timestamp => "timestamp",
            Self::Object(_) => "object",
            Self::Opaque(name) => name,
            Self::List(item, _) => return write!(f, "list({item})"),
            Self::Map(key, value) => return write!(f, "map({key}, {value})"),
            Self::Optional(value) => return write!(f, "optional_type({value})"),
        })
    }
}
