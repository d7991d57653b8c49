//! What has to hold once the faults and the clients have stopped.

use std::collections::BTreeMap;

use apps_tests::{condition, wait_until};
use serde_json::{Value, json};

use crate::fleet::{Fleet, is_ready};
use crate::owner::Record;

pub fn check(fleet: &Fleet, records: &[Record], version: &str) {
    let Fleet { cluster, kind, namespace, .. } = fleet;
    let list = |path: String| -> BTreeMap<String, Value> {
        let items = serde_json::from_value::<Vec<Value>>(cluster.admin.get(&path).ok()["items"].take()).unwrap();
        let name = |it: &Value| it["metadata"]["name"].as_str().unwrap().trim_start_matches("app-").to_owned();
        items.into_iter().map(|it| (name(&it), it)).collect()
    };
    cluster.wait_available();
    for Record { name, may_return, .. } in records.iter().filter(|record| record.is_delete_asked) {
        // One that has come back may be broken, and would halt the rollout.
        if *may_return {
            cluster.admin.delete(&kind.path(namespace, name));
        }
        cluster.admin.wait_gone(&kind.path(namespace, name));
    }
    cluster.admin.wait_object(&cluster.definition_path("app"), "the rollout to complete", |it| {
        let rolled_out = condition(it, "RolledOut");
        rolled_out["status"] == "True" && rolled_out["observedGeneration"] == it["metadata"]["generation"]
    });

    let kept = BTreeMap::from_iter(records.iter().filter(|it| !it.is_delete_asked).map(|it| (&it.name, it.number)));
    for (name, number) in &kept {
        let object = cluster.admin.wait_object(&kind.path(namespace, name), "Ready", is_ready);
        assert_eq!(object["spec"]["number"], *number, "{object:#}");
        let deployment =
            cluster.admin.get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/app-{name}")).ok();
        let installed = json!({"app": format!("app-{name}"), "version": version, "number": number.to_string()});
        assert_eq!(deployment["spec"]["template"]["metadata"]["labels"], installed, "{object:#}");
    }
    let deployments = list(format!("/apis/apps/v1/namespaces/{namespace}/deployments"));
    for (what, found) in [("applications", list(kind.collection(namespace))), ("Deployments", deployments)] {
        assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(kept.keys().copied()), "the {what}");
    }
    let uninstalled = || list(format!("/api/v1/namespaces/{namespace}/configmaps?labelSelector=uninstalled"));
    assert_eq!(uninstalled().keys().find(|name| kept.contains_key(name)), None, "nobody asked for its uninstall");

    // So that an uninstall would have shown.
    let name = *kept.keys().next().unwrap();
    cluster.admin.delete(&kind.path(namespace, name)).ok();
    wait_until("the trace of an uninstall", || uninstalled().contains_key(name));
}
