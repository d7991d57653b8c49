//! Reading schema text, and finding the way back from a value to its place in that text.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::diagnostic::{Diagnostic, Part, Position, SchemaError, SchemaWarning};
use crate::limits;
use crate::source::Hint;

/// Each level of a pointer reads the text below it again, so a position is that of an ancestor this deep at most.
const LOCATED_LEVELS: usize = 24;

pub(super) fn parse(text: &str, part: Part) -> Result<Value, SchemaError> {
    if text.len() > limits::TEXT_BYTES {
        return Err(SchemaError::new(part, format!("is larger than {} bytes", limits::TEXT_BYTES)));
    }
    if let Some(offset) = too_deep(text) {
        let message = format!("is nested more than {} levels deep", limits::TEXT_DEPTH);
        return Err(SchemaError { position: Some(position(text, offset)), ..SchemaError::new(part, message) });
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    Value::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value)).map_err(|cause| SchemaError {
        position: Some(Position { line: cause.line(), column: cause.column().max(1) }),
        ..SchemaError::new(part, format!("is not valid JSON: {cause}"))
    })
}

/// The offset of the first bracket past the limit.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limits::TEXT_DEPTH
    })
}

fn position(text: &str, offset: usize) -> Position {
    let before = &text[..offset];
    let line = before.rsplit('\n').next().unwrap_or_default();
    Position { line: before.matches('\n').count() + 1, column: line.chars().count() + 1 }
}

/// Words errors and collects warnings. A value is known by its address, and its path is looked for only when needed.
pub(super) struct Reporter<'a> {
    pub(super) part: Part,
    text: &'a str,
    document: &'a Value,
    hints: &'a [Hint],
    warnings: Vec<SchemaWarning>,
    seen: HashSet<(*const Value, String)>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(part: Part, text: &'a str, document: &'a Value, hints: &'a [Hint]) -> Self {
        Self { part, text, document, hints, warnings: Vec::new(), seen: HashSet::new() }
    }

    pub(super) fn error(&self, at: &Value, message: impl Into<String>) -> SchemaError {
        let (part, tokens) = self.find(at);
        let position = (part == self.part).then(|| locate(self.text, &tokens));
        SchemaError { position, ..diagnostic(part, &tokens, message.into()) }
    }

    pub(super) fn warn(&mut self, at: &Value, message: impl Into<String>) {
        let message = message.into();
        if self.seen.insert((at, message.clone())) && self.warnings.len() < limits::WARNINGS {
            let (part, tokens) = self.find(at);
            self.warnings.push(diagnostic(part, &tokens, message));
        }
    }

    /// A warning about a part as a whole.
    pub(super) fn note(&mut self, part: Part, message: String) {
        self.warnings.push(Diagnostic::new(part, message));
    }

    pub(super) fn into_warnings(mut self) -> Vec<SchemaWarning> {
        if self.warnings.len() > limits::WARNINGS || self.seen.len() > limits::WARNINGS {
            self.warnings.truncate(limits::WARNINGS);
            self.warnings.push(Diagnostic::new(self.part, "has more warnings than are shown"));
        }
        self.warnings
    }

    fn find(&self, target: &Value) -> (Part, Vec<String>) {
        let hints = self.hints.iter().enumerate().map(|(index, hint)| (Part::Hint(index), &hint.schema));
        let mut found =
            hints.chain([(self.part, self.document)]).filter_map(|(part, top)| Some((part, trail(top, target)?)));
        let (part, mut tokens) = found.next().unwrap_or((self.part, Vec::new()));
        tokens.reverse();
        (part, tokens)
    }
}

fn locate(text: &str, tokens: &[String]) -> Position {
    let mut rest = text.trim_start();
    for token in tokens.iter().take(LOCATED_LEVELS) {
        let item = || serde_json::from_str::<Vec<&RawValue>>(rest).ok()?.get(token.parse::<usize>().ok()?).copied();
        let entry = || serde_json::from_str::<HashMap<String, &RawValue>>(rest).ok()?.remove(token);
        let Some(inner) = entry().or_else(item) else { break };
        rest = inner.get();
    }
    position(text, rest.as_ptr().addr() - text.as_ptr().addr())
}

impl Diagnostic {
    /// Where it is in `text`, the schema that it is about. Only errors come with that, as it takes a pass over the text.
    pub fn locate(&self, text: &str) -> Position {
        let tokens = self.pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"));
        self.position.unwrap_or_else(|| locate(text, &tokens.collect::<Vec<_>>()))
    }
}

fn diagnostic(part: Part, tokens: &[String], message: String) -> Diagnostic {
    let pointer = tokens.iter().map(|token| format!("/{}", token.replace('~', "~0").replace('/', "~1"))).collect();
    Diagnostic { pointer, ..Diagnostic::new(part, message) }
}

/// The keys from `target` up to `value`.
fn trail(value: &Value, target: &Value) -> Option<Vec<String>> {
    let (mut tokens, token) = match value {
        _ if std::ptr::eq(value, target) => return Some(Vec::new()),
        Value::Object(entries) => entries.iter().find_map(|(key, entry)| Some((trail(entry, target)?, key.clone())))?,
        Value::Array(items) => {
            items.iter().zip(0..).find_map(|(item, at)| Some((trail(item, target)?, format!("{at}"))))?
        }
        _ => return None,
    };
    tokens.push(token);
    Some(tokens)
}
