//! What a write does to the release that stores the object, and what the host's refusals look like.

use std::sync::atomic::{AtomicBool, Ordering};

use apps_tests::{Kind, definition, wait_for, wait_until};
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{Side, create_foreign_release, names, release_path, with};

const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";

fn release(side: &Side) -> Value {
    side.client.get(&release_path(side)).ok()
}

/// Writes to the release directly, as Flux or an operator would.
fn edit_release(side: &Side, patch: Value) -> Value {
    side.client.merge_patch(&release_path(side), &patch).ok()
}

#[test]
fn edits_keep_what_others_put_on_the_release() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({}));
    let theirs = json!({"finalizers": [FLUX_FINALIZER], "labels": {"shard": "1"}, "annotations": {"note": "n"}});
    edit_release(side, json!({"metadata": theirs, "spec": {"suspend": true, "values": {"_platform": 1}}}));

    let live = side.get("/a").ok();
    assert_eq!((live["metadata"].get("finalizers"), live["metadata"].get("labels")), (None, None));
    side.put("/a", &with(&live, "/spec", json!({"size": "small"}))).ok();
    side.merge("/a", json!({"metadata": {"labels": null, "annotations": null, "finalizers": null}})).ok();
    side.apply("m", json!({"ratio": 1})).ok();
    side.merge("/a/scale", json!({"spec": {"replicas": 2}})).ok();

    let Value::Object(release) = release(side) else { panic!("a release is an object") };
    let (metadata, spec) = (&release["metadata"], &release["spec"]);
    assert_eq!(metadata["finalizers"], theirs["finalizers"]);
    assert_eq!((&metadata["labels"]["shard"], &metadata["annotations"]["note"]), (&json!("1"), &json!("n")));
    assert_eq!(
        (&spec["suspend"], &spec["values"]),
        (&json!(true), &json!({"_platform": 1, "size": "small", "ratio": 1, "replicas": 2}))
    );
}

#[test]
fn a_deleted_object_stays_until_flux_lets_go() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({}));
    edit_release(side, json!({"metadata": {"finalizers": [FLUX_FINALIZER]}}));
    assert!(side.delete("/a").ok()["metadata"]["deletionTimestamp"].is_string());
    assert!(
        side.merge("/a", json!({"metadata": {"labels": {"k": "v"}}})).ok()["metadata"]["deletionTimestamp"].is_string()
    );
    assert_eq!(names(&side.get("").ok()), ["a"]);
    edit_release(side, json!({"metadata": {"finalizers": null}}));
    side.get("/a").expect(404);
}

#[test]
fn a_tenants_finalizer_holds_back_the_uninstall() {
    let side = &mut Side::ours();
    side.create("a", json!({"finalizers": ["test.io/backup"]}), json!({}));
    edit_release(side, json!({"metadata": {"finalizers": [FLUX_FINALIZER]}}));
    let deleting = side.delete("/a").ok();
    assert_eq!(release(side)["metadata"].get("deletionTimestamp"), None);

    side.merge("/a", json!({"metadata": {"finalizers": null}})).ok();
    let metadata = &release(side)["metadata"];
    assert!(metadata["deletionTimestamp"].is_string() && metadata["finalizers"] == json!([FLUX_FINALIZER]));
    let waiting = &side.get("/a").ok()["metadata"];
    assert_eq!(
        (&waiting["deletionTimestamp"], waiting.get("finalizers")),
        (&deleting["metadata"]["deletionTimestamp"], None)
    );
}

#[test]
fn a_suspended_release_is_never_deleted_with_its_workloads_running() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({}));
    edit_release(side, json!({"metadata": {"finalizers": [FLUX_FINALIZER]}, "spec": {"suspend": true}}));
    assert!(side.delete("/a").refused(409).contains("suspend"));
    side.delete("").expect(409);
    assert_eq!(release(side)["metadata"].get("deletionTimestamp"), None);

    edit_release(side, json!({"spec": {"suspend": null}}));
    side.merge("/a", json!({"metadata": {"annotations": {"apps.example.io/suspend": "true"}}})).ok();
    assert_eq!(release(side)["spec"]["suspend"], true);
    side.delete("/a").ok();
    let release = release(side);
    assert!(release["metadata"]["deletionTimestamp"].is_string() && release["spec"]["suspend"] != true);
}

#[test]
fn a_metadata_edit_is_no_upgrade_even_when_the_values_lack_defaults() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({"backup": {}}));
    let before = edit_release(side, json!({"spec": {"values": {"replicas": null, "backup": {"enabled": null}}}}));
    let live = side.merge("/a", json!({"metadata": {"annotations": {"k": "1"}}})).ok();
    assert_eq!(live["spec"], json!({"replicas": 1, "backup": {"enabled": false}}));
    side.put("/a", &with(&live, "/metadata/annotations/k", "2")).ok();
    side.apply_object("m", &side.object_with("a", json!({"labels": {"k": "v"}}), json!({"replicas": 1}))).ok();
    let after = release(side);
    assert_eq!(
        (&after["spec"], &after["metadata"]["generation"]),
        (&before["spec"], &before["metadata"]["generation"])
    );
}

