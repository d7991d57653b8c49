//! An edit to `release.values`, and the objects that exist.

use apps_api::rollout::{Baseline, Change, RolloutState};
use apps_api::settings::Declared;
use apps_api::values::Held;
use apps_api::versions::Stays;
use apps_api::{Kind, Release};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{assert_has, create, kind, update, values};

pub fn roll_out(kind: &Kind, release: &Release) -> Result<Change, Held> {
    kind.forward(release, &Declared::default(), Timestamp::UNIX_EPOCH).map_err(|stays| match stays {
        Stays::Incompatible(held) => held,
        other => panic!("{other}"),
    })
}

fn is_stale(kind: &Kind, release: &Release) -> bool {
    let baseline = Baseline::observe(None, kind.release.as_ref().unwrap(), &kind.rollout, Timestamp::UNIX_EPOCH);
    RolloutState::of(release, &kind.layout).is_stale(&baseline)
}

fn of_chart(chart: &str, values: &Value) -> Kind {
    kind(&json!({"release": {"chartRef": {"name": chart}, "values": values}}))
}

#[test]
fn adding_values_and_removing_them_again_changes_no_spec() {
    let (plain, computed) =
        (kind(&json!({})), kind(&json!({"release": {"mergeSpec": false, "values": {"x": "${spec.a}"}}})));
    let first = create(&plain, &json!({"a": "1"})).unwrap();
    let added = roll_out(&computed, &first).unwrap();
    assert_eq!((values(&added.release), added.changes_spec), (json!({"x": "1"}), true));
    assert!(is_stale(&computed, &first) && !is_stale(&computed, &added.release));
    for kind in [&plain, &computed] {
        assert_eq!(kind.read(&added.release).spec, plain.read(&first).spec);
    }
    let removed = roll_out(&plain, &added.release).unwrap().release;
    assert_eq!(json!(removed.spec), json!(first.spec));
    assert_eq!(kind(&json!({})).read(&removed), plain.read(&first));
    assert!(!plain.layout.has_computed_values(&removed) && !is_stale(&plain, &removed));
}

#[test]
fn an_object_that_conflicts_is_held_and_told_why_until_its_tenant_gives_way() {
    let ruled = of_chart("shop", &json!({"image": {"registry": "mirror"}}));
    let stored = create(&kind(&json!({})), &json!({"image": {"registry": "mine"}})).unwrap();
    assert_eq!(roll_out(&ruled, &stored).unwrap_err().faults()[0].field, "spec.image.registry");
    assert_has(&json!(ruled.read(&stored).status).to_string(), &["Incompatible", "spec.image.registry"]);

    let labelled = update(&ruled, &stored, &json!({"metadata": {"labels": {"a": "b"}}})).unwrap();
    assert_eq!(values(&labelled), values(&stored));
    assert_eq!(update(&ruled, &stored, &json!({"spec": {"a": "1"}})).unwrap_err().code(), 422);
    let fixed = update(&ruled, &stored, &json!({"spec": {"image": null}})).unwrap();
    assert_eq!(values(&fixed)["image"]["registry"], "mirror");
    assert!(!is_stale(&ruled, &fixed) && ruled.read(&fixed).status.conditions.is_empty());
    // The operator can still take the edit back.
    assert!(is_stale(&kind(&json!({})), &fixed));
}

#[test]
fn a_damaged_spec_is_never_taken_for_an_empty_one() {
    let mut stored = create(&of_chart("shop", &json!({"x": 1})), &json!({"a": "1"})).unwrap();
    stored.metadata.annotations.insert("apps.example.io/spec".into(), "{".into());
    assert_has(&roll_out(&kind(&json!({})), &stored).unwrap_err().to_string(), &["damaged"]);
}

#[test]
fn values_are_not_taken_away_from_a_chart_that_requires_them() {
    let application = json!({"openAPISchema": null, "valuesSchema": r#"{"required": ["host"]}"#});
    let giving = kind(&json!({"application": application, "release": {"values": {"host": "${metadata.name}"}}}));
    let held =
        roll_out(&kind(&json!({"application": application})), &create(&giving, &json!({})).unwrap()).unwrap_err();
    assert_has(&held.to_string(), &["spec.host: Required"]);
}
