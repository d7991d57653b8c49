//! Flux's messages without the contents of Secrets. Helm and kube-apiserver quote the value that they refuse, and for a
//! failed patch that is the whole Secret.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

static MENTIONS_SECRET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bSecret\b").expect("the pattern is valid"));

/// A quoted value ends at its quote, and the cause after it is worth keeping. Of any other form of value, and of one
/// that was cut short, there is no telling where it ends.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"(?<before>(?:[Vv]alue|key): )"(?:[^"\\]|\\.)*(?:"|\\?$)"#;
    let open_ended = r"(?<lead>[Vv]alue: |\bgot:? |\bfound character )(?:.*)|(?:map\[|[{`]).*";
    Regex::new(&format!("(?s){quoted}|{open_ended}")).expect("the pattern is valid")
});

/// `message` without any value, if it speaks of a Secret.
pub fn redact(message: &str) -> Cow<'_, str> {
    match MENTIONS_SECRET.is_match(message) {
        true => VALUE.replace_all(message, "${before}${lead}(not shown)"),
        false => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_of_value_gets_through_and_the_cause_stays() {
        for (message, expected) in [
            (
                r#"cannot patch "a" with kind Secret: "" is invalid: patch: Invalid value: "{\"data\":{\"k\":\"aHVudGVyMg==\"}}": illegal base64 data"#,
                r#"cannot patch "a" with kind Secret: "" is invalid: patch: Invalid value: (not shown): illegal base64 data"#,
            ),
            (r#"kind Secret: Invalid value: "{\"data\":{\"k\":\"aHVud"#, "kind Secret: Invalid value: (not shown)"),
            ("Secret \"a\": Invalid value: []byte{0x68}: no", "Secret \"a\": Invalid value: (not shown)"),
            (
                "Kind=Secret): .data.k: expected string, got &value{Value:42}",
                "Kind=Secret): .data.k: expected string, got (not shown)",
            ),
            ("in map[data:map[k:hunter2] kind:Secret]\nmore", "in (not shown)"),
            (
                "Secret values: cannot unmarshal !!str `hunter2` into a map",
                "Secret values: cannot unmarshal !!str (not shown)",
            ),
            (r#"Deployment "a": Invalid value: "x": no"#, r#"Deployment "a": Invalid value: "x": no"#),
        ] {
            assert_eq!(redact(message), expected);
        }
    }
}
