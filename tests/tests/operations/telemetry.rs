//! Metrics and logs.

use apps_tests::{NAME, NAMESPACE, wait_until};
use serde_json::{Value, json};

use crate::{SHARED, exclusive};

#[test]
fn metrics_need_credentials_and_a_right() {
    let (cluster, replica) = (&SHARED.cluster, SHARED.replica());
    replica.anonymous.get("/metrics").expect(401);
    replica.anonymous.with_token("made-up").get("/metrics").expect(401);
    replica.anonymous.with_token(&cluster.token(NAMESPACE, NAME)).get("/metrics").expect(403);
    let monitor = replica.anonymous.with_identity(&cluster.pki.client_ca.client("monitor", Some("system:monitoring")));
    assert_eq!(monitor.get("/metrics").code, 200);
}

#[test]
fn metrics_are_those_that_the_manual_lists() {
    let site = exclusive();
    site.replica().restart();
    let (client, (collection, path)) = (&site.replica().admin, site.object());
    client.get(&path).ok();
    client.get(&path).ok();
    client.get(&collection.replace("caches", "made-ups")).expect(404);

    let labels =
        r#"verb="GET",group="apps.example.io",version="v1alpha1",resource="caches",subresource="",scope="resource""#;
    assert_eq!(site.metric(&format!(r#"apiserver_request_total{{code="200",{labels}}}"#)), 2.0);
    assert_eq!(site.metric(&format!("apiserver_request_duration_seconds_count{{{labels}}}")), 2.0);
    assert_eq!(site.metric(r#"apps_definitions{established="true"}"#), 1.0);
    let objects = client.get(&site.kind.all()).ok()["items"].as_array().unwrap().len() as f64;
    wait_until("the count", || {
        site.metric(r#"apiserver_storage_objects{resource="caches.apps.example.io"}"#) == objects
    });
    assert_eq!(site.metric("apps_cache_lag_seconds"), 0.0);

    let text = client.get("/metrics").text();
    assert!(!text.contains("made-ups"), "a client's text became a label");
    let manual = include_str!("../../../docs/operations.md");
    for family in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        let name = family.replace(" counter", "_total").split(' ').next().unwrap().to_owned();
        assert!(manual.contains(&format!("| `{name}` |")), "the manual lacks {name}");
    }
}

#[test]
fn logs_carry_the_audit_id_and_no_values_or_tokens() {
    const SECRET: &str = "hunter2";
    let site = exclusive();
    site.restart_with("--log-level=debug");
    site.cluster.wait_available();
    let (replica, (collection, path)) = (site.replica(), site.object());
    let (client, token) = (&replica.admin, site.cluster.token(NAMESPACE, NAME));

    let forwarded = site.cluster.admin.merge_patch(&path, &json!({"spec": {"password": SECRET}}));
    assert_eq!(forwarded.ok()["spec"]["password"], SECRET);
    client.merge_patch(&path, &json!({"spec": {"size": SECRET}})).expect(422);
    client.request("POST", &collection).body("application/json", format!("{{{SECRET}")).send().expect(400);
    client.get(&format!("{collection}?labelSelector=password={SECRET}")).ok();
    replica.anonymous.with_token(SECRET).get(&path).expect(401);
    replica.anonymous.with_token(&token).get(&path).expect(403);
    let own_token = std::fs::read_to_string(site.cluster.sandbox.folder().join("server.token")).unwrap();

    // At any level, a failure and its cause have the ID.
    site.restart_with("--log-level=warn");
    replica.link().cut();
    let failed = client.merge_patch(&path, &json!({"spec": {"password": SECRET, "size": 2}}));
    failed.expect(503);
    replica.link().heal();
    replica.restart();

    let log = replica.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let lines_of = |reply: &apps_tests::Reply| -> Vec<_> {
        lines.iter().filter(|line| line["span"]["audit_id"] == reply.header("Audit-Id").unwrap()).collect()
    };
    assert!(lines_of(&forwarded).iter().any(|line| line["code"] == 200 && line["path"] == path));
    let messages: Vec<_> = lines_of(&failed).iter().map(|line| &line["message"]).collect();
    assert_eq!(messages, ["the host cluster cannot be reached", "failed"]);
    for secret in [SECRET, &token, own_token.trim()] {
        assert_eq!(log.lines().find(|line| line.contains(secret)), None);
    }
}
