//! `secretKey()` and `output()`.

use apps_api::values::{Held, Source};
use apps_api::{Kind, Release};
use serde_json::{Value, json};

use crate::rollout::roll_out;
use crate::{assert_has, create, kind, mapping, patched, update, values};

fn shop() -> Kind {
    let password = json!({"type": "string", "minLength": 30});
    let db = json!({"anyOf": [{"required": ["password"], "properties": {"password": password}}]});
    let schema = json!({"required": ["db"], "properties": {"db": db, "motd": {"x-apps-templates": true}}});
    let template = json!({
        "db": {"password": "${output('Db', spec.database, 'password')}", "user": "shop"},
        "admin": "${secretKey(spec.?secret, 'password')}",
        "motd": "${spec.?b.optMap(name, secretKey(name, 'motd'))}",
    });
    let release = json!({"mergeSpec": false, "values": template, "template": {"valuesFrom": [{"kind": "Secret", "name": "own"}]}});
    kind(&json!({"application": {"valuesSchema": schema.to_string()}, "release": release}))
}

fn new_sources(kind: &Kind, release: &Release, patch: &Value) -> Vec<Source> {
    let (new, old) = patched(kind, release, patch).unwrap();
    kind.new_references(release, &old, &new).unwrap().into_iter().map(|reference| reference.source).collect()
}

#[test]
fn a_release_names_one_secret_after_its_references() {
    let kind = shop();
    let first = create(&kind, &json!({"database": "main"})).unwrap();
    assert_eq!(values(&first), json!({"db": {"user": "shop"}}));
    let name = kind.layout.values_secret(&first).unwrap();
    assert!(name.starts_with("apps.example.io.values.shop-a."));
    assert_eq!(
        json!(first.spec)["valuesFrom"],
        json!([{"kind": "Secret", "name": "own"}, {"kind": "Secret", "name": name}])
    );

    assert_eq!(new_sources(&kind, &first, &json!({"spec": {"size": "large"}})), []);
    let edit = json!({"spec": {"secret": "admin"}});
    assert_eq!(new_sources(&kind, &first, &edit), [Source::Secret("admin".into())]);
    let second = update(&kind, &first, &edit).unwrap();
    assert_ne!(json!(second.spec)["valuesFrom"][1]["name"], name);
    assert_eq!(json!(second.spec)["valuesFrom"].as_array().unwrap().len(), 2);

    assert_has(&create(&kind, &json!({"database": "../x"})).unwrap_err(), &["\"../x\" is not the name of an object"]);
    let without = roll_out(&mapping(&json!({"a": 1})), &second).unwrap().release;
    assert_eq!((json!(without.spec)["valuesFrom"].take(), kind.layout.references(&without)), (Value::Null, vec![]));
}

#[test]
fn a_rollout_adds_no_reference_to_a_name_that_a_tenant_chose() {
    let stored = create(&mapping(&json!({"a": 1})), &json!({"secret": "theirs"})).unwrap();
    let spelled_out = roll_out(&mapping(&json!({"a": "${secretKey('licence', 'key')}"})), &stored).unwrap().release;
    assert!(json!(spelled_out.spec)["valuesFrom"].is_array());
    for name in ["spec.secret", "metadata.name", "release.name", "metadata.labels.tier"] {
        let kind = mapping(&json!({"a": format!("${{secretKey({name}, 'key')}}")}));
        assert!(matches!(roll_out(&kind, &stored), Err(Held::AwaitsWrite(_))), "{name}");
    }

    // An administrator who labels every object lends no rights. A request to reconcile does, and is checked.
    let kind = mapping(&json!({"a": "${secretKey(spec.secret, 'key')}"}));
    let label = json!({"metadata": {"labels": {"a": "b"}}});
    assert_eq!(kind.layout.references(&update(&kind, &stored, &label).unwrap()), []);
    let request = json!({"metadata": {"annotations": {"apps.example.io/reconcile-requested-at": "1"}}});
    assert_eq!(new_sources(&kind, &stored, &request), [Source::Secret("theirs".into())]);
    let written = update(&kind, &stored, &request).unwrap();
    roll_out(&mapping(&json!({"moved": "${secretKey(spec.secret, 'other')}"})), &written).unwrap();

    // With a new chart the write comes first, and the rollout then has its leave.
    let release = json!({"chartRef": {"name": "two"}, "values": {"x": "${secretKey(spec.secret, 'key')}"}});
    let upgrade = crate::kind(&json!({"release": release}));
    assert_eq!(new_sources(&upgrade, &stored, &request), [Source::Secret("theirs".into())]);
    let waiting = update(&upgrade, &stored, &request).unwrap();
    assert_eq!(json!(waiting.spec), json!(stored.spec));
    assert_eq!(kind.layout.references(&roll_out(&upgrade, &waiting).unwrap().release).len(), 1);
}

#[test]
fn the_copy_is_judged_as_values_are_and_no_refusal_quotes_it() {
    let kind = shop();
    let release = create(&kind, &json!({"database": "main", "b": "texts"})).unwrap();
    let copy = |password: &str| {
        let texts = kind.layout.references(&release).into_iter().zip([password.to_owned(), "{{ marked }}".to_owned()]);
        kind.referenced_values(&release, &Vec::from_iter(texts)).map_err(|error| error.to_string())
    };
    let long = "hunter2".repeat(5);
    let expected = format!(r#"{{"db":{{"password":"{long}\n\u2028😀"}},"motd":"{{{{ marked }}}}"}}"#);
    assert_eq!(copy(&format!("{long}\n\u{2028}😀")).unwrap(), expected);
    for (password, fault) in [
        ("hunter2".to_owned(), "values.db"),
        (long.clone() + "{{", "templated-values"),
        (long + "\u{85}", "Flux cannot read"),
    ] {
        let refusal = copy(&password).unwrap_err();
        assert_has(&refusal, &[fault, "password of Db \"main\""]);
        assert!(!refusal.contains("hunter2"), "{refusal}");
    }
}
