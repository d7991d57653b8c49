//! Functions that a caller declares. They take strings, and their meaning lies outside the expression.

use serde_json::Value;

use crate::types::Type;

/// A function of the caller's. Given an optional argument it gives an optional, which is none if the argument is.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name.
    pub name: &'static str,
    /// How many strings it takes.
    pub arity: usize,
    /// With an opaque type, the value is the [`Call`] itself. With any other, the caller has to give an [`Answer`].
    pub result: Type,
}

/// A call to a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The function's name.
    pub function: &'static str,
    /// The arguments.
    pub args: Vec<String>,
    /// Whether the expression spells out all of them, so that no variable had a say.
    pub is_literal: bool,
}

/// A call as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The function's name.
    pub function: &'static str,
    /// The arguments that are literals.
    pub args: Vec<Option<String>>,
}

/// What a call gives, or why it fails.
pub type Answer = Result<Value, String>;
