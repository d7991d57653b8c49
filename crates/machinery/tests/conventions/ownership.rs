//! Field ownership, by property.

use apps_machinery::managed::{FieldManager, ListType, Shape, is_readable};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::managed::{keyed, manager, object};
use crate::{any_json, seeded, soup};

fn fields() -> FieldManager {
    manager([("free", Shape::Deduced), ("set", Shape::list(Shape::Deduced, ListType::Set)), ("ports", keyed())])
}

fn config() -> impl Strategy<Value = Value> {
    let some = || {
        prop::sample::subsequence(vec![json!(1), json!(2.5), json!("<a>"), json!("\"b:"), json!(true)], 1..4)
            .prop_shuffle()
    };
    (any_json(), some(), some()).prop_map(|(free, set, ports)| {
        let ports: Value = ports.into_iter().map(|port| json!({"port": port})).collect();
        object(json!({"free": {"value": [free]}, "set": set, "ports": ports}))
    })
}

fn any_fields() -> impl Strategy<Value = Value> {
    let key =
        prop_oneof![Just("f:spec".to_owned()), soup(&["f:", "v:", "k:", "i:", "x:", ".", "1", "{\"a\":1}", "\"", "é"])];
    Just(json!({})).prop_recursive(3, 8, 2, move |inner| {
        prop::collection::btree_map(key.clone(), inner, 0..3).prop_map(Value::from_iter)
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn applying_twice_changes_nothing(first in config(), second in config()) {
        let live = fields().apply(None, &first, "a", false).unwrap();
        let once = fields().apply(Some(&live), &second, "b", true).unwrap();
        prop_assert_eq!(fields().apply(Some(&once), &second, "b", false).unwrap(), once);
    }

    #[test]
    fn a_sole_applier_gets_exactly_its_configuration(first in config(), second in config()) {
        let live = fields().apply(None, &first, "a", false).unwrap();
        prop_assert_eq!(&fields().apply(Some(&live), &second, "a", false).unwrap()["spec"], &second["spec"]);
    }

    #[test]
    fn written_entries_read_back_unchanged(spec in any_json(), config in config()) {
        for mut live in [object(json!({"free": spec, "set": spec, "ports": spec})), config] {
            fields().update(None, &mut live, "a");
            let mut again = live.clone();
            fields().update(Some(&live), &mut again, "b");
            prop_assert_eq!(again, live);
        }
    }

    #[test]
    fn a_clients_entries_are_taken_or_ignored_whole(config in config(), sent in any_fields()) {
        let live = fields().apply(None, &config, "a", false).unwrap();
        let mut new = live.clone();
        new["metadata"]["managedFields"][0]["fieldsV1"] = sent;
        let readable = is_readable(&new);
        fields().update(Some(&live), &mut new, "b");
        prop_assert!(is_readable(&new));
        prop_assert!(readable || new == live);
    }
}
