//! What health costs in writes.

use std::time::Instant;

use apps_tests::{condition, image, wait_until};
use serde_json::json;

use crate::support::*;

fn set_pod_ready(app: &App, is_ready: bool) {
    let status =
        json!({"status": {"conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]}});
    app.cluster.admin.merge_patch(&app.at(&format!("pods/{}/status", app.pod_names()[0])), &status).ok();
    let has_followed = |it: &serde_json::Value| it["status"]["readyReplicas"].is_number() == is_ready;
    app.cluster.admin.wait_object(&app.at("apps/deployments/web"), "the pod's state", has_followed);
}

#[test]
fn a_flapping_pod_causes_few_writes_and_no_upgrade_and_fails_no_write_of_its_tenant() {
    let app = SHARED.ready(&[web("any")]);
    let (mut watch, began) = (app.watch(), Instant::now());
    for flap in 0..40 {
        set_pod_ready(&app, false);
        let labelled = with(
            app.kind.object("a", json!(null)),
            json!({"spec": null, "metadata": {"labels": {"flap": flap.to_string()}}}),
        );
        app.tenant.client.apply(&app.path, "tenant", &labelled).ok();
        // The first flaps are all seen, which uses up the burst.
        if flap < 3 {
            app.wait_cause(&["False"]);
        }
        set_pod_ready(&app, true);
        app.annotate("note", &flap.to_string());
        if flap < 3 {
            app.wait_ready();
        }
    }
    app.wait_ready();
    app.annotate("note", "end");
    let mut states = Vec::new();
    watch.until(|event| {
        states.push(condition(&event.object, "Ready").clone());
        event.object["metadata"]["annotations"]["apps.example.io/note"] == "end"
    });
    states.dedup();
    let (writes, allowed) = (states.len() as u64 - 1, 10 + began.elapsed().as_secs() / 10);
    assert!((6..=allowed).contains(&writes), "{writes} writes: {states:#?}");
    assert!(app.list("events?fieldSelector=involvedObject.kind=Stack").len() as u64 <= allowed + 3);
    assert_eq!((app.revisions(), &app.release()["metadata"]["generation"]), (1, &json!(1)));
}

#[test]
fn a_fleet_at_rest_causes_no_write_and_a_new_leader_finds_what_broke_meanwhile() {
    let platform = Platform::start();
    let waits = platform.define("Patient", &json!({"release": {"waitStrategy": "poller"}}));
    let [healthy, damaged] = [(); 2].map(|()| platform.ready(&[web("any"), service()]));
    let (waited_for, broken) =
        (platform.prepare(&waits).create(&[service()]), platform.create(&[web(image::CRASHING)]));
    waited_for.wait_ready();
    broken.wait_cause(&["CrashLoopBackOff"]);
    let fleet = [&healthy, &waited_for, &broken];
    let is_done = |app: &&App| condition(&app.release(), "Reconciling").is_null();
    wait_until("Flux to be done", || fleet.iter().all(is_done));
    let events = |app: &App| app.list(&format!("events?fieldSelector=involvedObject.kind={}", app.kind.kind));
    wait_until("the last event", || events(&broken).iter().any(|event| event["reason"] == "CrashLoopBackOff"));
    let state = || fleet.map(|app| (app.release()["metadata"]["resourceVersion"].take(), events(app)));
    let before = state();

    let replica = &platform.cluster.replicas[0];
    replica.stop();
    platform.cluster.admin.delete(&damaged.at("services/web")).ok();
    replica.start();
    platform.cluster.wait_available();
    damaged.wait_cause(&["ObjectMissing"]);
    // By the end of this, the broken one has been read again more than once.
    platform.create(&[web(image::CRASHING)]).wait_cause(&["CrashLoopBackOff"]);
    assert_eq!(state(), before);
    assert!(waited_for.release()["metadata"]["annotations"]["apps.example.io/health"].is_null());
}
