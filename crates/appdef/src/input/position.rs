//! Where things are in YAML text.

use std::fmt;
use std::ops::ControlFlow;

use serde::Serialize;
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span};

/// A line and a column, in characters, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

impl From<Marker> for Position {
    fn from(marker: Marker) -> Self {
        Self { line: marker.line(), column: marker.col() + 1 }
    }
}

/// A value in the text.
pub struct Node<'a> {
    /// The number of its document among those that are not empty, and then keys and indexes.
    pub path: &'a [String],
    /// Where its key is, or the value itself in a list.
    pub entry: Position,
    /// The same in bytes.
    pub(super) entry_offset: Option<usize>,
    pub(super) scalar: Option<Scalar<'a>>,
}

impl Node<'_> {
    /// The text of a scalar that is not null.
    pub fn text(&self) -> Option<&str> {
        let is_null =
            |it: &&Scalar| matches!(it.style, ScalarStyle::Plain { .. }) && ["", "~", "null"].contains(&it.value);
        self.scalar.as_ref().filter(|it| !is_null(it)).map(|scalar| scalar.value)
    }
}

pub(super) struct Scalar<'a> {
    value: &'a str,
    pub style: ScalarStyle,
    pub span: Span,
}

enum Parent {
    Sequence { next: usize },
    Mapping { key: Option<(String, Marker)> },
}

/// Visits every value, up to the first syntax error. Aliases are not followed.
pub fn nodes(text: &str, mut visit: impl FnMut(&Node) -> ControlFlow<()>) -> Result<(), ScanError> {
    let (mut parents, mut path) = (vec![Parent::Sequence { next: 0 }], Vec::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let start = span.start;
        let (scalar, opens) = match &event {
            // An empty document.
            Event::Scalar { .. } if parents.len() == 1 => continue,
            Event::Scalar { value, style, .. } => (Some(Scalar { value, style: *style, span }), None),
            Event::Alias { .. } => (None, None),
            Event::SequenceStart { .. } => (None, Some(Parent::Sequence { next: 0 })),
            Event::MappingStart { .. } => (None, Some(Parent::Mapping { key: None })),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                parents.pop();
                path.pop();
                continue;
            }
            _ => continue,
        };
        let (name, entry) = match parents.last_mut() {
            Some(Parent::Sequence { next }) => (std::mem::replace(next, *next + 1).to_string(), start),
            Some(Parent::Mapping { key: key @ Some(_) }) => key.take().expect("it is some"),
            Some(Parent::Mapping { key }) if opens.is_none() => {
                *key = Some((scalar.map(|it| it.value.to_owned()).unwrap_or_default(), start));
                continue;
            }
            // A collection as a key, which JSON cannot express.
            _ => break,
        };
        path.push(name);
        if visit(&Node { path: &path, entry: entry.into(), entry_offset: entry.byte_offset(), scalar }).is_break() {
            break;
        }
        match opens {
            Some(parent) => parents.push(parent),
            None => drop(path.pop()),
        }
    }
    Ok(())
}

/// Where the value at `path` is, or else the nearest one above it. `inside` is a place within that value's string.
pub fn locate(text: &str, path: &[String], inside: Option<Position>) -> Position {
    let mut found = Position { line: 1, column: 1 };
    let _ = nodes(text, |node| {
        if path.starts_with(node.path) {
            found = node.entry;
        }
        if path != node.path {
            return ControlFlow::Continue(());
        }
        if let (Some(scalar), Some(inside)) = (&node.scalar, inside) {
            found = within(text, scalar, inside);
        }
        ControlFlow::Break(())
    });
    found
}

/// Every style of scalar keeps the visible characters in order, whatever it does to the space between them.
fn within(text: &str, scalar: &Scalar, inside: Position) -> Position {
    let before = |at: &Position, end: Position| (at.line, at.column) < (end.line, end.column);
    let visible = |(_, character): &(Position, char)| !character.is_whitespace();
    let mut to_pass = placed(scalar.value).take_while(|(at, _)| before(at, inside)).filter(visible).count();

    let mut source = placed(text).skip_while(|(at, _)| before(at, scalar.span.start.into()));
    if matches!(scalar.style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }) {
        source.next();
    }
    while let Some((at, character)) = source.next() {
        let is_visible = match (scalar.style, character) {
            (ScalarStyle::SingleQuoted { .. }, '\'') => source.next().is_some(),
            (ScalarStyle::DoubleQuoted { .. }, '\\') => {
                let escaped = source.next().map_or(' ', |(_, escaped)| escaped);
                let digits = [('x', 2), ('u', 4), ('U', 8)].iter().find(|it| it.0 == escaped).map_or(0, |it| it.1);
                source.by_ref().take(digits).for_each(drop);
                !(escaped.is_whitespace() || "nrt".contains(escaped))
            }
            _ => !character.is_whitespace(),
        };
        if is_visible && to_pass == 0 {
            return at;
        }
        to_pass -= usize::from(is_visible);
    }
    scalar.span.start.into()
}

/// Each character with its position.
pub fn placed(text: &str) -> impl Iterator<Item = (Position, char)> {
    (1..).zip(text.split_inclusive('\n')).flat_map(|(line, text)| {
        (1..).zip(text.chars()).map(move |(column, character)| (Position { line, column }, character))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn character_at(text: &str, path: &[&str], inside: Option<(usize, usize)>) -> char {
        let path: Vec<_> = path.iter().map(ToString::to_string).collect();
        let found = locate(text, &path, inside.map(|(line, column)| Position { line, column }));
        placed(text).find(|(at, _)| *at == found).unwrap().1
    }

    #[test]
    fn a_place_in_a_string_is_found_in_every_style() {
        for (text, inside) in [
            ("a: |- # note\n  {\n\n    \"é\": X }\nb: 1", (3, 8)),
            ("a: >\n  {\"b\":\n  X}\n", (1, 7)),
            ("a: '{\"it''s\": X}'", (1, 10)),
            (r#"{"a": "{\n \"n\u00e9\\\\\": X}"}"#, (2, 10)),
            ("a: &anchor plain\n  X text", (1, 7)),
        ] {
            assert_eq!(character_at(text, &["0", "a"], Some(inside)), 'X', "{text}");
        }
    }

    #[test]
    fn a_missing_field_is_found_at_the_nearest_one_above() {
        let text = "---\n# nothing\n---\na: 1\n---\nb:\n- c: 1\n- {d: {e: 1}, X: {}}\n";
        assert_eq!(character_at(text, &["1", "b", "1", "X", "absent"], None), 'X');
    }
}
