//! Flux's wait, and its few workers.

use std::time::{Duration, Instant};

use apps_tests::{image, wait_until};
use serde_json::{Value, json};

use crate::support::*;

fn disabled_waits(app: &App) -> Value {
    let spec = &app.release()["spec"];
    json!([spec["install"]["disableWait"], spec["upgrade"]["disableWait"]])
}

#[test]
fn broken_applications_hold_up_nobody() {
    let platform = Platform::start();
    let (broken, other) = (platform.create(&[web(image::UNPULLABLE)]), platform.prepare(&platform.stack));
    let named =
        |name: &String| broken.create_another(name, &[workload("Deployment", name, pod_spec(image::UNPULLABLE))]);
    let more = Vec::from_iter((1..20).map(|index| named(&format!("b{index}"))));
    for path in more.iter().chain([&broken.path]) {
        broken.tenant.client.wait_object(path, "the cause", |object| says(object, &["ImagePullBackOff"]));
    }
    let within_ten_seconds = |what: &str, work: &dyn Fn()| {
        let began = Instant::now();
        work();
        assert!(began.elapsed() < Duration::from_secs(10), "{what} took {:?}", began.elapsed());
    };
    within_ten_seconds("a create", &|| drop((other.create_another("a", &[web("any")]), other.wait_ready())));
    within_ten_seconds("a fix", &|| drop((broken.set(&[web("any")]), broken.wait_ready())));
    within_ten_seconds("a delete", &|| drop(broken.tenant.kubectl(&["delete", "stack", "b1"]).ok()));

    platform.cluster.flux().helm_controller.kill();
    other.set(&[web("another")]);
    other.wait_cause(&["Unknown Pending: Flux has not picked up its latest change"]);
    let new = other.create_another("new", &[]);
    assert!(other.tenant.kubectl(&["get", "stack", "new"]).ok().contains("Pending: Flux has not picked it up"));
    other
        .tenant
        .client
        .wait_object(&new, "Pending", |object| says(object, &["Unknown Pending: Flux has not picked it up"]));
    platform.cluster.flux().helm_controller.start();
    other.tenant.client.wait_condition(&new, "Ready", "True");
}

#[test]
fn flux_waits_where_a_definition_asks_and_a_switch_upgrades_nothing() {
    let kind = SHARED.define("Patient", &json!({"release": {"waitStrategy": "poller"}}));
    let app = SHARED.prepare(&kind).create(&[web(image::UNPULLABLE)]);
    assert_eq!(disabled_waits(&app), json!([null, null]));
    app.assert_shows("pods", "ImagePullBackOff", &["False ImagePullBackOff: Deployment web"]);
    assert_eq!(apps_tests::condition(&app.release(), "Ready")["status"], "Unknown");
    app.set(&[web(image::UNPULLABLE), service()]);
    app.wait_cause(&["Unknown Pending", "still at work on the one before"]);
    app.set(&[web(image::UNPULLABLE)]);
    app.cluster.kubectl(&["-n", &app.namespace, "set", "image", "deployment/web", "main=any"]).ok();
    app.wait_ready();

    let off = json!({"disableWait": true});
    for (release, expected) in [
        (json!({"waitStrategy": "poller", "template": {"install": off, "upgrade": off}}), json!([true, true])),
        (json!({"waitStrategy": "poller"}), json!([null, null])),
        (json!({"template": {"timeout": "3m"}}), json!([true, true])),
        (json!({"template": {"upgrade": {"disableWait": false}}}), json!([true, false])),
    ] {
        SHARED.define("Patient", &json!({"release": release}));
        wait_until(&format!("the settings of {release}"), || disabled_waits(&app) == expected);
        app.wait_ready();
    }
    assert_eq!(app.revisions(), 1);
}
