//! What compiling a schema has to tell the operator.

use std::fmt;

/// The field of the definition that a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// `openAPISchema`.
    OpenApiSchema,
    /// `valuesSchema`.
    ValuesSchema,
    /// `chartValues`.
    ChartValues,
    /// An entry of `expose`.
    Expose(usize),
    /// An entry of `hints`.
    Hint(usize),
    /// An entry of `validations`.
    Validation(usize),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OpenApiSchema => f.write_str("openAPISchema"),
            Self::ValuesSchema => f.write_str("valuesSchema"),
            Self::ChartValues => f.write_str("chartValues"),
            Self::Expose(index) => write!(f, "expose[{index}]"),
            Self::Hint(index) => write!(f, "hints[{index}]"),
            Self::Validation(index) => write!(f, "validations[{index}]"),
        }
    }
}

/// A place in a schema's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

/// A finding about one place in a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The field of the definition.
    pub part: Part,
    /// A JSON pointer into that field's schema. Empty for the whole.
    pub pointer: String,
    /// Where that is in the text, for the parts that are text.
    pub position: Option<Position>,
    /// What was found.
    pub message: String,
}

/// Why a schema cannot be enforced as written.
pub type SchemaError = Diagnostic;

/// Something that was simplified or ignored.
pub type SchemaWarning = Diagnostic;

impl Diagnostic {
    pub(crate) fn new(part: Part, message: impl Into<String>) -> Self {
        Self { part, pointer: String::new(), position: None, message: message.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.part)?;
        if !self.pointer.is_empty() {
            write!(f, " at {}", crate::path::printable(&self.pointer))?;
        }
        write!(f, ": {}", self.message)
    }
}

impl std::error::Error for Diagnostic {}
