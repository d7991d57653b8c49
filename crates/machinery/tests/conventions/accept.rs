use apps_machinery::accept::{Encoding, Form, negotiate};
use proptest::prelude::*;

use crate::{seeded, soup};

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

#[test]
fn the_most_wanted_clause_that_can_be_served_wins() {
    let partial = "as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
    let cases = [
        (String::new(), Encoding::Json, Form::Object),
        ("application/vnd.kubernetes.protobuf, */*".into(), Encoding::Json, Form::Object),
        (format!("{TABLE},application/json"), Encoding::Json, Form::Table),
        (format!("{TABLE};q=0.5,application/yaml"), Encoding::Yaml, Form::Object),
        ("*/*, application/yaml".into(), Encoding::Yaml, Form::Object),
        (
            format!("application/vnd.kubernetes.protobuf;{partial},application/json;{partial}"),
            Encoding::Json,
            Form::MetadataList,
        ),
        ("application/json;as=Table;v=v2;g=meta.k8s.io,application/json".into(), Encoding::Json, Form::Object),
    ];
    for (header, encoding, form) in cases {
        let accepted = negotiate(&header).unwrap();
        assert_eq!((accepted.encoding, accepted.form), (encoding, form), "{header}");
    }
    for header in ["text/html", "application/json;as=Table", "application/json;stream=x", ";;,"] {
        assert_eq!(negotiate(header).unwrap_err().code(), 406, "{header}");
    }
}

const TOKENS: &[&str] = &[
    "application/json",
    "application/yaml",
    "*/*",
    "text/x",
    TABLE,
    ",",
    ";",
    " ",
    "q=",
    "0.5",
    "NaN",
    "as=",
    "v=v1",
    "é",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn clauses_that_cannot_be_served_change_nothing(header in soup(TOKENS)) {
        prop_assume!(!header.is_empty());
        prop_assert_eq!(negotiate(&format!("application/cbor;q=1,{header},text/html")), negotiate(&header));
    }

    #[test]
    fn a_wildcard_always_gets_an_answer(header in soup(TOKENS)) {
        let with_fallback = negotiate(&format!("{header},*/*;q=0")).unwrap();
        prop_assert_eq!(with_fallback, negotiate(&header).unwrap_or_default());
    }
}