#[test]
fn no_patch_fails_or_is_lost_while_the_status_is_rewritten() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({"extra": {}}));
    let (done, side) = (&AtomicBool::new(false), &*side);
    let patcher = |writer: usize| {
        let patch = move |index: usize| {
            let key = format!("{writer}-{index}");
            let reply = match writer {
                0 => side.client.merge_patch(&side.path("/a"), &json!({"spec": {"extra": {key: 1}}})),
                1 => side.client.json_patch(
                    &side.path("/a"),
                    &json!([{"op": "add", "path": format!("/spec/extra/{key}"), "value": 1}]),
                ),
                _ => side.client.apply(&side.path("/a"), &key, &side.object("a", json!({"extra": {&key: 1}}))),
            };
            reply.ok();
        };
        move || (0..15).for_each(patch)
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                let status = json!({"status": {"lastAttemptedRevision": format!("1.0.{round}")}});
                side.client.merge_patch(&format!("{}/status", release_path(side)), &status).ok();
            }
        });
        let outcomes = [0, 1, 2].map(|writer| scope.spawn(patcher(writer))).map(|patcher| patcher.join().is_ok());
        done.store(true, Ordering::Relaxed);
        assert_eq!(outcomes, [true; 3]);
    });
    assert_eq!(side.client.get(&side.path("/a")).ok()["spec"]["extra"].as_object().map(serde_json::Map::len), Some(45));
}

#[test]
fn a_release_name_may_have_53_characters() {
    let (side, longest) = (&mut Side::ours(), "a".repeat(53 - "widget-".len()));
    side.create(&longest, json!({}), json!({}));
    let too_long = side.object(&format!("{longest}a"), json!({}));
    for reply in [side.post("", &too_long), side.apply_object("m", &too_long)] {
        assert_eq!(reply.expect(422)["details"]["causes"][0]["field"], "metadata.name");
    }
}

#[test]
fn a_release_that_is_not_the_kinds_is_never_read_or_changed() {
    let overlapping =
        FIXTURE.cluster.define(&with(&definition("Part", &Value::Null), "/spec/release/prefix", "widget-part-"));
    let side = &mut Side::ours();
    Side::new(&overlapping, &side.namespace).create("x", json!({}), json!({}));
    create_foreign_release(side, "widget-foreign");
    let releases = || FIXTURE.cluster.admin.get(&Kind::releases().collection(&side.namespace)).ok()["items"].take();
    let before = releases();

    let widgets = &mut Side::new(&side.kind, &side.namespace);
    for name in ["part-x", "foreign"] {
        let (path, object) = (format!("/{name}"), widgets.object(name, json!({})));
        widgets.post("", &object).expect(409);
        widgets.apply_object("m&force=true", &object).expect(409);
        widgets.get(&path).expect(404);
        widgets.merge(&path, json!({})).expect(404);
        widgets.delete(&path).expect(404);
    }
    assert_eq!(names(&widgets.delete("").ok()), [""; 0]);
    assert_eq!(releases(), before);
}

#[test]
fn a_refusal_by_the_hosts_quota_keeps_its_code_and_reason() {
    let side = &mut Side::ours();
    let hard = json!({"count/helmreleases.helm.toolkit.fluxcd.io": "0"});
    let metadata = json!({"name": "releases", "namespace": side.namespace});
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}});
    FIXTURE.cluster.apply(&quota);
    let refusal = wait_for("the quota", || {
        Some(side.post("?dryRun=All", &side.object("a", json!({}))))
            .filter(|reply| reply.text().contains("exceeded quota"))
    });
    assert_retold(&refusal.expect(403), "Forbidden");
}

#[test]
fn a_refusal_by_the_hosts_policy_keeps_its_code_and_reason() {
    let (side, cluster) = (&mut Side::ours(), &FIXTURE.cluster);
    side.create("a", json!({}), json!({}));
    let rule = json!({"apiGroups": ["helm.toolkit.fluxcd.io"], "apiVersions": ["*"], "resources": ["helmreleases"], "operations": ["UPDATE", "DELETE"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": side.namespace}});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "frozen"}],
    });
    let binding = json!({"policyName": side.namespace, "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        cluster.apply(&Kind::new("admissionregistration.k8s.io", "v1", kind, "").object(&side.namespace, spec));
    }
    wait_until("the policy", || side.delete("/a?dryRun=All").code != 200);
    for reply in [side.merge("/a", json!({"spec": {"replicas": 2}})), side.delete("/a")] {
        assert!(reply.refused(422).contains("frozen"));
        assert_retold(&reply.json(), "Invalid");
    }
}

fn assert_retold(status: &Value, reason: &str) {
    let details = &status["details"];
    assert_eq!(
        json!([status["reason"], details["group"], details["name"]]),
        json!([reason, "apps.example.io", "a"]),
        "{status}"
    );
}
