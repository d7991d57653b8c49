//! Users' text inside messages.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;

/// How many characters of a user's value a message repeats.
pub const MAX_ECHO: usize = 256;

/// Cuts text after [`MAX_ECHO`] characters and marks the cut.
pub fn cut(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_ECHO) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}

/// Quotes text as Go's `%q` does, after [`cut`]. The result holds no control characters.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in cut(text).chars() {
        match character {
            '"' => quoted.push_str("\\\""),
            '\\' => quoted.push_str("\\\\"),
            '\x07' => quoted.push_str("\\a"),
            '\x08' => quoted.push_str("\\b"),
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            '\x0b' => quoted.push_str("\\v"),
            '\x0c' => quoted.push_str("\\f"),
            '\r' => quoted.push_str("\\r"),
            printable if is_printable(printable) => quoted.push(printable),
            other => {
                let _ = match u32::from(other) {
                    code @ ..0x80 => write!(quoted, "\\x{code:02x}"),
                    code @ ..0x1_0000 => write!(quoted, "\\u{code:04x}"),
                    code => write!(quoted, "\\U{code:08x}"),
                };
            }
        }
    }
    quoted.push('"');
    quoted
}

/// Whether a character is visible, or the plain space.
pub fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // The standard library keeps its table of printable characters behind `escape_debug`, which also escapes a
    // combining mark when nothing comes before it.
    String::from_iter(['a', character]).escape_debug().count() == 2
}

/// Joins messages as Kubernetes' aggregate errors do: each once, and in brackets when there are several.
pub fn aggregate(messages: impl IntoIterator<Item = String>) -> String {
    let mut distinct = Vec::new();
    for message in messages {
        if !distinct.contains(&message) {
            distinct.push(message);
        }
    }
    if distinct.len() > 1 { format!("[{}]", distinct.join(", ")) } else { distinct.concat() }
}

/// The JSON type of a value, for messages.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_what_a_terminal_would_act_on() {
        assert_eq!(
            quote("a\"\\\n\x1b[0m\u{202e}\u{a0}é日e\u{301}"),
            "\"a\\\"\\\\\\n\\x1b[0m\\u202e\\u00a0é日e\u{301}\""
        );
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(cut(&"é".repeat(MAX_ECHO)), "é".repeat(MAX_ECHO));
        assert_eq!(cut(&"é".repeat(MAX_ECHO + 1)), "é".repeat(MAX_ECHO) + "...");
    }
}
