//! Connections to the host that go silent, while new ones work.

use apps_tests::{definition, wait_until};
use serde_json::json;

use crate::Site;

#[test]
fn every_watch_is_opened_again() {
    let site = Site::start();
    let (cluster, (collection, path)) = (&site.cluster, site.object());
    let mut watch = site.replica().admin.watch(&collection);
    watch.change();
    site.replica().link().silence();

    cluster.apply_yaml(
        "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [apps.example.io], apiVersions: ['*'], resources: ['*'], operations: [UPDATE]}]}
  validations: [{expression: object.spec.size < 5, message: too large}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec: {policyName: small, validationActions: [Deny]}",
    );
    let release = apps_tests::Kind::releases().path(path.split('/').nth(5).unwrap(), "cache-one");
    cluster.admin.merge_patch(&release, &json!({"spec": {"values": {"size": 2}}})).ok();
    cluster.define(&definition("Later", &json!({})));

    assert_eq!(watch.change().object["spec"]["size"], 2);
    let grow = || site.replica().admin.merge_patch(&format!("{path}?dryRun=All"), &json!({"spec": {"size": 9}}));
    wait_until("the policy to hold", || grow().text().contains("too large"));
}
