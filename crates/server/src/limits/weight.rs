//! The memory that a request takes. A write's size on the wire says little: 7 bytes of JSON can be 700 once parsed, and a
//! write holds several copies of the object.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// A node of a B-tree, which has room for eleven keys.
const OBJECT_BYTES: usize = 700;
const VALUE_BYTES: usize = 100;

/// About how many bytes JSON takes once it is parsed. Punctuation in strings makes it err on the high side.
fn of_json(text: &[u8]) -> usize {
    let count = |is_mark: fn(&&u8) -> bool| text.iter().filter(is_mark).count();
    text.len() + OBJECT_BYTES * count(|byte| **byte == b'{') + VALUE_BYTES * count(|byte| matches!(byte, b',' | b'['))
}

/// Likewise for a release, whose annotations unpack to this many more bytes.
pub fn of_release(json: &[u8], unpacked: usize) -> usize {
    of_json(json) + unpacked * OBJECT_BYTES / 16
}

/// Likewise for any body. There is no telling what a patch's `copy` or a YAML alias adds.
pub fn of_body(body: &[u8]) -> usize {
    match serde_json::from_slice::<IgnoredAny>(body) {
        Ok(_) if body.trim_ascii().starts_with(b"[") && may_copy(body) => usize::MAX,
        Ok(_) => of_json(body),
        Err(_) if may_alias(body) => usize::MAX,
        Err(_) => body.len() * OBJECT_BYTES / 4,
    }
}

fn may_copy(patch: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Operation<'a> {
        #[serde(borrow)]
        op: Cow<'a, str>,
    }
    serde_json::from_slice::<Vec<Operation<'_>>>(patch).map_or(true, |all| all.iter().any(|it| it.op == "copy"))
}

/// Whether some `&name` and some `*name` start alike. Parsers differ on where a name ends, but not on where it starts.
fn may_alias(yaml: &[u8]) -> bool {
    let after = |mark: u8| yaml.windows(2).filter(move |pair| pair[0] == mark).map(|pair| pair[1]);
    let anchors: HashSet<u8> = after(b'&').filter(|first| !b" \t\r\n".contains(first)).collect();
    after(b'*').any(|first| anchors.contains(&first))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::HEAVY;

    #[test]
    fn what_grows_when_parsed_is_heavy() {
        let dense = format!("[{}0]", r#"{"a":0},"#.repeat(2000));
        let copy = r#"[{"op":"copy","from":"/spec","path":"/spec/a"}]"#;
        for heavy in [&dense, copy, &copy.replace('y', "\\u0079"), "a: &a [0]\nb: *a", &"- a: 0\n".repeat(2000)] {
            assert!(of_body(heavy.as_bytes()) >= HEAVY, "{heavy:.50}");
        }
    }

    #[test]
    fn everyday_bodies_are_light() {
        for light in [
            "",
            r#"[{"op":"add","path":"/spec/a","value":"copy \u0026 paste"}]"#,
            r#"{"spec":{"method":"copy","schedule":"* * * * *"}}"#,
            "spec:\n  schedule: '* *'\n  run: a && rm *",
        ] {
            assert!(of_body(light.as_bytes()) < HEAVY / 100, "{light}");
        }
    }
}
