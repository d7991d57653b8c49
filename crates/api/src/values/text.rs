//! A string with CEL in `${...}`.

use apps_cel::{Bindings, Budget, Call, CallSite, Declarations, EvalError, Program, Type, Val};
use apps_machinery::text::{cut, type_name};
use serde_json::Value;

/// For `release.values`, and again for `outputs`. They are those of a schema's rules.
const MAX_EXPRESSIONS: usize = 1000;
const MAX_BYTES: usize = 256 << 10;
const MAX_PATTERNS_SIZE: usize = 400_000;
/// What all results may take, in a budget's units: 2 MB of text, or 50,000 values.
const MAX_RESULTS: u64 = 200_000;

/// A compiled string.
pub(super) struct Text {
    pub source: String,
    parts: Vec<Part<Program>>,
}

#[derive(Debug, PartialEq)]
enum Part<T> {
    Literal(String),
    Expression(T),
}

/// What a string comes to.
pub(super) enum Evaluated {
    /// An empty optional.
    Nothing,
    Value(Value),
    Call(Call),
}

/// What the strings of one object may still cost.
pub(super) struct Allowance {
    work: Budget,
    results: Budget,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { work: Budget::default(), results: Budget::new(MAX_RESULTS) }
    }
}

/// Compiles the strings of one part of a definition, within its limits.
pub(super) struct Compiler {
    declarations: Declarations,
    expressions: usize,
    bytes: usize,
    patterns: usize,
}

impl Compiler {
    pub fn new(declarations: Declarations) -> Self {
        Self { declarations, expressions: 0, bytes: 0, patterns: 0 }
    }

    pub fn text(&mut self, source: &str) -> Result<Text, String> {
        let written = split(source)?;
        let is_whole = written.len() == 1;
        let compile = |part| match part {
            Part::Literal(text) => Ok(Part::Literal(text)),
            Part::Expression(expression) => self.expression(expression, is_whole).map(Part::Expression),
        };
        Ok(Text { source: source.to_owned(), parts: written.into_iter().map(compile).collect::<Result<_, _>>()? })
    }

    fn expression(&mut self, source: &str, is_whole: bool) -> Result<Program, String> {
        (self.expressions, self.bytes) = (self.expressions + 1, self.bytes + source.len());
        if self.expressions > MAX_EXPRESSIONS || self.bytes > MAX_BYTES {
            return Err(format!("there are more than {MAX_EXPRESSIONS} expressions, or {MAX_BYTES} bytes of them"));
        }
        let shown = one_line(&format!("${{{source}}}"));
        let program = Program::compile(source, &self.declarations).map_err(|cause| {
            format!("{shown} does not compile: {}", one_line(cause.to_string().lines().next().unwrap_or_default()))
        })?;
        self.patterns += program.patterns_size();
        if self.patterns > MAX_PATTERNS_SIZE {
            return Err("the patterns in the expressions are too large, or too many, to be compiled".into());
        }
        let advice = match program.result_type() {
            Type::Optional(_) if !is_whole => "cannot be a part of a string; give it a default with orValue()",
            Type::Null | Type::List(..) | Type::Map(..) | Type::Object(_) if !is_whole => {
                "cannot be a part of a string"
            }
            of if !is_json(of) && !is_reference(of) => "has no form in JSON",
            _ => return Ok(program),
        };
        Err(format!("{shown} is of type {}, which {advice}", program.result_type()))
    }
}

fn is_json(of: &Type) -> bool {
    match of {
        Type::Opaque(_) => false,
        Type::Map(key, value) => matches!(**key, Type::String | Type::Dyn) && is_json(value),
        Type::List(inner, _) | Type::Optional(inner) => is_json(inner),
        _ => true,
    }
}

/// The type of what `secretKey()` and `output()` give.
pub(super) const REFERENCE: Type = Type::Opaque("reference");

pub(super) fn is_reference(of: &Type) -> bool {
    if let Type::Optional(inner) = of { is_reference(inner) } else { *of == REFERENCE }
}

/// Text from a definition or an expression as a part of a message.
pub(super) fn one_line(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    cut(&words).replace(char::is_control, "\u{fffd}")
}

