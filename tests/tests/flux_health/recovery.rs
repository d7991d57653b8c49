//! What a tenant is told as an application breaks, is put right, pauses and goes.

use apps_tests::{image, wait_for, wait_until};
use serde_json::json;

use crate::support::*;

#[test]
fn a_requested_reconcile_puts_a_missing_object_back_and_otherwise_upgrades_nothing() {
    let app = SHARED.ready(&[web("any"), service()]);
    for (round, resource) in ["services/web", "apps/deployments/web"].into_iter().enumerate() {
        app.cluster.admin.delete(&app.at(resource)).ok();
        app.wait_cause(&["False ObjectMissing"]);
        app.annotate("reconcile-requested-at", resource);
        app.wait_ready();
        app.cluster.admin.get(&app.at(resource)).ok();
        assert_eq!(app.revisions(), round + 2);
    }
    app.annotate("reconcile-requested-at", "healthy");
    app.cluster
        .admin
        .wait_object(&app.release_path(), "the answer", |it| it["status"]["lastHandledReconcileAt"] == "healthy");
    assert_eq!(app.revisions(), 3);
}

#[test]
fn the_events_are_on_the_application_itself() {
    let app = SHARED.ready(&[web("any")]);
    app.tenant.grant(&["list"], "", "events");
    app.set(&[web(image::UNPULLABLE)]);
    app.wait_cause(&["ImagePullBackOff"]);
    app.set(&[with(service(), json!({"spec": {"type": "Nonsense"}}))]);
    app.wait_cause(&["UpgradeFailed"]);
    let expected = ["Installed revision 1", "Healthy", "Upgraded to revision 2", "ImagePullBackOff", "UpgradeFailed"];
    for command in [&["describe", "stack", "a"][..], &["events", "--for", "stack/a"]] {
        let shown = wait_for("the failure's event", || {
            Some(app.tenant.kubectl(command).ok())
                .filter(|it| it.contains("Warning  UpgradeFailed") || it.contains("Warning   UpgradeFailed"))
        });
        assert!(expected.iter().all(|event| shown.contains(event)), "{shown}");
    }
    let events = app.list("events?fieldSelector=involvedObject.kind=Stack");
    assert_eq!(events.iter().filter(|event| event["reason"] == "InstallSucceeded").count(), 1);
}

#[test]
fn a_pause_shows_and_its_health_stays_live() {
    let app = SHARED.ready(&[web("any"), service()]);
    let row = || app.tenant.kubectl(&["get", "stacks", "--no-headers"]).ok();
    assert!(row().trim_end().ends_with("1.0.0"), "{}", row());
    app.annotate("suspend", "true");
    assert!(row().contains("True") && row().trim_end().ends_with("Paused"), "{}", row());
    app.cluster.admin.delete(&app.at("services/web")).ok();
    wait_until("the cause", || row().contains("Paused; ObjectMissing: Service web"));
    app.set(&[web("any")]);
    app.wait_cause(&["Unknown Suspended"]);
    app.annotate("suspend", "false");
    app.wait_ready();
}

#[test]
fn a_foreground_deletion_warns_that_pods_may_outlast_the_object() {
    let app = SHARED.ready(&[web(image::LINGERING)]);
    let warning =
        app.tenant.kubectl(&["delete", "stack", "a", "--cascade=foreground", "--wait=false"]).output().expect(0);
    assert!(warning.stderr.contains("not for its pods"), "{}", warning.stderr);
}
