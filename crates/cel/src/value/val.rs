//! The types of values, which contain each other.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use apps_machinery::quantity::Quantity;
use jiff::Timestamp;
use serde_json::Value;

use crate::access_check::Step;
use crate::call::Call;
use crate::error::{EvalError, Result};
use crate::pattern::Pattern;
use crate::types::{ListType, Type};
use crate::url::Url;

/// The result of an expression.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is the CEL type of the same name")]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    /// A constant string that was compiled as a regex.
    Pattern(&'a Arc<Pattern>),
    Opaque(Rc<Opaque<'a>>),
}

/// A value of one of the libraries' types.
#[derive(Debug)]
pub enum Opaque<'a> {
    Quantity(Quantity),
    Url(Url),
    Ip(std::net::IpAddr),
    Cidr(ipnet::IpNet),
    Semver(semver::Version),
    Format(&'static str),
    Authorizer(Box<Step<'a>>),
    /// With the name of its type.
    Call(&'static str, Call),
}

#[derive(Clone, Debug)]
pub enum List<'a> {
    /// With the type of the list itself.
    Json(&'a [Value], &'a Type),
    Built(Rc<Vec<Val<'a>>>, &'a ListType),
}

#[derive(Clone, Debug)]
pub enum Map<'a> {
    /// With the type of the map or object itself.
    Json(&'a serde_json::Map<String, Value>, &'a Type),
    Built(Rc<BTreeMap<Key<'a>, Val<'a>>>),
}

/// A bool, int, uint or string.
#[derive(Debug)]
pub struct Key<'a>(pub(super) Val<'a>);

/// A string that is cheap to clone.
#[derive(Clone, Debug)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl<'a> Val<'a> {
    /// The value, if it is a bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The call, if the value is that of a declared function with an opaque result.
    pub fn as_call(&self) -> Option<&Call> {
        if let Some(Opaque::Call(_, call)) = self.opaque() { Some(call) } else { None }
    }

    /// The value without any optionals around it, unless one of them is none.
    pub fn present(&self) -> Option<&Self> {
        if let Self::Optional(inner) = self { inner.as_ref()?.present() } else { Some(self) }
    }

    /// The name of the value's type, as `type(..)` gives it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Opaque(opaque) => match &**opaque {
                Opaque::Quantity(_) => "kubernetes.Quantity",
                Opaque::Url(_) => "kubernetes.URL",
                Opaque::Ip(_) => "net.IP",
                Opaque::Cidr(_) => "net.CIDR",
                Opaque::Semver(_) => "kubernetes.Semver",
                Opaque::Format(_) => "kubernetes.NamedFormat",
                Opaque::Authorizer(step) => step.type_name,
                Opaque::Call(name, _) => name,
            },
        }
    }

    pub(crate) fn text(text: impl Into<Rc<str>>) -> Self {
        Self::String(Text::Shared(text.into()))
    }

    pub(crate) fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    /// The bytes that a function has to read to look at this value, not counting the items of a list or map.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Opaque(opaque) => match &**opaque {
                Opaque::Url(url) => url.len(),
                Opaque::Semver(version) => version.pre.len(),
                Opaque::Authorizer(step) => step.length,
                _ => 0,
            },
            _ => 0,
        }
    }

    pub(crate) fn bool(&self) -> Result<bool> {
        self.as_bool().ok_or_else(EvalError::no_overload)
    }

    pub(crate) fn str(&self) -> Result<&str> {
        self.as_str().ok_or_else(EvalError::no_overload)
    }

    pub(crate) fn int(&self) -> Result<i64> {
        if let Self::Int(value) = self { Ok(*value) } else { Err(EvalError::no_overload()) }
    }

    pub(crate) fn list(&self) -> Result<&List<'a>> {
        if let Self::List(list) = self { Ok(list) } else { Err(EvalError::no_overload()) }
    }

    pub(crate) fn option(&self) -> Result<Option<Self>> {
        if let Self::Optional(value) = self { Ok(value.as_deref().cloned()) } else { Err(EvalError::no_overload()) }
    }

    pub(crate) fn opaque(&self) -> Option<&Opaque<'a>> {
        if let Self::Opaque(opaque) = self { Some(opaque) } else { None }
    }
}

impl From<bool> for Val<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl<'a> From<Opaque<'a>> for Val<'a> {
    fn from(value: Opaque<'a>) -> Self {
        Self::Opaque(Rc::new(value))
    }
}

impl<'a> From<Vec<Val<'a>>> for Val<'a> {
    fn from(items: Vec<Self>) -> Self {
        Self::List(List::Built(Rc::new(items), &ListType::Atomic))
    }
}
