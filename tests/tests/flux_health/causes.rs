//! Each cause of trouble shows on the object and to a watcher.

use apps_tests::{condition, image};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_image_that_cannot_be_pulled() {
    let app = SHARED.create(&[web(image::UNPULLABLE)]);
    let words = ["False ImagePullBackOff: Deployment web: Pod web-", "container main", image::UNPULLABLE];
    app.assert_shows("pods", "ImagePullBackOff", &words);
    let row = app.tenant.kubectl(&["get", "stacks", "--no-headers"]).ok();
    assert!(row.contains("False") && row.contains("ImagePullBackOff: Deployment web"), "{row}");
}

#[test]
fn a_pod_that_cannot_be_scheduled() {
    let app = SHARED.create(&[workload(
        "Deployment",
        "web",
        with(pod_spec("any"), json!({"nodeSelector": {"zone": "none"}})),
    )]);
    app.assert_shows(
        "pods",
        "Unschedulable",
        &["False Unschedulable: Deployment web: Pod web-", "node affinity/selector"],
    );
}

#[test]
fn a_crash_loop_also_of_an_init_container() {
    let app = SHARED.create(&[web(image::CRASHING)]);
    app.assert_shows("pods", "CrashLoopBackOff", &["False CrashLoopBackOff", "container main", "exited with code 1"]);
    let pod = with(pod_spec("any"), json!({"initContainers": [{"name": "migrate", "image": image::CRASHING}]}));
    app.set(&[workload("DaemonSet", "agent", pod)]);
    app.assert_shows("pods", "container=migrate", &["False CrashLoopBackOff: DaemonSet agent", "container migrate"]);
}