impl Text {
    /// The text, if it has no expression.
    pub fn literal(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    pub fn result_type(&self) -> &Type {
        if let [Part::Expression(program)] = self.parts.as_slice() { program.result_type() } else { &Type::String }
    }

    pub fn calls(&self) -> impl Iterator<Item = &CallSite> {
        self.parts.iter().flat_map(|part| if let Part::Expression(program) = part { program.calls() } else { &[] })
    }

    pub fn evaluate<'a>(&'a self, bindings: &Bindings<'a>, left: &mut Allowance) -> Result<Evaluated, EvalError> {
        if let [Part::Expression(program)] = self.parts.as_slice() {
            let result = program.eval(bindings, &mut left.work)?;
            let Some(result) = result.present() else { return Ok(Evaluated::Nothing) };
            return match result.as_call() {
                Some(call) => Ok(Evaluated::Call(call.clone())),
                None => to_json(result, &mut left.results).map(Evaluated::Value),
            };
        }
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => text += literal,
                Part::Expression(program) => {
                    match to_json(&program.eval(bindings, &mut left.work)?, &mut left.results)? {
                        Value::String(piece) => text += &piece,
                        scalar @ (Value::Number(_) | Value::Bool(_)) => text += &scalar.to_string(),
                        other => {
                            return Err(EvalError::Failed(format!(
                                "{} cannot be a part of a string",
                                type_name(&other)
                            )));
                        }
                    }
                }
            }
        }
        Ok(Evaluated::Value(text.into()))
    }
}

fn to_json(result: &Val, budget: &mut Budget) -> Result<Value, EvalError> {
    let mut value = result.to_json(budget).map_err(|error| match error {
        EvalError::CostLimit | EvalError::OutOfBudget => EvalError::Failed("the results are too large".into()),
        other => other,
    })?;
    whole_numbers(&mut value);
    Ok(value)
}

/// The host stores 2.0 as 2, and values that are computed again have to equal the stored ones.
pub(super) fn whole_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15);
            whole.into_iter().for_each(|float| *number = (float as i64).into());
        }
        Value::Array(items) => items.iter_mut().for_each(whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(whole_numbers),
        _ => {}
    }
}

/// Why an expression gave no value.
pub(super) fn describe(error: &EvalError) -> String {
    match error {
        EvalError::CostLimit | EvalError::OutOfBudget => "the cost limit is exceeded".to_owned(),
        other => one_line(&other.to_string()),
    }
}

fn split(mut rest: &str) -> Result<Vec<Part<&str>>, String> {
    let (mut parts, mut literal) = (Vec::new(), String::new());
    while let Some((before, after)) = rest.split_once("${") {
        literal += before;
        rest = after;
        if before.ends_with('$') {
            literal.push('{');
            continue;
        }
        let end = closing_brace(after).ok_or("a ${ is never closed; for those two characters write $${")?;
        parts.extend((!literal.is_empty()).then(|| Part::Literal(std::mem::take(&mut literal))));
        parts.push(Part::Expression(&after[..end]));
        rest = &after[end + 1..];
    }
    literal += rest;
    parts.extend((!literal.is_empty()).then_some(Part::Literal(literal)));
    Ok(parts)
}

/// Where an expression ends. Its own braces, strings and comments are passed over.
fn closing_brace(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    loop {
        match bytes.get(at..)? {
            [] => return None,
            [b'}', ..] if depth == 0 => return Some(at),
            [b'}', ..] => depth -= 1,
            [b'{', ..] => depth += 1,
            comment @ [b'/', b'/', ..] => at += comment.iter().position(|byte| *byte == b'\n')?,
            string @ [quote @ (b'\'' | b'"'), ..] => {
                let is_raw = matches!(bytes[..at], [.., b'r' | b'R'] | [.., b'r' | b'R', b'b' | b'B']);
                let delimiter = &string[..if string.starts_with(&[*quote; 3]) { 3 } else { 1 }];
                at += delimiter.len();
                while !bytes.get(at..)?.starts_with(delimiter) {
                    at += if *bytes.get(at)? == b'\\' && !is_raw { 2 } else { 1 };
                }
                at += delimiter.len() - 1;
            }
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_ends_at_its_own_closing_brace() {
        let bodies = ["{'a': {'b': 1}}['a']", "'}'", r#""\"}""#, r"r'\'", "'''a'}'''", "1 // it's }\n", "'é${'"];
        for body in bodies {
            let expected = [Part::Literal("$ é".into()), Part::Expression(body), Part::Literal("}".into())];
            assert_eq!(split(&format!("$ é${{{body}}}}}")).unwrap(), expected);
        }
        assert_eq!(split("a$${b}${c}").unwrap(), [Part::Literal("a${b}".into()), Part::Expression("c")]);
        for open in ["${", "${a", "${'}", "${{}", r"${'\", "${a // }"] {
            assert!(split(open).is_err(), "{open}");
        }
    }
}
