//! Definitions and releases as format 1 stores them. Every later version must open these files whole: add files for a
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
