//! One replica does the background work, and each definition makes progress by itself.

use apps_tests::webhook::{Behaviour, Hook, allow};
use apps_tests::{Cluster, Kind, NAMESPACE, definition, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, condition, status};

#[test]
fn a_leader_that_stops_hands_over_and_serving_needs_none() {
    let cluster = Cluster::options().replicas(2).start();
    let leaders =
        || cluster.replicas.iter().filter(|it| it.admin.get("/metrics").text().contains("\napps_leader 1")).count();
    let (first, leases) = (cluster.leader(), format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"));
    wait_until("one leader", || leaders() == 1);
    let mut holders = cluster.admin.watch(&leases);
    holders.change();
    assert!(first.stop().success());
    // Given up, and not left to expire.
    holders.until(|event| event.object["spec"]["holderIdentity"].is_null());
    assert_ne!(cluster.leader().port, first.port);
    first.start();

    // Someone else's Lease, which does not expire.
    let taken = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    cluster.admin.merge_patch(&format!("{leases}/{}", cluster.group), &taken).ok();
    wait_until("no leader", || leaders() == 0);
    cluster.admin.post(&cluster.definitions().all(), &definition("Unled", &Value::Null)).expect(201);
    let kind = Kind::new(&cluster.group, "v1alpha1", "Unled", "unleds");
    first.admin.post(&kind.collection("default"), &kind.object("a", json!({}))).expect(201);
    let held = cluster.admin.delete(&cluster.definition_path("unled")).ok();
    assert_eq!([&held["metadata"]["finalizers"], &held["status"]], [&json!(["example.io/applications"]), &Value::Null]);

    cluster.admin.delete(&format!("{leases}/{}", cluster.group)).ok();
    assert_eq!(status(&cluster, "unled", |_| true)["remainingObjects"], 1);
}

#[test]
fn a_rollout_that_hangs_in_a_webhook_holds_up_no_other_definition() {
    let [(stuck, namespace), (free, elsewhere)] =
        ["Stuck", "Free"].map(|kind| (CLUSTER.define(&definition(kind, &Value::Null)), CLUSTER.namespace()));
    for (kind, namespace) in [(&stuck, &namespace), (&free, &elsewhere)] {
        for index in 0..3 {
            CLUSTER.admin.post(&kind.collection(namespace), &kind.object(&format!("n{index}"), json!({}))).expect(201);
        }
    }
    let hook =
        Hook::start(&CLUSTER, |request| if request["dryRun"] == true { allow(json!({})) } else { Behaviour::Hang });
    let release = format!("{}?dryRun=All", Kind::releases().path(&namespace, "stuck-n0"));
    let probe = || CLUSTER.admin.merge_patch(&release, &json!({"spec": {"interval": "1m"}}));
    hook.validate(&CLUSTER, &Kind::releases(), "UPDATE", &namespace, probe);

    let edit = json!({"spec": {"release": {"template": {"timeout": "2m"}}}});
    CLUSTER.admin.merge_patch(&CLUSTER.definition_path("stuck"), &edit).ok();
    wait_until("the rollout to hang", || !hook.take_requests().is_empty());
    CLUSTER.admin.merge_patch(&CLUSTER.definition_path("free"), &edit).ok();
    condition(&CLUSTER, "free", "RolledOut", "Complete");
    CLUSTER.define(&definition("Newcomer", &Value::Null));
    // All that happened within the first write's 30 s.
    condition(&CLUSTER, "stuck", "RolledOut", "Progressing");
    assert_eq!(hook.take_requests().len(), 0);
}

#[test]
fn a_status_that_the_host_once_had_no_path_for_is_written_when_it_has() {
    let without_status = |crd: &mut Value| crd["spec"]["versions"][0]["subresources"] = json!({});
    let cluster = Cluster::options().edit_definition_crd(without_status).start();
    cluster.define(&definition("Patient", &Value::Null));
    // The first write of the status follows this one at once.
    cluster.admin.wait_object(&cluster.definition_path("patient"), "its finalizer", |it| {
        it["metadata"]["finalizers"].is_array()
    });
    let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/applicationdefinitions.example.io";
    cluster
        .admin
        .json_patch(crd, &json!([{"op": "add", "path": "/spec/versions/0/subresources", "value": {"status": {}}}]))
        .ok();
    condition(&cluster, "patient", "Established", "Served");
}
