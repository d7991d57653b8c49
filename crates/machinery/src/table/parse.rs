//! The grammar of a printer column's JSONPath.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde_json::Value;

use super::jsonpath::{JsonPath, Operand, Step};
use crate::text::quote;

/// How deeply filters may stand inside filters.
const MAX_NESTING: usize = 4;
const FIELD_ENDS: &str = " \t\r\n.,[]$@{}";
/// Inside a filter, these end a field's name as well.
const OPERAND_ENDS: &str = "!<>=)";
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// Why a JSONPath was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid JSONPath {}: expected {expected} at offset {offset}", quote(path))]
pub struct PathError {
    path: String,
    expected: &'static str,
    offset: usize,
}

/// The error is what was expected.
type Parsed<T> = Result<T, &'static str>;

impl JsonPath {
    /// Reads a path as a CRD's printer column has it: starting with a dot, and without braces.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let mut reader = Reader { rest: text, nesting: 0 };
        let path = if text.starts_with('.') { reader.path() } else { Err("a leading '.'") };
        path.and_then(|path| if reader.rest.is_empty() { Ok(path) } else { Err("'.' or '['") })
            .map_err(|expected| PathError { path: text.to_owned(), expected, offset: text.len() - reader.rest.len() })
    }
}

struct Reader<'a> {
    rest: &'a str,
    nesting: usize,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start_matches(' ').strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(token) }
    }

    /// Text up to the first character that `ends` it. A backslash takes the next character as it is.
    fn text(&mut self, ends: impl Fn(char) -> bool) -> String {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        while let Some(character) = characters.next().filter(|next| !ends(*next)) {
            text.extend(if character == '\\' { characters.next() } else { Some(character) });
            self.rest = characters.as_str();
        }
        text
    }

    fn path(&mut self) -> Parsed<JsonPath> {
        let mut steps = Vec::new();
        loop {
            if self.eat("..") {
                if steps.last() == Some(&Step::Descendants) {
                    return Err("a field after '..'");
                }
                steps.push(Step::Descendants);
                if self.rest.starts_with(|next: char| next.is_alphanumeric() || next == '_') {
                    steps.push(self.field());
                }
            } else if self.eat(".") {
                steps.push(self.field());
            } else if self.eat("[?(") {
                steps.push(self.filter()?);
            } else if self.eat("[") {
                steps.push(self.subscripts()?);
            } else {
                self.rest = self.rest.trim_start_matches(' ');
                return Ok(JsonPath(steps));
            }
        }
    }

    fn field(&mut self) -> Step {
        let (in_filter, wildcard) = (self.nesting > 0, self.rest.starts_with('*'));
        let name = self.text(|next| FIELD_ENDS.contains(next) || (in_filter && OPERAND_ENDS.contains(next)));
        if wildcard && name == "*" { Step::Children } else { Step::Field(name) }
    }

    fn subscripts(&mut self) -> Parsed<Step> {
        let mut choices = vec![JsonPath(vec![self.subscript()?])];
        while self.eat(",") {
            choices.push(JsonPath(vec![self.subscript()?]));
        }
        self.expect("]").map(|()| Step::Union(choices))
    }

    fn subscript(&mut self) -> Parsed<Step> {
        if let Some(name) = self.quoted()? {
            return Ok(Step::Field(name));
        }
        if self.eat("*") {
            return Ok(Step::Slice { start: None, end: None, stride: 1 });
        }
        let start = self.integer()?;
        if !self.eat(":") {
            return start.map(Step::Index).ok_or("an index, a slice, '*' or a quoted name");
        }
        let end = self.integer()?;
        let stride = if self.eat(":") { self.integer()?.unwrap_or(1) } else { 1 };
        let stride = usize::try_from(stride).ok().filter(|stride| *stride > 0).ok_or("a step above 0")?;
        Ok(Step::Slice { start, end, stride })
    }

    fn integer(&mut self) -> Parsed<Option<i64>> {
        self.rest = self.rest.trim_start_matches(' ');
        let digits = self.text(|next| !next.is_ascii_digit() && next != '-');
        if digits.is_empty() { Ok(None) } else { digits.parse().map(Some).map_err(|_| "an integer") }
    }

    fn quoted(&mut self) -> Parsed<Option<String>> {
        let Some(mark) = ["'", "\""].into_iter().find(|mark| self.eat(mark)) else { return Ok(None) };
        let text = self.text(|next| mark.starts_with(next));
        self.expect(mark).map(|()| Some(text))
    }

    fn filter(&mut self) -> Parsed<Step> {
        if self.nesting == MAX_NESTING {
            return Err("no more filters inside filters");
        }
        self.nesting += 1;
        let left = self.operand()?;
        let filter = match (COMPARISONS.into_iter().find(|(symbol, _)| self.eat(symbol)), left) {
            (Some((_, passing)), left) => Step::Compare(left, passing, self.operand()?),
            (None, Operand::Path(path)) => Step::Exists(path),
            (None, Operand::Literal(_)) => return Err("a comparison"),
        };
        self.nesting -= 1;
        self.expect(")]").map(|()| filter)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if let Some(text) = self.quoted()? {
            return Ok(Operand::Literal(text.into()));
        }
        self.rest = self.rest.trim_start_matches(' ');
        if self.eat("@") || self.rest.starts_with('.') {
            return self.path().map(Operand::Path);
        }
        match serde_json::from_str(&self.text(|next| !next.is_ascii_alphanumeric() && !"-.".contains(next))) {
            Ok(literal @ (Value::Bool(_) | Value::Number(_))) => Ok(Operand::Literal(literal)),
            _ => Err("a path, string, number or boolean"),
        }
    }
}
