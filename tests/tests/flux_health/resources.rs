//! The resources subresource.

use apps_tests::wait_until;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_tree_has_health_addresses_and_events() {
    let ingress = object("networking.k8s.io/v1", "Ingress", "web", json!({"spec": {"rules": [{"host": "a.example"}]}}));
    let app =
        SHARED.ready(&[web("any"), service(), ingress, database(None), hook(job("migrate", "any"), "pre-install")]);
    let tree = [
        "0 Deployment Current",
        "1 ReplicaSet Current",
        "2 Pod Current",
        "0 Ingress Current",
        "0 Service Current",
        "0 StatefulSet Current",
        "1 PersistentVolumeClaim Current",
        "1 Pod Current",
        "0 Job Current",
        "1 Pod Current",
    ];
    assert_eq!(app.tree(), tree);
    let (items, address) = (&app.resources()["items"], &app.list("services")[0]["spec"]["clusterIPs"]);
    let service = json!([address, ["80/TCP"], [format!("web.{}.svc", app.namespace)]]);
    assert_eq!(json!([items[4]["addresses"], items[4]["ports"], items[4]["hosts"]]), service);
    assert_eq!(
        json!([items[3]["hosts"], items[8]["hook"], items[7]["owner"]]),
        json!([["a.example"], true, "StatefulSet/db"])
    );
    let has_event =
        |object: &str| app.resources()["events"].as_array().unwrap().iter().any(|it| it["object"] == object);
    wait_until("the events", || has_event("Stack/a") && has_event("Deployment/web"));

    let request =
        |accept| app.tenant.client.request("GET", &format!("{}/resources", app.path)).header("Accept", accept).send();
    let table = request("application/json;as=Table;g=meta.k8s.io;v=v1").ok();
    assert_eq!(table["rows"][4]["cells"].as_array().unwrap()[..3], ["Service", "web", "Current"]);
    assert!(request("application/yaml").text().contains("kind: ApplicationResources"));
    app.tenant.client.get(&format!("{}/resources", app.kind.path(&app.namespace, "absent"))).expect(404);
}

#[test]
fn many_objects_of_a_kind_are_all_found() {
    let app = SHARED
        .ready(&Vec::from_iter((0..20).map(|index| object("v1", "ConfigMap", &format!("c{index:02}"), json!({})))));
    app.cluster.admin.delete(&app.at("configmaps/c19")).ok();
    assert_eq!(app.tree(), [vec!["0 ConfigMap Current"; 19], vec!["0 ConfigMap Missing"]].concat());
    app.wait_cause(&["ConfigMap c19"]);
}

#[test]
fn each_subresource_is_published_and_authorized_by_itself() {
    let quiet = SHARED.define("Quiet", &json!({"application": {"disableLogs": true}}));
    let (app, admin) = (SHARED.ready(&[]), &SHARED.cluster.replicas[0].admin);
    let (discovery, openapi) =
        (admin.get("/apis/apps.example.io/v1alpha1").ok(), admin.get("/openapi/v3/apis/apps.example.io/v1alpha1").ok());
    for (plural, subresource, is_served) in
        [("stacks", "resources", true), ("stacks", "log", true), ("quiets", "log", false)]
    {
        let is_it = |it: &Value| it["name"] == format!("{plural}/{subresource}") && it["verbs"] == json!(["get"]);
        assert_eq!(discovery["resources"].as_array().unwrap().iter().any(is_it), is_served);
        let path = format!("/apis/apps.example.io/v1alpha1/namespaces/{{namespace}}/{plural}/{{name}}/{subresource}");
        assert_eq!(openapi["paths"][path]["get"].is_object(), is_served);
    }
    let silent = SHARED.prepare(&quiet).create(&[]);
    silent.tenant.client.get(&format!("{}/log", silent.path)).expect(404);

    let get = |user: &apps_tests::Tenant, subresource: &str| user.client.get(&format!("{}/{subresource}", app.path));
    let (owner, viewer) =
        (app.cluster.tenant_of(&app.namespace, &[&app.kind]), app.cluster.tenant_of(&app.namespace, &[]));
    assert_eq!(["resources", "log"].map(|subresource| get(&owner, subresource).code), [403, 403]);
    viewer.grant(&["get"], &app.kind.group, "*");
    get(&viewer, "resources").ok();
    assert!(get(&viewer, "log").refused(403).contains("cannot update"));
    assert_eq!(get(&app.tenant, "log").code, 200);
}
