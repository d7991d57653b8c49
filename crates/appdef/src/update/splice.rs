//! Replacing one string in YAML or JSON text, and no other byte.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use crate::Finding;
use crate::input::{self, Manifest, Notation, Written};

const BREAKS: [char; 2] = ['\r', '\n'];

/// A file's text, and the objects in it.
pub struct Document {
    pub text: String,
    pub manifests: Vec<Manifest>,
}

impl Document {
    pub fn parse(name: &str, text: String) -> Result<Self> {
        Ok(Self { manifests: input::parse(name, &text)?, text })
    }

    /// The document with another string at a dotted path in one of its objects, in the same notation if that can hold it.
    ///
    /// A result counts only if it reads back as it should.
    pub fn with(self, object: usize, path: &str, value: &str) -> Result<Self> {
        let (manifest, field) = (&self.manifests[object], input::steps(path));
        let pointer = format!("/{}", field.join("/"));
        let old = manifest.text_at(&pointer);
        // A string on one line stays on one line.
        let value = if old.contains('\n') || value.trim_end().contains('\n') { value } else { value.trim_end() };
        if old == value {
            return Ok(self);
        }
        let is_right = |edited: &Self| {
            let mut pairs = self.manifests.iter().zip(&edited.manifests);
            edited.manifests.len() == self.manifests.len()
                && edited.manifests[object].text_at(&pointer) == value
                && pairs.all(|(before, after)| same_but(&before.value, &after.value, (old, value)))
        };
        let attempts = manifest.written(&field).into_iter().flat_map(|at| attempts(&self.text, &at, value));
        attempts.filter_map(|text| Self::parse(&manifest.file, text).ok()).find(is_right).ok_or_else(|| {
            let message = format!("{path} cannot be replaced where it is. Write it out, with no alias or merge key");
            Finding::at(&manifest.file, Some(manifest.locate(&field, None)), message)
        })
    }
}

/// An alias of the string follows it, as its author meant.
fn same_but(before: &Value, after: &Value, change: (&str, &str)) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            before.keys().eq(after.keys()) && before.values().zip(after.values()).all(|(a, b)| same_but(a, b, change))
        }
        (Value::Array(before), Value::Array(after)) => {
            before.len() == after.len() && before.iter().zip(after).all(|(a, b)| same_but(a, b, change))
        }
        _ => before == after || (before == change.0 && after == change.1),
    }
}

/// The whole text with the value in each notation that may do, the best first.
fn attempts(text: &str, at: &Written, value: &str) -> Vec<String> {
    let inline = |new: &str| [&text[..at.range.start], new, &text[at.range.end..]].concat();
    let (is_bare, is_one_line) = (!value.contains(needs_escape), !value.contains('\n'));
    let is_word = value.chars().all(|it| it.is_ascii_alphanumeric() || ".+-".contains(it));
    let quoted = double_quoted(value);
    let attempts = match at.notation {
        Notation::Block { .. } => vec![is_bare.then(|| block(text, at, value)), Some(unblock(text, at, &quoted))],
        Notation::DoubleQuoted => vec![Some(inline(&quoted))],
        Notation::Plain | Notation::SingleQuoted => vec![
            (is_word && at.notation == Notation::Plain).then(|| inline(value)),
            (is_bare && is_one_line).then(|| inline(&format!("'{}'", value.replace('\'', "''")))),
            // Inside a flow mapping this does not read back.
            (is_bare && !is_one_line).then(|| block(text, at, value)),
            Some(inline(&quoted)),
        ],
    };
    attempts.into_iter().flatten().collect()
}

/// What YAML forbids, or kubectl's YAML 1.1 takes for a line break.
fn needs_escape(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Both JSON and YAML.
fn double_quoted(value: &str) -> String {
    Value::from(value).to_string().chars().fold(String::new(), |mut quoted, character| {
        match needs_escape(character) {
            true => drop(write!(quoted, "\\u{:04x}", u32::from(character))),
            false => quoted.push(character),
        }
        quoted
    })
}

/// What stays around a scalar: the text before it, the rest of its header's line, and what follows its last line.
fn around<'a>(text: &'a str, at: &Written, with_blank_lines: bool) -> [&'a str; 3] {
    let line_end = |from: usize| text[from..].find(BREAKS).map_or(text.len(), |length| from + length);
    let (header_end, indent, keeps) = match at.notation {
        Notation::Block { indent } => {
            let after = text[at.range.start + 1..].trim_start_matches(|it: char| "+-123456789".contains(it));
            let end = text.len() - after.len();
            (end, indent, text[at.range.start..end].contains('+'))
        }
        _ => (at.range.end, None, false),
    };
    let rest_end = line_end(header_end);
    let mut end = line_end(text[..at.range.end].trim_end_matches([' ', '\t', '\r', '\n']).len().max(header_end));
    // Blank lines below are the author's spacing, unless they are part of the old value or would be of the new.
    let mut next = end;
    while let Some(line) = ["\r\n", "\n", "\r"].iter().find_map(|it| text[next..].strip_prefix(it)) {
        let start = text.len() - line.len();
        next = line_end(start);
        if line.is_empty() || !text[start..next].trim_matches([' ', '\t']).is_empty() {
            break;
        }
        if keeps || with_blank_lines || indent.is_some_and(|indent| next - start > indent) {
            end = next;
        }
    }
    [&text[..at.range.start], &text[header_end..rest_end], &text[end..]]
}