#[test]
fn a_quota_whichever_controller_it_refuses() {
    for object in [web("any"), workload("StatefulSet", "db", pod_spec("any")), job("once", "any")] {
        let app = SHARED.prepare(&SHARED.stack);
        let quota = json!({"metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}});
        app.cluster.admin.post(&app.at("resourcequotas"), &quota).ok();
        app.cluster.admin.wait_object(&app.at("resourcequotas/none"), "a count", |it| it["status"]["used"].is_object());
        let (kind, app) = (object["kind"].as_str().unwrap().to_owned(), app.create(&[object]));
        app.assert_shows("events", "exceeded quota", &["False FailedCreate", &kind, "exceeded quota: none"]);
    }
}

#[test]
fn a_claim_that_is_not_bound() {
    let app = SHARED.create(&[database(Some("absent"))]);
    let words = ["False ClaimNotBound: StatefulSet db: PersistentVolumeClaim data-db-0", "absent"];
    app.assert_shows("events", "ProvisioningFailed", &words);
}

#[test]
fn a_hook_that_fails_or_cannot_start() {
    let app = SHARED.create(&[hook(job("migrate", image::CRASHING), "pre-install,pre-upgrade"), web("any")]);
    app.assert_shows("pods", "exitCode", &["False", "hook Job migrate: Pod migrate-", "exited with code 1"]);
    app.wait_cause(&["False InstallFailed: hook Job migrate: Pod migrate-", "Helm install failed"]);
    assert_eq!(app.tree(), ["0 Deployment Missing", "0 Job Failed", "1 Pod Failed"]);

    // It holds one of Flux's workers, so it is let go.
    let app = SHARED.create(&[hook(job("migrate", image::UNPULLABLE), "pre-install"), web("any")]);
    app.assert_shows("pods", "ImagePullBackOff", &["False ImagePullBackOff: hook Job migrate"]);
    let pod = format!("pod/{}", app.pod_names()[0]);
    app.cluster.kubectl(&["-n", &app.namespace, "set", "image", &pod, "main=any"]).ok();
    app.wait_ready();
}

#[test]
fn a_missing_object() {
    let app = SHARED.ready(&[web("any"), service()]);
    app.cluster.admin.delete(&app.at("services/web")).ok();
    app.assert_shows("services/web", "NotFound", &["False ObjectMissing: Service web: it is missing"]);
}

#[test]
fn a_cause_that_changes_in_the_pod_alone() {
    let app = SHARED.create(&[web(image::UNREADY)]);
    app.wait_cause(&["False ContainersNotReady", "container main is running, but not ready"]);
    let pod = format!("pod/{}", app.pod_names()[0]);
    app.cluster.kubectl(&["-n", &app.namespace, "set", "image", &pod, &format!("main={}", image::CRASHING)]).ok();
    app.assert_shows("pods", "CrashLoopBackOff", &["False CrashLoopBackOff"]);
}

fn set_status(app: &App, group: &str, status: Value) {
    app.cluster.admin.merge_patch(&app.at(&format!("{group}/dbs/main/status")), &json!({"status": status})).ok();
}

#[test]
fn a_custom_kind_by_its_conditions_and_the_pods_of_its_operator() {
    let app = SHARED.prepare(&SHARED.stack);
    let group = app.custom_kinds(&["Db", "PodSet"]);
    let api_version = format!("{group}/v1");
    let app = app.create(&[object(&api_version, "Db", "main", json!({}))]);
    app.wait_ready();
    set_status(
        &app,
        &group,
        json!({"conditions": [{"type": "Ready", "status": "False", "reason": "NoQuorum", "message": "1 of 3"}]}),
    );
    app.assert_shows(&format!("{group}/dbs"), "NoQuorum", &["False NoQuorum: Db main: 1 of 3"]);

    let owned_by = |owner: &Value, child: Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        let owners = json!([{"apiVersion": api_version, "kind": owner["kind"], "name": name, "uid": uid}]);
        app.cluster.apply(&with(child, json!({"metadata": {"namespace": app.namespace, "ownerReferences": owners}})))
    };
    let set = owned_by(&app.list(&format!("{group}/dbs"))[0], object(&api_version, "PodSet", "main", json!({})));
    owned_by(&set, object("v1", "Pod", "main-0", json!({"spec": pod_spec(image::CRASHING)})));
    app.assert_shows("pods", "CrashLoopBackOff", &["False CrashLoopBackOff: Db main: Pod main-0"]);
    assert_eq!(app.tree(), ["0 Db InProgress", "1 PodSet Current", "2 Pod Failed"]);

    set_status(&app, &group, json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    app.wait_ready();
}

#[test]
fn a_custom_kind_by_the_definitions_health_check() {
    let kind = SHARED.define("Checked", &json!({}));
    let app = SHARED.prepare(&kind);
    let group = app.custom_kinds(&["Db"]);
    let api_version = format!("{group}/v1");
    let check = json!({"apiVersion": api_version, "kind": "Db", "current": "status.phase == 'Up'", "failed": "status.phase == 'Down'"});
    let no_wait = json!({"disableWait": true});
    SHARED.define(
        "Checked",
        &json!({"release": {"healthCheckExprs": [check], "template": {"install": no_wait, "upgrade": no_wait}}}),
    );
    let app = app.create(&[object(&api_version, "Db", "main", json!({}))]);
    app.wait_cause(&["False Progressing: Db main: it does not pass its health check yet"]);
    set_status(&app, &group, json!({"phase": "Up"}));
    app.wait_ready();
    set_status(&app, &group, json!({"phase": "Down"}));
    app.assert_shows(&format!("{group}/dbs"), "Down", &["False Failed: Db main"]);
}

#[test]
fn neither_an_expired_job_nor_a_paused_deployment_counts() {
    let expiring = with(job("once", "any"), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let app = SHARED.ready(&[expiring, job("kept", "any"), with(web("any"), json!({"spec": {"paused": true}}))]);
    app.cluster.admin.wait_gone(&app.at("batch/jobs/once"));
    assert!(app.resources().to_string().contains("it has ended, and was removed"));
    app.cluster.admin.delete(&app.at("batch/jobs/kept?propagationPolicy=Background")).ok();
    app.wait_cause(&["ObjectMissing: Job kept"]);
    app.set(&[with(job("once", "any"), json!({"spec": {"ttlSecondsAfterFinished": 0}}))]);
    app.wait_ready();
    app.cluster.admin.wait_gone(&app.at("batch/jobs/once"));
    assert_eq!(condition(&app.wait_ready(), "Ready")["reason"], "UpgradeSucceeded");
}
