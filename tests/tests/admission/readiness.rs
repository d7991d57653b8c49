//! A server that has not seen the cluster's rules lets nothing through.

use apps_tests::{Cluster, NAME, definition, wait_until};
use serde_json::{Value, json};

#[test]
fn nothing_is_written_until_the_rules_are_loaded() {
    let cluster = Cluster::start();
    let (kind, replica) = (cluster.define(&definition("Early", &Value::Null)), &cluster.replicas[0]);
    let role = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{NAME}");
    let rules = cluster.admin.get(&role).ok()["rules"].take();
    let fewer: Vec<_> = rules
        .as_array()
        .into_iter()
        .flatten()
        .filter(|rule| rule["apiGroups"][0] != "admissionregistration.k8s.io")
        .collect();
    cluster.admin.merge_patch(&role, &json!({"rules": fewer})).ok();
    let account = format!("system:serviceaccount:{}:{NAME}", apps_tests::NAMESPACE);
    let policies = ("admissionregistration.k8s.io", "validatingadmissionpolicies", "");
    wait_until("the narrower role", || !cluster.is_allowed(&account, "list", "", policies));

    replica.kill();
    replica.spawn();
    let readiness = || replica.admin.request("GET", "/readyz").try_send();
    wait_until("all but admission to load", || readiness().is_ok_and(|reply| reply.text().contains("admission rules")));
    let create = || replica.admin.post(&kind.collection("default"), &kind.object("a", json!({})));
    assert!(matches!(create().code, 429 | 503));

    cluster.admin.merge_patch(&role, &json!({"rules": rules})).ok();
    replica.wait_ready();
    create().expect(201);
}
