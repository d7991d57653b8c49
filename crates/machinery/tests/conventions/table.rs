use apps_machinery::table::{Columns, JsonPath};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{any_json, seeded, soup};

fn object() -> Value {
    json!({
        "metadata": {"name": "db", "labels": {"a.io/b": "c"}, "creationTimestamp": "2024-01-01T00:00:00Z"},
        "spec": {"ratio": 2.5, "items": [{"k": "x", "n": 1}, {"k": "y)", "n": 2, "on": true}]},
    })
}

#[test]
fn paths_select_their_first_match() {
    let cases = [
        (r".metadata.labels.a\.io/b", json!("c")),
        (".metadata.labels['a.io/b']", json!("c")),
        (".metadata.labels.*", json!("c")),
        (".spec.items[-1].n", json!(2)),
        (".spec.items[*].on", json!(true)),
        (".spec.items[1:].n", json!(2)),
        (".spec.items[1,0].n", json!(2)),
        (r#".spec.items[?(@.k=="y)")].n"#, json!(2)),
        (".spec.items[?(@.n > 1)].k", json!("y)")),
        (".spec.items[?(@.k != 'x')].n", json!(2)),
        (".spec.items[?(@.on)].n", json!(2)),
        (".spec.items[?(@.on==true)].n", json!(2)),
        ("..on", json!(true)),
        (".spec.items[2]", Value::Null),
        (".spec.ratio[0]", Value::Null),
        (".spec.missing.deeper", Value::Null),
    ];
    for (path, expected) in cases {
        assert_eq!(JsonPath::parse(path).unwrap().first(&object()).unwrap_or(&Value::Null), &expected, "{path}");
    }
}

#[test]
fn a_malformed_path_is_refused() {
    let nested = format!(".a{}", "[?(@".repeat(10_000));
    for path in ["", "spec", ".a[", ".a[x]", ".a[::0]", ".a[?(@.b=1)]", ".a[?(1)]", ".a}", ".a['b]", "....", &nested] {
        assert!(JsonPath::parse(path).is_err(), "{path}");
    }
}

#[test]
fn a_path_that_multiplies_its_matches_gives_up() {
    let deep = (0..50).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(JsonPath::parse(&format!(".a{}", "[0,0]".repeat(50))).unwrap().first(&json!({"a": deep})), None);
}

#[test]
fn cells_have_their_columns_types() {
    let columns = [
        ("string", ".spec.items[0]"),
        ("integer", ".spec.ratio"),
        ("number", ".spec.ratio"),
        ("boolean", ".spec.ratio"),
        ("date", ".metadata.creationTimestamp"),
        ("date", ".metadata.name"),
    ];
    let columns = columns
        .map(|(cell, path)| serde_json::from_value(json!({"name": "C", "type": cell, "jsonPath": path})).unwrap());
    let columns = Columns::compile(&columns).unwrap();
    let mut cells = Vec::new();
    columns.row(&object()).write(&mut cells, "2024-01-01T00:05:30Z".parse().unwrap());
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&cells).unwrap(),
        json!(["db", r#"{"k":"x","n":1}"#, 2, 2.5, null, "5m30s", "<invalid>"])
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_key_can_be_reached(key in "[ -~é]{1,8}", value in any_json()) {
        let escaped = String::from_iter(key.chars().flat_map(|character| ['\\', character]));
        let object = json!({"a": {key: value}});
        for path in [format!(".a.{escaped}"), format!(".a['{escaped}']"), ".a.*".to_owned()] {
            prop_assert_eq!(JsonPath::parse(&path).unwrap().first(&object), Some(&value));
        }
    }

    #[test]
    fn a_path_selects_only_parts_of_the_object(
        path in soup(&[".a", ".b", "..", ".*", "[*]", "[0]", "[-9:", "[", "]", ",", "[?(@", "==", "1", "'", ")]", "\\", "é"]),
        object in any_json(),
    ) {
        if let Some(found) = JsonPath::parse(&format!(".{path}")).ok().and_then(|path| path.first(&object)) {
            prop_assert!(object.to_string().contains(&found.to_string()));
        }
    }
}
