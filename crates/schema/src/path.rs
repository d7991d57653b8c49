//! Paths to values: where a walk is, and what `expose`, `hints` and `fieldPath` select.

use std::fmt;

use apps_machinery::text::cut;

/// Where a value is, displayed as Kubernetes does: `spec.users[0].name`.
#[derive(Clone, Copy, Debug)]
pub enum Path<'a> {
    /// `spec` itself.
    Spec,
    /// A field of an object.
    Field(&'a Path<'a>, &'a str),
    /// An entry of a map. Rules and list types show it in brackets, and keywords like a field.
    Entry(&'a Path<'a>, &'a str),
    /// An item of a list.
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spec => f.write_str("spec"),
            Self::Field(parent, name) => write!(f, "{parent}.{}", printable(name)),
            Self::Entry(parent, key) => write!(f, "{parent}[{}]", printable(key)),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

impl From<&Path<'_>> for String {
    fn from(path: &Path<'_>) -> Self {
        path.to_string()
    }
}

/// `text` cut short, with its control characters escaped: messages end up in headers and terminals.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in cut(text).chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

/// One step of a path that an operator wrote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    /// A field, or one entry of a map.
    Key(String),
    /// `[*]` or `.*`: every item of a list, or every entry of a map.
    Each,
}

impl Segment {
    /// The steps of a path as `expose` and `hints` take it.
    pub fn parse(path: &str) -> Result<Vec<Self>, String> {
        parse(path)
    }
}

/// Parses `.a['b.c'][*].d`. A lone dot is the top.
pub(crate) fn parse(path: &str) -> Result<Vec<Segment>, String> {
    let invalid = |why: &str| format!("\"{}\" is not a path: {why}", printable(path));
    if path.is_empty() {
        return Err(invalid("it is empty"));
    }
    let mut segments = Vec::new();
    let mut rest = if path == "." { "" } else { path };
    while !rest.is_empty() {
        let (segment, after) = if let Some(after) = rest.strip_prefix("[*]") {
            (Segment::Each, after)
        } else if let Some(after) = rest.strip_prefix('[') {
            let (key, after) = quoted(after).ok_or_else(|| invalid("brackets hold * or a quoted name"))?;
            (Segment::Key(key), after)
        } else if let Some(after) = rest.strip_prefix('.') {
            match after.split_at(after.find(['.', '[']).unwrap_or(after.len())) {
                ("", _) => return Err(invalid("a name must follow each dot")),
                ("*", after) => (Segment::Each, after),
                (name, after) => (Segment::Key(name.into()), after),
            }
        } else {
            return Err(invalid("each name follows a dot, as in .auth.database"));
        };
        segments.push(segment);
        rest = after;
    }
    Ok(segments)
}

/// Reads `'name']` and returns the name and what follows.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next().filter(|first| matches!(first, '\'' | '"'))?;
    let mut name = String::new();
    loop {
        match characters.next()? {
            '\\' => name.push(characters.next()?),
            end if end == quote => return Some((name, characters.as_str().strip_prefix(']')?)),
            other => name.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_dots_and_quotes_go_in_brackets() {
        let key = |name: &str| Segment::Key(name.into());
        assert_eq!(
            parse(r#".a['b.\'c'][*].*["*"]"#),
            Ok(vec![key("a"), key("b.'c"), Segment::Each, Segment::Each, key("*")])
        );
        assert_eq!(parse("."), Ok(vec![]));
        for bad in ["", "a", ".a.", "..a", ".a[0]", ".a['b", ".a['b'", ".a[*]b"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
