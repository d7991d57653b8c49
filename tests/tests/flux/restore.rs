//! A backup, restored into a second control plane as Velero does it.

use apps_tests::{Cluster, Kind, NAMESPACE, condition, wait_until};
use serde_json::{Value, json};

use crate::support::{CLUSTER, REGISTRY};
use crate::wiring::{POSTGRES, SHOP, Team, variant, wired};

/// What Velero's `resetMetadata` removes. It removes the status too.
const STRIPPED: [&str; 9] = [
    "generateName",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
];
/// Velero's priorities among them, and then the others by name.
const WORKLOADS: &str = "serviceaccounts,secrets,configmaps,deployments,rolebindings,services,statefulsets";

fn back_up(args: &[&str]) -> Vec<Value> {
    let mut list = CLUSTER.kubectl(&["get", "-o", "json"]).args(args).json();
    let mut objects =
        list.get_mut("items").map(|items| items.as_array().unwrap().clone()).unwrap_or_else(|| vec![list]);
    for object in &mut objects {
        object["metadata"].as_object_mut().unwrap().retain(|field, _| !STRIPPED.contains(&field.as_str()));
        json_patch::merge(object, &json!({"status": null}));
        if object["kind"] == "Service" && object["spec"]["clusterIP"] != "None" {
            json_patch::merge(object, &json!({"spec": {"clusterIP": null, "clusterIPs": null}}));
        }
    }
    objects
}

/// Velero reports what it cannot create, and goes on.
fn restore(cluster: &Cluster, objects: &[Value]) -> Vec<u16> {
    let create = |object: &Value| {
        let path = cluster.path_of(object);
        cluster.admin.post(&format!("{}?fieldManager=velero", path.rsplit_once('/').unwrap().0), object).code
    };
    objects.iter().map(create).collect()
}

/// A wired shop, a protected database, one that is owned, one paused, and one pinned to a version that is no longer the newest.
fn team(versioned: &Kind) -> Team {
    let team = wired();
    team.0.grant(&["*"], &versioned.group, &versioned.plural);
    let owner = CLUSTER
        .admin
        .post(&format!("/api/v1/namespaces/{}/configmaps", team.0.namespace), &json!({"metadata": {"name": "owner"}}))
        .ok();
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}]);
    let annotation = |key: &str, value: &str| json!({"annotations": {format!("apps.example.io/{key}"): value}});
    team.0
        .client
        .merge_patch(&team.path(&POSTGRES, "orders"), &json!({"metadata": annotation("protect", "true")}))
        .ok();
    for (kind, name, metadata) in [
        (&*POSTGRES, "owned", json!({"ownerReferences": owners})),
        (&*POSTGRES, "paused", annotation("suspend", "true")),
        (versioned, "pinned", annotation("chart-version", "8.0.0")),
    ] {
        team.create(kind, name, json!({})).expect(201);
        team.ready(kind, name);
        team.0.client.merge_patch(&team.path(kind, name), &json!({"metadata": metadata})).ok();
    }
    team
}

#[test]
fn applications_come_back_as_they_were_whether_releases_or_objects_come_first() {
    let at = |version| {
        let chart = REGISTRY.publish_folder("examples/charts/postgres", version);
        CLUSTER.define(&variant("postgres", "Almanac", &json!({"release": {"chart": chart}})))
    };
    let versioned = at("8.0.0");
    let teams = [team(&versioned), team(&versioned)];
    at("9.0.0");
    CLUSTER
        .admin
        .wait_object(&CLUSTER.definition_path("almanac"), "both to be held", |it| it["status"]["rollout"]["held"] == 2);

    let second = Cluster::options().flux().start();
    restore(&second, &back_up(&["configmaps", "-n", NAMESPACE, "-l", "apps.example.io/version-of"]));
    assert_eq!(restore(&second, &back_up(&["appdef", "postgres", "shop", "almanac"])), [201; 3]);
    [&*POSTGRES, &*SHOP, &versioned]
        .into_iter()
        .for_each(|kind| wait_until(&kind.plural, || second.admin.get(&kind.collection("default")).code == 200));
    let kinds = format!("almanacs,{},shops", POSTGRES.plural);
    for (team, order) in teams.iter().zip([format!("helmreleases,{kinds}"), format!("{kinds},helmreleases")]) {
        let namespace = team.0.namespace.as_str();
        restore(&second, &back_up(&["namespace", namespace]));
        restore(&second, &back_up(&["-n", namespace, WORKLOADS]));
        let workloads =
            || second.kubectl(&["get", "deployments,statefulsets", "-n", namespace, "-o", "jsonpath={..uid}"]).ok();
        let before = workloads();
        restore(&second, &back_up(&["-n", namespace, &order]));

        for (kind, name) in [(&*SHOP, "books"), (&*POSTGRES, "orders"), (&*POSTGRES, "owned"), (&versioned, "pinned")] {
            let path = team.path(kind, name);
            let [was, is] = [&CLUSTER.admin, &second.admin].map(|admin| admin.wait_condition(&path, "Ready", "True"));
            for part in ["/spec", "/metadata/annotations", "/status/version", "/status/binding"] {
                assert_eq!(was.pointer(part), is.pointer(part), "{part} of {name}, with {order}");
            }
            assert!(is["metadata"]["ownerReferences"].is_null() && is["status"]["history"][0]["version"] == 2, "{is}");
            let secret = team.secret_path(&format!("{}-{name}", kind.kind.to_lowercase()));
            let [was, is] = [&CLUSTER.admin, &second.admin].map(|admin| admin.get(&secret).ok()["data"].take());
            assert!(was.is_object() && was == is, "the password of {name}, with {order}: {was} and {is}");
        }
        assert_eq!(workloads(), before);
        let pinned =
            second.admin.merge_patch(&team.path(&versioned, "pinned"), &json!({"spec": {"size": "large"}})).ok();
        assert_eq!(condition(&pinned, "UpToDate")["reason"], "Pinned");
        assert!(second.admin.delete(&team.path(&POSTGRES, "orders")).refused(403).contains("protected"));

        // Flux has never looked at it here.
        let paused = team.path(&POSTGRES, "paused");
        assert_eq!(second.admin.get(&paused).ok()["status"]["suspended"], true);
        second.admin.delete(&paused).ok();
        second.admin.wait_gone(&paused);
        assert!(
            !second
                .kubectl(&[
                    "get",
                    "secrets,statefulsets",
                    "-n",
                    namespace,
                    "-l",
                    "app.kubernetes.io/managed-by!=apps-apiserver"
                ])
                .ok()
                .contains("paused")
        );
    }
}
