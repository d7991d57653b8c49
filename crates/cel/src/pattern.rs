//! Regular expressions, in Go's syntax.

use apps_machinery::re2;

/// A compiled regex.
#[derive(Debug)]
pub struct Pattern {
    pub(crate) source: String,
    pub(crate) regex: regex::Regex,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Result<Self, re2::Error> {
        Ok(Self { regex: re2::compile(source)?, source: source.to_owned() })
    }

    /// Roughly what compiling costs, known before it is done.
    pub(crate) fn size(source: &str) -> usize {
        200 + re2::size(source)
    }
}
