//! The checked form of an expression, in which every name is resolved.

use std::sync::Arc;

use crate::call::Function;
use crate::library::Overload;
use crate::pattern::Pattern;

#[derive(Debug)]
pub(crate) enum Node {
    /// A literal that JSON can express, lists of them included.
    Json(serde_json::Value),
    Uint(u64),
    Bytes(Arc<[u8]>),
    Pattern(Arc<Pattern>),
    Type(&'static str),
    Variable(String),
    /// One of a policy's `variables`, by position.
    Lazy(usize),
    /// A macro's variable, counted from the outermost.
    Local(usize),
    Select {
        operand: Box<Node>,
        field: Field,
        access: Access,
    },
    Index {
        operand: Box<Node>,
        index: Box<Node>,
        access: Access,
    },
    /// `||` when `decisive` is true, and `&&` when it is false.
    Logic {
        decisive: bool,
        terms: Box<[Node; 2]>,
    },
    Conditional(Box<[Node; 3]>),
    /// `or` on an optional, or with `unwrap`, `orValue`.
    Or {
        unwrap: bool,
        terms: Box<[Node; 2]>,
    },
    /// `optMap`, or without `wrap`, `optFlatMap`.
    OptionalMap {
        wrap: bool,
        terms: Box<[Node; 2]>,
    },
    /// The overloads are those that the arguments' static types leave possible.
    Call {
        overloads: Vec<&'static Overload>,
        args: Vec<Node>,
    },
    /// A call to a function of the caller's. It is `optional` when one of its arguments is.
    Declared {
        function: Box<Function>,
        args: Vec<Node>,
        optional: bool,
    },
    List(Vec<Element>),
    Map(Vec<(Node, Element)>),
    Loop(Box<Loop>),
}

#[derive(Debug)]
pub(crate) struct Field {
    pub written: String,
    /// What the name means on an object that has a schema. Elsewhere it means itself.
    pub unescaped: String,
}

/// What a missing field, key or index gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    Required,
    Optional,
    /// `has(..)`.
    Test,
}

/// A part of a literal. An optional one (`?x`) is left out when it is none.
#[derive(Debug)]
pub(crate) struct Element {
    pub value: Node,
    pub optional: bool,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub fold: Fold,
    pub range: Node,
    pub two_variables: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

/// What a loop makes of its body's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    SortBy,
    Map,
    MapEntries,
}
