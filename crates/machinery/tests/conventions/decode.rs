use apps_machinery::decode::{self, DecodeError, Decoded, Limit, MAX_DEPTH, MAX_OBJECTS, MAX_VALUES};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{any_json, seeded, soup};

type Decoder = fn(&[u8]) -> Result<Decoded, DecodeError>;
const BOTH: [Decoder; 2] = [decode::json, decode::yaml];

fn yaml(text: &str) -> Value {
    decode::yaml(text.as_bytes()).expect("valid YAML").value
}

#[test]
fn yaml_scalars_mean_what_they_mean_to_kubernetes() {
    let read = yaml(
        "[yes, Off, yEs, 'on', 0644, 08, 0x1F, -0b11, 1_000, 1e3, .5, 1:30, 2024-01-01, ~, !!str 1, !!binary aGk=, -x, +inf]",
    );
    let expected = json!([
        true,
        false,
        "yEs",
        "on",
        420,
        8,
        31,
        -3,
        1000,
        1000,
        0.5,
        "1:30",
        "2024-01-01",
        null,
        "1",
        "hi",
        "-x",
        "+inf"
    ]);
    assert_eq!(read, expected);
    assert_eq!(yaml("{on: 1, 0x10: 2, 'y': 3}"), json!({"true": 1, "16": 2, "y": 3}));
}

#[test]
fn aliases_and_merge_keys_are_expanded() {
    let read = yaml("a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {<<: [*a, *b], q: 3}\nd: *a");
    assert_eq!((&read["c"], &read["d"]), (&json!({"p": 1, "q": 3, "r": 2}), &read["a"]));
}

#[test]
fn what_json_cannot_hold_is_refused_with_its_line() {
    for text in ["a: 1\nb: .inf", "a: 1\n[b]: 2", "a: 1\n~: 2", "a: 1\nb: &b [*b]", "a: 1\n<<: 2", "a: 1\nb: !!int x"] {
        assert!(matches!(decode::yaml(text.as_bytes()), Err(DecodeError::Syntax { line: 2, .. })), "{text}");
    }
    assert_eq!(decode::yaml(b"a: 1\nb: \xff").unwrap_err().to_string(), "invalid UTF-8 at line 2 column 4");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    assert_eq!(yaml("\u{feff}a: |\r\n  x\r\n  z\r\nb: 1\r\n"), json!({"a": "x\nz\n", "b": 1}));
    assert_eq!(decode::json("\u{feff}{\r\n}\r\n".as_bytes()).unwrap().value, json!({}));
}

#[test]
fn a_file_is_split_into_its_documents() {
    let text = "---\n# nothing\n---\na: 1\n---\nb: 2\n";
    let values: Vec<_> =
        decode::yaml_documents(text.as_bytes()).unwrap().into_iter().map(|document| document.value).collect();
    assert_eq!(values, [json!({"a": 1}), json!({"b": 2})]);
    assert_eq!((yaml("a: 1\n---\n]["), yaml("")), (json!({"a": 1}), Value::Null));
}

#[test]
fn repeated_keys_are_reported_and_the_last_wins() {
    let decoded = decode::json(br#"{"a": [{"b": 1, "b": 2}]}"#).unwrap();
    assert_eq!(
        (decoded.value, decoded.duplicates),
        (json!({"a": [{"b": 2}]}), vec![r#"duplicate field "a[0].b""#.into()])
    );
    assert_eq!(decode::yaml(b"a: 1\na: 2").unwrap().duplicates, [r#"line 2: key "a" already set in map"#]);
}

#[test]
fn numbers_take_the_form_in_which_they_are_stored() {
    for decode in BOTH {
        let read = decode(b"[1.0, 1e2, 9223372036854775807, -9223372036854775808, 9223372036854775808]").unwrap().value;
        assert_eq!(read, json!([1, 100, i64::MAX, i64::MIN, 9_223_372_036_854_775_808.0]));
    }
}

#[test]
fn each_limit_admits_its_edge_and_refuses_what_is_past_it() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let repeated = |item: &str, count: usize| format!("[{}]", vec![item; count].join(","));
    let cases = [
        (nested(MAX_DEPTH), nested(MAX_DEPTH + 1), Limit::Depth),
        (nested(1), nested(1000), Limit::Depth),
        (repeated("0", MAX_VALUES - 1), repeated("0", MAX_VALUES), Limit::Values),
        (repeated(r#"{"a":0}"#, MAX_OBJECTS), repeated(r#"{"a":0}"#, MAX_OBJECTS + 1), Limit::Objects),
    ];
    for (edge, past, limit) in cases {
        assert!(decode::json(edge.as_bytes()).is_ok());
        for decode in BOTH {
            assert_eq!(decode(past.as_bytes()).unwrap_err(), limit.into());
        }
    }
    for decode in BOTH {
        assert!(decode(&vec![b'['; 1 << 20]).is_err());
    }
}

#[test]
fn aliases_cannot_multiply_or_deepen_a_document() {
    let chain = |first: &str, count: usize, next: fn(usize) -> String| {
        let levels = (1..count).map(|level| format!("a{level}: &a{level} {}\n", next(level - 1)));
        decode::yaml((format!("a0: &a0 {first}\n") + &String::from_iter(levels)).as_bytes()).unwrap_err()
    };
    assert_eq!(chain("1", 40, |last| format!("[*a{last}, *a{last}]")), Limit::Values.into());
    assert_eq!(chain(&"x".repeat(100_000), 40, |last| format!("[*a{last}, *a{last}]")), Limit::Copies.into());
    assert_eq!(chain("1", 200, |last| format!("[*a{last}]")), Limit::Depth.into());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_reads_the_same_through_both_decoders(value in any_json()) {
        for decode in BOTH {
            prop_assert_eq!(&decode(value.to_string().as_bytes()).unwrap().value, &value);
        }
    }

    #[test]
    fn whatever_yaml_is_accepted_can_be_stored_as_json(
        text in soup(&["a", ": ", "- ", "\n", "  ", "&x ", "*x", "<<", "[", "]", "{", "}", ",", "!!int ", "1e999", "0x", "é", "? "]),
    ) {
        if let Ok(Decoded { value, .. }) = decode::yaml(text.as_bytes()) {
            prop_assert_eq!(decode::json(value.to_string().as_bytes()).unwrap().value, value);
        }
    }
}
