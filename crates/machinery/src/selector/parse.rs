//! The grammar of `labelSelector`.

use super::{Operator, Requirement, SelectorError};
use crate::field::FieldError;
use crate::names;
use crate::text::cut;

const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];
const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
/// The token after the last one.
const END: &str = "";

pub(super) fn requirements(text: &str) -> Result<Vec<Requirement>, SelectorError> {
    let mut tokens = Tokens(text);
    let mut requirements = Vec::new();
    let mut expected = "!, identifier, or 'end of string'";
    if tokens.peek() == END {
        return Ok(requirements);
    }
    loop {
        if !(is_identifier(tokens.peek()) || tokens.peek() == "!") {
            return Err(unexpected(tokens.peek(), expected));
        }
        let requirement = requirement(&mut tokens);
        requirements.push(requirement.map_err(|why| SelectorError(format!("unable to parse requirement: {why}")))?);
        match tokens.next() {
            END => return Ok(requirements),
            "," => expected = "identifier after ','",
            other => return Err(unexpected(other, "',' or 'end of string'")),
        }
    }
}

fn requirement(tokens: &mut Tokens<'_>) -> Result<Requirement, SelectorError> {
    let negated = tokens.skip("!");
    let key = tokens.identifier()?;
    let faults = names::qualified_name(key);
    if !faults.is_empty() {
        return Err(SelectorError(FieldError::invalid_str("<nil>", key, faults.join("; ")).to_string()));
    }
    if negated || tokens.ends_requirement() {
        return Requirement::new(key, if negated { Operator::DoesNotExist } else { Operator::Exists }, [""; 0]);
    }
    let (operator, values) = match tokens.next() {
        "in" => (Operator::In, list(tokens)?),
        "notin" => (Operator::NotIn, list(tokens)?),
        "=" | "==" => (Operator::In, single(tokens)?),
        "!=" => (Operator::NotIn, single(tokens)?),
        ">" => (Operator::GreaterThan, single(tokens)?),
        "<" => (Operator::LessThan, single(tokens)?),
        other => return Err(unexpected(other, "in, notin, =, ==, !=, gt, lt")),
    };
    Requirement::new(key, operator, values)
}

fn single<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<&'a str>, SelectorError> {
    Ok(vec![if tokens.ends_requirement() { "" } else { tokens.identifier()? }])
}

/// `(a,b)`. A place with nothing in it, as in `()` and `(a,)`, is the empty value.
fn list<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<&'a str>, SelectorError> {
    if !tokens.skip("(") {
        return Err(SelectorError(format!("found '{}' expected: '('", cut(tokens.peek()))));
    }
    let mut values = Vec::new();
    loop {
        values.push(match tokens.peek() {
            "," | ")" => "",
            value if is_identifier(value) => tokens.next(),
            other if values.is_empty() => return Err(unexpected(other, "',', ')' or identifier")),
            other => return Err(unexpected(other, "',', or identifier")),
        });
        match tokens.next() {
            "," => {}
            ")" => return Ok(values),
            other => return Err(unexpected(other, "',' or ')'")),
        }
    }
}

fn is_identifier(token: &str) -> bool {
    token != END && !token.starts_with(SYMBOLS)
}

fn unexpected(token: &str, expected: &str) -> SelectorError {
    SelectorError(format!("found '{}', expected: {expected}", cut(token)))
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn next(&mut self) -> &'a str {
        let text = self.0.trim_start_matches(SPACES);
        let length = if text.starts_with("==") || text.starts_with("!=") {
            2
        } else if text.starts_with(SYMBOLS) {
            1
        } else {
            text.find(|character| SYMBOLS.contains(&character) || SPACES.contains(&character)).unwrap_or(text.len())
        };
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        token
    }

    fn peek(mut self) -> &'a str {
        self.next()
    }

    fn skip(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn ends_requirement(self) -> bool {
        matches!(self.peek(), END | ",")
    }

    fn identifier(&mut self) -> Result<&'a str, SelectorError> {
        let token = self.next();
        if is_identifier(token) { Ok(token) } else { Err(unexpected(token, "identifier")) }
    }
}
