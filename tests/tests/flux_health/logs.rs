//! The log subresource.

use std::io::{BufRead, BufReader};

use apps_tests::wait_for;
use serde_json::json;

use crate::support::*;

fn pair(replicas: usize) -> serde_json::Value {
    let containers = json!([{"name": "main", "image": "any"}, {"name": "proxy", "image": "any"}]);
    with(workload("StatefulSet", "db", json!({"containers": containers})), json!({"spec": {"replicas": replicas}}))
}

#[test]
fn a_pod_logs_own_parameters_hold_for_one_pod_or_all() {
    let app = SHARED.ready(&[pair(2)]);
    for (pod, container, text) in [("db-0", "main", "one\ntwo"), ("db-0", "proxy", "three"), ("db-1", "main", "four")] {
        app.cluster.append_log(&app.namespace, pod, container, text);
    }
    app.cluster.append_previous_log(&app.namespace, "db-0", "main", "before");
    let log = |query: &str| app.tenant.client.get(&format!("{}/log?{query}", app.path));
    for (query, expected) in [
        ("", "[pod/db-0/main] one\n[pod/db-0/main] two\n[pod/db-0/proxy] three\n[pod/db-1/main] four\n"),
        ("container=main&tailLines=1", "[pod/db-0/main] two\n[pod/db-1/main] four\n"),
        ("pod=db-0&container=main", "one\ntwo\n"),
        ("pod=db-0&container=main&previous=true", "before\n"),
        ("pod=db-0&container=main&limitBytes=2", "on"),
        ("sinceTime=2999-01-01T00:00:00Z", ""),
    ] {
        assert_eq!(log(query).text(), expected, "{query}");
    }
    assert!(log("pod=db-1&container=main&timestamps=true").text().ends_with("Z four\n"));
    for (query, code, why) in [
        ("pod=db-0", 400, "choose one of: [main proxy]"),
        ("container=absent", 400, "no container \"absent\""),
        ("tailLines=many", 400, "must be an integer"),
        ("tailLines=-1", 422, "tailLines"),
        ("sinceSeconds=1&sinceTime=2020-01-01T00:00:00Z", 422, "at most one"),
    ] {
        assert!(log(query).refused(code).contains(why), "{query}");
    }
}

#[test]
fn following_brings_new_lines_and_new_pods_and_ends_with_the_application() {
    let app = SHARED.ready(&[pair(1)]);
    app.cluster.append_log(&app.namespace, "db-0", "main", "old");
    let mut lines =
        BufReader::new(app.tenant.client.watch(&format!("{}/log?follow=true", app.path)).into_reader()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "[pod/db-0/main] old");
    app.cluster.append_log(&app.namespace, "db-0", "proxy", "new");
    assert_eq!(lines.next().unwrap().unwrap(), "[pod/db-0/proxy] new");
    app.set(&[pair(2)]);
    assert!(lines.next().unwrap().unwrap().starts_with("[pod/db-1/"));
    app.tenant.client.delete(&app.path).ok();
    assert!(lines.all(|line| line.is_ok()));
}

#[test]
fn followers_have_a_limit_for_each_tenant_and_hold_up_no_request() {
    let (app, other) = (SHARED.ready(&[pair(1)]), SHARED.ready(&[pair(1)]));
    let follow =
        |app: &App| app.tenant.client.request("GET", &format!("{}/log?follow=true", app.path)).try_watch().unwrap();
    let mut open = Vec::from_iter((0..50).map(|_| follow(&app).ok().unwrap()));
    assert_eq!(follow(&app).err().unwrap().code, 429);
    app.resources();
    assert!(follow(&other).is_ok());
    open.pop();
    wait_for("a place", || follow(&app).ok());
}
