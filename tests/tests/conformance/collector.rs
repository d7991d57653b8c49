//! With the real garbage collector and namespace controller.

use apps_tests::{Kind, wait_until};
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{Side, name, scenario};

fn owned_by(owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner), "uid": owner["metadata"]["uid"],
        "blockOwnerDeletion": true,
    });
    json!({"ownerReferences": [reference]})
}

/// Creates a ConfigMap, and returns its path and itself.
fn config_map(side: &Side, mut metadata: Value) -> (String, Value) {
    metadata["generateName"] = "map-".into();
    let collection = format!("/api/v1/namespaces/{}/configmaps", side.namespace);
    let created = side.client.post(&collection, &json!({"metadata": metadata})).ok();
    (format!("{collection}/{}", name(&created)), created)
}

fn wait_gone(side: &Side, path: &str) {
    wait_until(&format!("{path} to go"), || side.client.get(path).code == 404);
}

#[test]
fn deleting_an_owner_collects_the_object_and_its_dependents() {
    scenario(|side| {
        let (owner_path, owner) = config_map(side, json!({}));
        let object = side.client.post(&side.path(""), &side.object_with("a", owned_by(&owner), json!({}))).ok();
        let (dependent, _) = config_map(side, owned_by(&object));
        let bystander = side.create("b", json!({}), json!({}));
        let (spared, _) = config_map(side, owned_by(&bystander));

        side.client.delete(&owner_path).ok();
        wait_gone(side, &dependent);
        side.get("/a").expect(404);
        side.client.get(&spared).ok();
    });
}

#[test]
fn foreground_deletion_waits_for_dependents() {
    scenario(|side| {
        let owner = side.create("a", json!({}), json!({}));
        let mut held = owned_by(&owner);
        held["finalizers"] = json!(["test.io/hold"]);
        let (dependent, _) = config_map(side, held);
        // The collector blocks only on dependents that it has seen. It has seen this one once it has collected a later one.
        let (path, gone) = config_map(side, json!({}));
        side.client.delete(&path).ok();
        wait_gone(side, &config_map(side, owned_by(&gone)).0);

        side.delete("/a?propagationPolicy=Foreground").ok();
        wait_until("the dependent's deletion", || {
            side.client.get(&dependent).ok()["metadata"]["deletionTimestamp"].is_string()
        });
        assert_eq!(side.get("/a").ok()["metadata"]["finalizers"], json!(["foregroundDeletion"]));
        side.client.merge_patch(&dependent, &json!({"metadata": {"finalizers": null}})).ok();
        wait_gone(side, &side.path("/a"));
    });
}

#[test]
fn orphan_deletion_spares_dependents_but_not_the_release() {
    let side = &mut Side::ours();
    let owner = side.create("a", json!({}), json!({}));
    side.create("b", owned_by(&owner), json!({}));
    let reply = side.delete("/a?propagationPolicy=Orphan");
    assert_eq!((&reply.ok()["metadata"]["finalizers"], reply.warnings().len()), (&json!(["orphan"]), 1));
    wait_gone(side, &Kind::releases().path(&side.namespace, "widget-a"));
    assert_eq!(side.get("/b").ok()["metadata"].get("ownerReferences"), None);
}

#[test]
fn a_namespace_with_objects_refuses_new_ones_and_is_deleted() {
    let (cluster, namespace) = (&FIXTURE.cluster, FIXTURE.cluster.namespace());
    let mut sides = [&FIXTURE.native, &FIXTURE.ours].map(|kind| Side::new(kind, &namespace));
    for side in &mut sides {
        side.create("free", json!({}), json!({}));
        side.create("held", json!({"finalizers": ["test.io/hold"]}), json!({}));
    }
    let path = format!("/api/v1/namespaces/{namespace}");
    cluster.admin.delete(&path).ok();
    let [native, ours] = sides.each_mut().map(|side| {
        wait_gone(side, &side.path("/free"));
        side.post("", &side.object("late", json!({}))).expect(403).to_string().replace(&side.kind.group, "")
    });
    assert_eq!(ours, native);
    for side in &mut sides {
        side.merge("/held", json!({"metadata": {"finalizers": null}}));
    }
    wait_gone(&sides[0], &path);
}

#[test]
fn aggregated_discovery_is_current_and_lists_the_same_verbs() {
    let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let [native, ours] = [&FIXTURE.native, &FIXTURE.ours].map(|kind| {
        let groups = FIXTURE.cluster.admin.request("GET", "/apis").header("Accept", accept).send().ok();
        let find = |list: &Value, pointer: &str, wanted: &str| {
            let found =
                list.as_array().into_iter().flatten().find(|item| item.pointer(pointer) == Some(&json!(wanted)));
            found.cloned().expect("it is listed")
        };
        let version = find(&groups["items"], "/metadata/name", &kind.group)["versions"][0].take();
        assert_eq!(version["freshness"], "Current");
        let resource = find(&version["resources"], "/resource", &kind.plural);
        let scale = find(&resource["subresources"], "/subresource", "scale");
        let verbs = |entry: &Value| {
            std::collections::BTreeSet::from_iter(entry["verbs"].as_array().into_iter().flatten().map(Value::to_string))
        };
        json!([resource["scope"], resource["singularResource"], verbs(&resource), scale["responseKind"], verbs(&scale)])
    });
    assert_eq!(ours, native);
}
