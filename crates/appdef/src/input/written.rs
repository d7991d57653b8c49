//! How a string is written in a file, and in which bytes.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use serde_json::value::RawValue;
use serde_saphyr::granit_parser::ScalarStyle;

use super::{Manifest, nodes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Plain,
    SingleQuoted,
    /// Also any string in JSON.
    DoubleQuoted,
    /// With the indentation of its lines, unless it is empty.
    Block {
        indent: Option<usize>,
    },
}

/// A scalar in a file.
pub struct Written {
    /// With its quotes, or from a block's header on. An anchor or a tag is outside it.
    pub range: Range<usize>,
    pub notation: Notation,
    pub key_indent: usize,
}

impl Manifest {
    /// The scalar at a field, unless it comes from an alias.
    pub fn written(&self, field: &[String]) -> Option<Written> {
        let path = [&self.path, field].concat();
        let found = in_json(&self.text, &path[1..]).or_else(|| in_yaml(&self.text, &path))?;
        Some(Written { range: self.offset + found.range.start..self.offset + found.range.end, ..found })
    }
}

fn in_json(text: &str, path: &[String]) -> Option<Written> {
    let found = path.iter().try_fold(text, |text, step| {
        let inner = match step.parse::<usize>() {
            Ok(index) => *serde_json::from_str::<Vec<&RawValue>>(text).ok()?.get(index)?,
            Err(_) => *serde_json::from_str::<HashMap<String, &RawValue>>(text).ok()?.get(step)?,
        };
        Some(inner.get())
    })?;
    let start = found.as_ptr().addr() - text.as_ptr().addr();
    Some(Written { range: start..start + found.len(), notation: Notation::DoubleQuoted, key_indent: 0 })
}

fn in_yaml(text: &str, path: &[String]) -> Option<Written> {
    let mut found = None;
    let _ = nodes(text, |node| {
        if node.path != path {
            return ControlFlow::Continue(());
        }
        found = node.scalar.as_ref().and_then(|scalar| {
            let (start, end) = (scalar.span.start.byte_offset()?, scalar.span.end.byte_offset()?);
            let (start, notation) = match scalar.style {
                ScalarStyle::Plain { .. } => (start, Notation::Plain),
                ScalarStyle::SingleQuoted { .. } => (start, Notation::SingleQuoted),
                ScalarStyle::DoubleQuoted { .. } => (start, Notation::DoubleQuoted),
                _ => (header(text, node.entry_offset?)?, Notation::Block { indent: scalar.span.indent }),
            };
            Some(Written { range: start..end, notation, key_indent: node.entry.column - 1 })
        });
        ControlFlow::Break(())
    });
    found
}

/// Where the header of a block is, after its key. The parser's span starts below it.
fn header(text: &str, mut from: usize) -> Option<usize> {
    loop {
        from += text[from..].find(['|', '>', '#'])?;
        if !text[from..].starts_with('#') {
            return Some(from);
        }
        from += text[from..].find(['\r', '\n'])?;
    }
}
