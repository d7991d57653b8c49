//! What kube-apiserver and clients learn of the kinds.

use apps_tests::{definition, wait_for, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, STORE};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[test]
fn both_forms_of_discovery_describe_a_kind() {
    let mut definition = definition("Queue", &Value::Null);
    json_patch::merge(
        &mut definition["spec"]["application"],
        &json!({
            "shortNames": ["qq"], "categories": ["brokers"], "scale": {"specReplicasPath": ".spec.replicas"},
        }),
    );
    CLUSTER.define(&definition);
    let named = |list: &Value, key: &str, name: &str| {
        list.as_array().unwrap().iter().find(|item| item[key] == name).cloned().unwrap()
    };

    let legacy = CLUSTER.admin.get("/apis/apps.example.io/v1alpha1").ok();
    let resource = named(&legacy["resources"], "name", "queues");
    assert_eq!([&resource["singularName"], &resource["shortNames"]], [&json!("queue"), &json!(["qq"])]);
    assert_eq!(resource["categories"], json!(["brokers", "allapps"]));
    assert_eq!(named(&legacy["resources"], "name", "queues/status")["verbs"], json!(["get"]));
    assert_eq!(named(&legacy["resources"], "name", "queues/scale")["group"], "autoscaling");

    let groups = CLUSTER.admin.request("GET", "/apis").header("Accept", AGGREGATED).send().ok();
    let group = groups["items"]
        .as_array()
        .unwrap()
        .iter()
        .find(|group| group["metadata"]["name"] == "apps.example.io")
        .unwrap();
    assert_eq!(group["versions"][0]["freshness"], "Current");
    let aggregated = named(&group["versions"][0]["resources"], "resource", "queues");
    assert_eq!([&aggregated["verbs"], &aggregated["shortNames"]], [&resource["verbs"], &resource["shortNames"]]);
    assert_eq!(named(&aggregated["subresources"], "subresource", "scale")["responseKind"]["kind"], "Scale");
}

#[test]
fn documents_have_etags_and_any_hash_gets_the_current_one() {
    let (direct, v3) = (&CLUSTER.replicas[0].admin, format!("/openapi/v3/apis/{}", STORE.api_version()));
    for (path, accept) in
        [("/apis", AGGREGATED), ("/openapi/v2", "application/json"), ("/openapi/v3", "*/*"), (&v3, "*/*")]
    {
        // Other tests define kinds meanwhile.
        wait_until("an unchanged document gets 304", || {
            let first = direct.request("GET", path).header("Accept", accept).send();
            let again = direct
                .request("GET", path)
                .header("Accept", accept)
                .header("If-None-Match", first.header("etag").unwrap());
            again.send().code == 304
        });
        direct.request("GET", path).header("Accept", accept).header("If-None-Match", "\"stale\"").send().expect(200);
    }
    // kube-apiserver fetches the index of a new APIService in its own time.
    let stale = wait_for("the group in kube-apiserver's index", || {
        Some(CLUSTER.admin.get(&format!("{v3}?hash=STALE"))).filter(|reply| reply.code == 200)
    });
    assert!(
        stale.text().contains("How many shelves.") && !stale.header("cache-control").unwrap().contains("immutable")
    );
}

#[test]
fn what_is_not_served_is_a_404() {
    for path in
        ["/apis/apps.example.io/v1alpha1/namespaces/default/nothings", "/apis/apps.example.io/v2/stores", "/nothing"]
    {
        assert_eq!(CLUSTER.replicas[0].admin.get(path).expect(404)["reason"], "NotFound");
    }
}
