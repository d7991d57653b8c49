//! A tenant's pause and reconcile request, and an operator's suspend.

use apps_tests::Reply;
use serde_json::{Value, json};

use crate::{CLUSTER, Stored};

fn annotate(stored: &Stored, name: &str, value: Value) -> Reply {
    CLUSTER
        .admin
        .merge_patch(&stored.path, &json!({"metadata": {"annotations": {format!("apps.example.io/{name}"): value}}}))
}

fn is_suspended(stored: &Stored) -> bool {
    stored.release()["spec"]["suspend"] == true
}

#[test]
fn a_tenant_pauses_resumes_and_asks_for_a_reconcile() {
    let stored = Stored::new(&json!({}), json!({}));
    assert_eq!(annotate(&stored, "suspend", "true".into()).ok()["status"]["suspended"], true);
    CLUSTER.admin.merge_patch(&stored.path, &json!({"spec": {"size": 2}})).ok();
    assert!(is_suspended(&stored));
    annotate(&stored, "suspend", Value::Null).ok();
    assert!(!is_suspended(&stored));
    assert!(annotate(&stored, "suspend", "yes".into()).refused(422).contains(r#"supported values: "false", "true""#));

    let generation = stored.release()["metadata"]["generation"].clone();
    annotate(&stored, "reconcile-requested-at", "now".into()).ok();
    let metadata = &stored.release()["metadata"];
    assert_eq!(
        [&metadata["annotations"]["reconcile.fluxcd.io/requestedAt"], &metadata["generation"]],
        [&json!("now"), &generation]
    );
}

#[test]
fn a_delete_lifts_the_tenants_own_pause_first() {
    let stored = Stored::new(&json!({"annotations": {"apps.example.io/suspend": "true"}}), json!({}));
    stored.patch_release(&json!({"metadata": {"finalizers": ["finalizers.fluxcd.io"]}}));
    CLUSTER.admin.delete(&format!("{}?dryRun=All", stored.path)).ok();
    assert!(is_suspended(&stored));
    CLUSTER.admin.delete(&stored.path).ok();
    assert!(stored.release()["metadata"]["deletionTimestamp"].is_string() && !is_suspended(&stored));

    // Flux has yet to uninstall, and would skip it.
    annotate(&stored, "suspend", Value::Null).ok();
    assert!(annotate(&stored, "suspend", "true".into()).warnings()[0].contains("being deleted"));
    assert!(!is_suspended(&stored));
}

#[test]
fn an_operators_suspend_outlasts_all_that_a_tenant_does() {
    let suspend = |stored: &Stored, on| stored.patch_release(&json!({"spec": {"suspend": on}}));
    let before_the_pause = Stored::new(&json!({}), json!({}));
    suspend(&before_the_pause, true);
    assert!(annotate(&before_the_pause, "suspend", "true".into()).warnings()[0].contains("already"));

    let taken_over = Stored::new(&json!({"annotations": {"apps.example.io/suspend": "true"}}), json!({}));
    suspend(&taken_over, false);
    suspend(&taken_over, true);

    for stored in [before_the_pause, taken_over] {
        assert!(CLUSTER.admin.delete(&stored.path).refused(409).contains("an operator has suspended it"));
        assert!(annotate(&stored, "suspend", "false".into()).warnings()[0].contains("stays suspended"));
        assert!(is_suspended(&stored));
        suspend(&stored, false);
        CLUSTER.admin.delete(&stored.path).expect(200);
    }
}
