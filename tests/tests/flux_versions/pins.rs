//! Objects that stay behind, and what their tenants can do.

use apps_tests::condition;
use serde_json::json;

use crate::support::{BROKEN, CLUSTER, PIN, Product, api, assert_says, showing};

#[test]
fn a_renamed_value_holds_its_object_which_is_edited_as_before_and_moves_in_one_write() {
    let old = api(&json!({"level": {"type": "string", "default": "notice"}}));
    let new = api(&json!({"verbosity": {"type": "string", "default": "quiet"}}));
    let product = Product::new(&CLUSTER, "Renamed", &old);
    product.create("unset", &json!({})).expect(201);
    product.install(&["set"]);
    let mut watch = CLUSTER.admin.watch(&product.releases_path());
    product.release("2.0.0", &showing("verbosity"), &new);

    let held = product.wait_rollout("Incompatible");
    assert_eq!((&held["status"]["held"][0]["name"], &held["status"]["rollout"]["held"]), (&json!("set"), &json!(1)));
    assert!(condition(&held, "Stalled").is_null(), "one tenant's object stalls no GitOps");
    product.wait_installed("unset", "2.0.0", "quiet");
    assert_says(&product.wait_up_to_date("set", "Incompatible"), &["spec.level", "2.0.0 no longer has this field"]);
    product.wait_up_to_date("unset", "Current");
    // So that those who watch it learn of that too.
    watch.until(|event| event.object["metadata"]["annotations"]["apps.example.io/behind"].is_string());

    let edited = product.patch("set", &json!({"spec": {"level": "debug"}})).ok();
    assert_eq!(edited["spec"], json!({"level": "debug"}));
    product.wait_installed("set", "1.0.0", "debug");

    assert_says(&product.pin("set", Some("2.0.0")).refused(422), &["spec.level", "no longer has this field"]);
    let moved = json!({"metadata": {"annotations": {PIN: "2.0.0"}}, "spec": {"level": null, "verbosity": "loud"}});
    assert_eq!(product.patch("set", &moved).ok()["spec"], json!({"verbosity": "loud"}));
    product.wait_installed("set", "2.0.0", "loud");
    product.wait_rollout("Complete");
    product.wait_all_ready();
    assert_says(
        &product.pin("unset", Some("1.0.0")).refused(422),
        &["Unsupported value", "supported values: \"2.0.0\""],
    );
}

#[test]
fn a_pin_and_a_pause_hold_but_no_pin_below_the_minimum() {
    let product = Product::new(&CLUSTER, "Holding", &json!({}));
    product.install(&["paused", "pinned"]);
    product.pin("pinned", Some("1.0.0")).ok();
    product.patch("paused", &json!({"metadata": {"annotations": {"apps.example.io/suspend": "true"}}})).ok();
    product.release("2.0.0", &showing("level"), &json!({"release": {"template": {"interval": "7m"}}}));
    assert_eq!(product.wait_rollout("Complete")["status"]["rollout"]["held"], 2);
    product.wait_up_to_date("pinned", "Pinned");
    assert_says(&product.wait_up_to_date("paused", "Waiting"), &["paused"]);
    let release = CLUSTER.admin.get(&format!("{}/holding-pinned", product.releases_path())).ok();
    assert_eq!(
        (product.on("1.0.0").len(), &release["spec"]["interval"]),
        (2, &json!("7m")),
        "other settings are the newest"
    );

    product.apply("2.0.0", &json!({"rollout": {"minimumVersion": "1.5.0"}}));
    product.wait_installed("pinned", "2.0.0", "info");
    assert_eq!(product.on("1.0.0"), ["paused"]);
    product.patch("paused", &json!({"metadata": {"annotations": {"apps.example.io/suspend": null}}})).ok();
    product.wait_installed("paused", "2.0.0", "info");
}

#[test]
fn no_pin_passes_a_halt_and_the_one_that_broke_can_go_back_without_lifting_it() {
    let product = Product::new(&CLUSTER, "Retreat", &json!({}));
    product.install(&["a", "b"]);
    product.release("2.0.0", BROKEN, &json!({}));
    product.wait_rollout("Halted");
    assert_says(&product.pin("b", Some("2.0.0")).refused(422), &["supported values: \"1.0.0\""]);
    product.create("pinned", &json!({"metadata": {"annotations": {PIN: "2.0.0"}}})).refused(422);

    let back = json!([{"op": "add", "path": "/metadata/annotations", "value": {PIN: "1.0.0"}}]);
    product.tenant.client.json_patch(&product.path("a"), &back).ok();
    product.install(&["new"]);
    CLUSTER
        .admin
        .wait_object(&product.definition_path(), "all on 1.0.0", |it| it["status"]["versionSummary"] == "1.0.0 (3)");
    product.wait_rollout("Halted");

    product.follow_advice("Halted");
    apps_tests::wait_until("the next to be tried", || product.on("2.0.0") == ["b"]);
    product.wait_rollout("Halted");
}