fn unblock(text: &str, at: &Written, scalar: &str) -> String {
    let [before, rest, after] = around(text, at, false);
    [before, scalar, rest, after].concat()
}

fn block(text: &str, at: &Written, value: &str) -> String {
    let indent = match at.notation {
        Notation::Block { indent: Some(indent) } => indent,
        _ => at.key_indent + 2,
    };
    let chomping = match value.len() - value.trim_end_matches('\n').len() {
        0 => "-",
        1 => "",
        _ => "+",
    };
    let starts_blank = value.trim_start_matches('\n').starts_with([' ', '\t']);
    let depth = if starts_blank { indent.saturating_sub(at.key_indent).to_string() } else { String::new() };
    let [before, rest, after] = around(text, at, chomping == "+");
    let line_break = match before.rfind(BREAKS).map_or("", |last| &before[..=last]) {
        above if above.ends_with("\r\n") => "\r\n",
        above if above.ends_with('\r') => "\r",
        _ => "\n",
    };
    let mut edited = format!("{before}|{depth}{chomping}{rest}");
    for line in value.lines() {
        let _ = write!(edited, "{line_break}{:width$}{line}", "", width = if line.is_empty() { 0 } else { indent });
    }
    edited + if after.is_empty() && chomping != "-" { line_break } else { after }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const HEAD: &str = "apiVersion: v1\nkind: A\n";

    fn edited(text: &str, value: &str) -> Result<String> {
        let document = Document::parse("file", format!("{HEAD}{text}"))?.with(0, "a.b", value)?;
        Ok(document.text[HEAD.len()..].to_owned())
    }

    #[test]
    fn the_notation_and_all_around_it_stay() {
        for (text, value, expected) in [
            ("a: {b: 1.0.0, c: é} # x", "2.0.0+b", "a: {b: 2.0.0+b, c: é} # x"),
            ("a:\n  é: 1\n  b: '1.0.0'  # x\n", "2.0.0", "a:\n  é: 1\n  b: '2.0.0'  # x\n"),
            ("a:\n  b: &v \"1.0.0\" # x\nc: *v\n", "2.0.0", "a:\n  b: &v \"2.0.0\" # x\nc: *v\n"),
            ("a:\n  b: '{}'\n", "{\"it's\":1}\n", "a:\n  b: '{\"it''s\":1}'\n"),
            ("a:\n  b: '{}' # x\n  c: 1\n", "p\nq\n", "a:\n  b: | # x\n    p\n    q\n  c: 1\n"),
            ("a: {b: '{}',\n  c: 1}\n", "p\nq\n", "a: {b: \"p\\nq\\n\",\n  c: 1}\n"),
            ("a:\n b: | # x|\n     o\n\n # y\n c: 1", "p\n\nq\n", "a:\n b: | # x|\n     p\n\n     q\n\n # y\n c: 1"),
            ("a:\r\n  b: >-\r\n    o\r\n    o\r\nc: 1\r\n", "p\nq\n", "a:\r\n  b: |\r\n    p\r\n    q\r\nc: 1\r\n"),
            ("a:\n  b: |+\n    o\n\n\nc: 1\n", " p\nq", "a:\n  b: |2-\n     p\n    q\nc: 1\n"),
            ("a:\n  b: |\n  c: 1\n", "p\nq\n", "a:\n  b: |\n    p\n    q\n  c: 1\n"),
            ("a:\n  b: # >\n    |\n    o\n", "p\n", "a:\n  b: # >\n    |\n    p\n"),
            ("a:\n  b: | # x\n    o\nc: 1\n", "p\u{85}\nq\n", "a:\n  b: \"p\\u0085\\nq\\n\" # x\nc: 1\n"),
        ] {
            assert_eq!(edited(text, value).unwrap(), expected);
        }
    }

    #[test]
    fn an_alias_is_refused_by_its_place() {
        for text in ["v: &v 1.0.0\na: {b: *v}", "v: &v {b: 1.0.0}\na: {<<: *v}"] {
            let refusal = edited(text, "2.0.0").unwrap_err().to_string();
            assert!(refusal.starts_with("file:4:") && refusal.contains("a.b cannot be replaced"), "{refusal}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_can_follow_any_other(values in prop::collection::vec("[a \n\n\t#:'\"|é-]{0,8}a\n[ \na]{0,3}b?\n{0,2}", 1..4)) {
            let (above, below) = ("a: # above\n  b: ", "  # below\n  c: 1\n");
            let mut text = format!("{above}|\n    old\n{below}");
            for value in values.iter().map(|value| format!("{value}\nz{value}")) {
                text = edited(&text, &value).unwrap();
                prop_assert!(text.starts_with(&format!("{above}|")) && text.ends_with(below), "{text}");
                let read = input::parse("file", &format!("{HEAD}{text}")).unwrap();
                prop_assert_eq!(read[0].text_at("/a/b"), value);
            }
        }
    }
}
