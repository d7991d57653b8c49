//! Definitions and releases as each format stores them. Every later version must open these files whole: add files for a
//! new format, and never edit these.

use apps_tests::{Kind, read_yaml, wait_until};
use serde_json::json;

use crate::CLUSTER;

#[test]
fn format_1_opens_whole() {
    let fixture = |name| read_yaml(format!("tests/fixtures/format-1/{name}.yaml"));
    let (admin, namespace) = (&CLUSTER.admin, CLUSTER.namespace());
    let kind = CLUSTER.define(&fixture("definition"));
    let release = admin.post(&Kind::releases().collection(&namespace), &fixture("release")).ok();

    let mut object = admin.get(&kind.path(&namespace, "ledger-x7k2p")).ok();
    assert_ne!(object["metadata"]["uid"], release["metadata"]["uid"]);
    let assigned = json!({"namespace": null, "uid": null, "resourceVersion": null, "creationTimestamp": null});
    json_patch::merge(&mut object["metadata"], &assigned);
    assert_eq!(object, fixture("object"));

    // The stamp still reads as current, so that an upgrade of the server is no upgrade of every application.
    let status = || admin.get(&CLUSTER.definition_path("archive")).ok()["status"].clone();
    wait_until("the release is counted", || status()["rollout"]["updated"] == 1);
    assert_eq!(admin.get(&Kind::releases().path(&namespace, "archive-ledger-x7k2p")).ok(), release);
}

#[test]
fn format_2_opens_whole() {
    let fixture = |name: &str| read_yaml(format!("tests/fixtures/format-2/{name}.yaml"));
    let (admin, namespace, kind) = (&CLUSTER.admin, "format-2", CLUSTER.define(&fixture("definition")));
    admin.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).ok();
    let releases = ["plain", "packed"].map(|name| {
        let release = admin.post(&Kind::releases().collection(namespace), &fixture(&format!("release-{name}"))).ok();
        let mut object = admin.get(&kind.path(namespace, name)).ok();
        assert_eq!(object["status"]["conditions"][0]["reason"], "WaitingForReference");
        let assigned = json!({"namespace": null, "uid": null, "resourceVersion": null, "creationTimestamp": null});
        json_patch::merge(
            &mut object,
            &json!({"metadata": assigned, "status": {"conditions": null, "observedGeneration": null}}),
        );
        assert_eq!(object, fixture(&format!("object-{name}")));
        release
    });

    // Its references still resolve, into the Secret that the release names.
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    admin.post(&secrets, &json!({"metadata": {"name": "signing"}, "stringData": {"key": "k"}})).ok();
    let copy = format!("{secrets}/{}", releases[0]["spec"]["valuesFrom"][0]["name"].as_str().unwrap());
    admin.wait_object(&copy, r#"{"auth":{"key":"k"}}"#, |it| {
        it["data"]["values.yaml"] == "eyJhdXRoIjp7ImtleSI6ImsifX0="
    });

    // Its values still read as current, and a write that changes none leaves the release's spec as it is.
    admin.wait_object(&CLUSTER.definition_path("journal"), "the count", |it| it["status"]["rollout"]["updated"] == 2);
    for (name, release) in ["plain", "packed"].into_iter().zip(releases) {
        admin.merge_patch(&kind.path(namespace, name), &json!({"spec": {"note": "another"}})).ok();
        let stored = admin.get(&Kind::releases().path(namespace, &format!("journal-{name}"))).ok();
        assert_eq!((&stored["spec"], &stored["metadata"]["generation"]), (&release["spec"], &json!(1)));
    }
}
