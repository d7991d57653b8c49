use apps_machinery::selector::{
    FieldRequirement, FieldSelector, LabelSelector, Operator, Requirement, SelectableField,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use proptest::prelude::*;
use serde_json::json;

use crate::{seeded, soup};

#[test]
fn every_form_of_label_selector_selects() {
    let labels = json!({"tier": "db", "size": "5", "empty": "", "in": "notin"});
    let selects = |text: &str| LabelSelector::parse(text).unwrap().matches(&labels);
    for text in [
        "",
        " ",
        "tier",
        "!x",
        "tier=db",
        "tier == db",
        "x!=1",
        "tier in (a, db)",
        "x notin (a)",
        "size>4,size<6",
        "empty=",
        "empty in ()",
        "empty in (a,)",
        "in in (notin)",
    ] {
        assert!(selects(text), "{text}");
    }
    for text in
        ["x", "!tier", "tier=", "tier!=db", "x in (a,)", "tier notin (db)", "size>5", "size<5", "tier>1", "tier,x"]
    {
        assert!(!selects(text), "{text}");
    }
}

#[test]
fn a_malformed_label_selector_is_refused() {
    for text in [
        ",",
        "a,",
        "a b",
        "!a=b",
        "a=b=c",
        "a in b",
        "a in (b",
        "a in (b c)",
        "a>b",
        "a>",
        "-a",
        "a=-b",
        "a/b/c",
        "a\0",
    ] {
        assert!(LabelSelector::parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_structured_selector_is_checked_like_a_written_one() {
    let convert = |selector| LabelSelector::try_from(&serde_json::from_value::<meta::LabelSelector>(selector).unwrap());
    let both = json!({"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "NotIn", "values": ["e", "d"]}]});
    assert_eq!(convert(both).unwrap().to_string(), "a=b,c notin (d,e)");
    assert!(convert(json!({"matchLabels": {"a": "b,c"}})).is_err());
    assert!(convert(json!({"matchExpressions": [{"key": "c", "operator": "In"}]})).is_err());
    assert!(convert(json!({"matchExpressions": [{"key": "c", "operator": "Near"}]})).is_err());
}

#[test]
fn field_selectors_know_name_and_namespace() {
    let selector = FieldSelector::parse("metadata.name==a,,metadata.namespace!=b").unwrap();
    assert!(selector.matches("c", "a") && !selector.matches("b", "a") && !selector.matches("c", "c"));
    assert_eq!((selector.exact(SelectableField::Name), selector.exact(SelectableField::Namespace)), (Some("a"), None));
    for text in ["spec.a=1", "metadata.name", "metadata.name=a=b", r"metadata.name=\a", r"metadata.name=a\"] {
        assert!(FieldSelector::parse(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_accepted_label_selector_prints_as_itself(
        text in soup(&["a", "b.io/c", "1", "a", ",", ",", "=", "!=", "!", ">", " in (", " notin (", ")", " ", "é"]),
    ) {
        if let Ok(selector) = LabelSelector::parse(&text) {
            prop_assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector));
        }
    }

    #[test]
    fn no_key_or_value_can_add_a_requirement(
        key in "[ab]{1,2}[,=!]?|in",
        operator in prop::sample::select(&[Operator::In, Operator::NotIn, Operator::Exists, Operator::LessThan][..]),
        values in prop::collection::vec("[a1]{0,2}|[a,)( =]{3}|notin", 0..3),
    ) {
        if let Ok(requirement) = Requirement::new(key, operator, values) {
            prop_assert_eq!(LabelSelector::parse(&requirement.to_string()), Ok(LabelSelector::from_iter([requirement])));
        }
    }

    #[test]
    fn any_field_value_survives_printing(terms in prop::collection::vec((any::<bool>(), r"[a\\,=!é ]{0,6}"), 0..3)) {
        let requirement = |(equal, value)| FieldRequirement { field: SelectableField::Name, equal, value };
        let selector: FieldSelector = terms.into_iter().map(requirement).collect();
        prop_assert_eq!(FieldSelector::parse(&selector.to_string()), Ok(selector));
    }
}
