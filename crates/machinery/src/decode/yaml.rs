//! YAML, built from the parser's events without recursion.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle};

use super::{Budget, DecodeError, Decoded, MAX_DUPLICATES, check_depth, scalar, without_bom};
use crate::text::quote;

/// Reads the first YAML document, as Kubernetes and Helm do. Input without one is null.
pub fn yaml(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    Ok(read(bytes, 1)?.pop().unwrap_or_default())
}

/// Reads every document of a YAML file, leaving out the empty ones. The limits hold for each document.
pub fn yaml_documents(bytes: &[u8]) -> Result<Vec<Decoded>, DecodeError> {
    let mut documents = read(bytes, usize::MAX)?;
    documents.retain(|document| !document.value.is_null());
    Ok(documents)
}

fn read(bytes: &[u8], at_most: usize) -> Result<Vec<Decoded>, DecodeError> {
    let bytes = without_bom(bytes);
    let text = str::from_utf8(bytes).map_err(|error| {
        let lines = || bytes[..error.valid_up_to()].split(|byte| *byte == b'\n');
        syntax("invalid UTF-8", Marker::new(0, lines().count(), lines().next_back().map_or(0, <[u8]>::len)))
    })?;
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.block_scalar_eof_without_line_feed = true;
    // The parser looks ahead through flow collections, and would otherwise meet its own limit before we meet ours.
    options.flow_nesting_limit = 4096;

    let (mut documents, mut builder) = (Vec::new(), Builder::default());
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| syntax(error.info(), *error.marker()))?;
        if matches!(event, Event::DocumentEnd { .. }) {
            check_depth(&builder.document.value)?;
            documents.push(std::mem::take(&mut builder).document);
            if documents.len() == at_most {
                break;
            }
        } else {
            builder.accept(event, span.start)?;
        }
    }
    Ok(documents)
}

fn syntax(message: impl Into<String>, at: Marker) -> DecodeError {
    DecodeError::Syntax { message: message.into(), line: at.line(), column: at.col() + 1 }
}

#[derive(Default)]
struct Builder {
    document: Decoded,
    open: Vec<Open>,
    anchors: HashMap<usize, Value>,
    budget: Budget,
}

/// A sequence or mapping whose end has not come yet.
struct Open {
    content: Content,
    anchor: usize,
    start: Marker,
}

enum Content {
    Sequence(Vec<Value>),
    Mapping(Map<String, Value>, Expect),
}

enum Expect {
    Key,
    ValueOf(String),
    /// The value of a `<<` key.
    Merge,
}

impl Builder {
    fn accept(&mut self, event: Event<'_>, at: Marker) -> Result<(), DecodeError> {
        match event {
            Event::SequenceStart { anchor_id, .. } => self.begin(Content::Sequence(Vec::new()), anchor_id, at),
            Event::MappingStart { anchor_id, .. } => {
                self.begin(Content::Mapping(Map::new(), Expect::Key), anchor_id, at)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some(Open { content: Content::Sequence(items), anchor, start }) => {
                    self.finish(items.into(), anchor, start)
                }
                Some(Open { content: Content::Mapping(map, _), anchor, start }) => {
                    self.finish(map.into(), anchor, start)
                }
                None => Ok(()),
            },
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let tag = match &tag {
                    Some(tag) => tag.core_suffix().or(tag.suffix().eq("binary").then_some("binary")).or(Some("str")),
                    None => (!matches!(style, ScalarStyle::Plain { .. })).then_some("str"),
                };
                if let Some(Open { content: Content::Mapping(_, expect @ Expect::Key), .. }) = self.open.last_mut()
                    && tag.is_none()
                    && value == "<<"
                {
                    *expect = Expect::Merge;
                    return Ok(());
                }
                self.finish(scalar::resolve(&value, tag).map_err(|why| syntax(why, at))?, anchor_id, at)
            }
            Event::Alias { anchor_id, .. } => {
                let value =
                    self.anchors.get(&anchor_id).ok_or_else(|| syntax("an anchor's value contains itself", at))?;
                self.budget.copy(value, self.open.len())?;
                self.place(value.clone(), at)
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, content: Content, anchor: usize, start: Marker) -> Result<(), DecodeError> {
        Budget::nest(self.open.len())?;
        self.open.push(Open { content, anchor, start });
        Ok(())
    }

    fn finish(&mut self, value: Value, anchor: usize, at: Marker) -> Result<(), DecodeError> {
        if !matches!(self.open.last(), Some(Open { content: Content::Mapping(_, Expect::Key), .. })) {
            self.budget.count(&value)?;
        }
        if anchor != 0 {
            self.budget.copy(&value, 0)?;
            self.anchors.insert(anchor, value.clone());
        }
        self.place(value, at)
    }

    fn place(&mut self, value: Value, at: Marker) -> Result<(), DecodeError> {
        match self.open.last_mut().map(|open| &mut open.content) {
            None => self.document.value = value,
            Some(Content::Sequence(items)) => items.push(value),
            Some(Content::Mapping(map, expect)) => match std::mem::replace(expect, Expect::Key) {
                Expect::Key => *expect = Expect::ValueOf(key(value).ok_or_else(|| syntax("JSON has no such key", at))?),
                Expect::ValueOf(key) => {
                    let duplicates = &mut self.document.duplicates;
                    if map.contains_key(&key) && duplicates.len() < MAX_DUPLICATES {
                        duplicates.push(format!("line {}: key {} already set in map", at.line(), quote(&key)));
                    }
                    map.insert(key, value);
                }
                Expect::Merge => {
                    merge(map, value)
                        .ok_or_else(|| syntax("map merge requires map or sequence of maps as the value", at))?;
                }
            },
        }
        Ok(())
    }
}

fn key(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// As in go-yaml, merged keys replace those written before the `<<`, and of several sources the first wins.
fn merge(into: &mut Map<String, Value>, sources: Value) -> Option<()> {
    let sources = match sources {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else { return None };
        into.extend(source);
    }
    Some(())
}
