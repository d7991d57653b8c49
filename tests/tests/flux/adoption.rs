//! Bringing a Helm release in, and letting it out again.

use std::sync::LazyLock;

use apps_tests::{Kind, Reply, Tenant, built, repository, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::{CLUSTER, REGISTRY, definition_of};

const ADOPT: &str = "apps.example.io/adopt";
const CHART: &str = "examples/charts/hello";

/// The kind `Greeter`, whose chart has the version that is in its folder.
static GREETER: LazyLock<Kind> = LazyLock::new(|| {
    let mut definition = definition_of("Greeter", &chart(&version()));
    let schema = json!({"type": "object", "properties": {"replicaCount": {"type": "integer", "maximum": 2}}});
    definition["spec"]["application"]["openAPISchema"] = schema.to_string().into();
    definition["spec"]["outputs"] = json!({"release": "${release.name}"});
    CLUSTER.define(&definition)
});

fn version() -> String {
    apps_tests::read_yaml(format!("{CHART}/Chart.yaml"))["version"].as_str().unwrap().to_owned()
}

fn chart(version: &str) -> Value {
    json!({"repository": REGISTRY.url, "name": "hello", "version": version, "insecure": true})
}

fn tenant() -> Tenant<'static> {
    let tenant = CLUSTER.tenant(&[&GREETER]);
    CLUSTER.installer(&tenant.namespace);
    tenant
}

fn install(tenant: &Tenant, name: &str, folder: &str, replicas: u8) {
    let (folder, value) = (repository().join(folder), format!("--set=replicaCount={replicas}"));
    CLUSTER.helm(&["install", name, folder.to_str().unwrap(), "--namespace", &tenant.namespace, &value]).ok();
}

fn adopt(tenant: &Tenant, name: &str, release: &str) -> Reply {
    let mut object = GREETER.object(name, json!({"replicaCount": 2}));
    object["metadata"]["annotations"] = json!({ADOPT: release});
    tenant.client.post(&GREETER.collection(&tenant.namespace), &object)
}

/// The UIDs of the namespace's pods, once there are two.
fn pods(tenant: &Tenant) -> Vec<Value> {
    wait_for("two pods", || {
        let list = CLUSTER.admin.get(&format!("/api/v1/namespaces/{}/pods", tenant.namespace)).ok();
        Some(Vec::from_iter(list["items"].as_array()?.iter().map(|pod| pod["metadata"]["uid"].clone())))
            .filter(|it| it.len() == 2)
    })
}

fn helm_releases(tenant: &Tenant) -> Value {
    let list = CLUSTER.helm(&["list", "--namespace", &tenant.namespace, "-o", "json"]).json();
    list.as_array().unwrap().iter().map(|release| json!([release["name"], release["revision"]])).collect()
}

#[test]
fn a_release_comes_in_and_goes_out_again_with_no_pod_restarted() {
    let tenant = tenant();
    install(&tenant, "legacy", CHART, 2);
    let (before, path) = (pods(&tenant), GREETER.path(&tenant.namespace, "web"));
    assert!(adopt(&tenant, "web", "legacy").refused(403).contains("the right to update Helm's Secrets"));

    let owner = CLUSTER.tenant_of(&tenant.namespace, &[&GREETER]);
    owner.grant(&["list", "update"], "", "secrets");
    let plugin = CLUSTER.run(&built("kubectl-app"), &["adopt", "greeter", "legacy", "--name=web", "-ojson"]);
    let object = plugin.env("KUBECONFIG", &owner.kubeconfig).json();
    assert_eq!(object["spec"], json!({"replicaCount": 2}));
    owner.client.post(&GREETER.collection(&tenant.namespace), &object).expect(201);
    assert_eq!(tenant.client.wait_condition(&path, "Ready", "True")["status"]["outputs"]["release"], "legacy");
    assert!(adopt(&owner, "second", "legacy").refused(409).contains(r#"the HelmRelease "greeter-web" manages it"#));

    let annotate = |who: &Tenant, annotations: Value| {
        who.client.merge_patch(&path, &json!({"metadata": {"annotations": annotations}}))
    };
    assert!(annotate(&owner, json!({ADOPT: "other"})).refused(422).contains("only on create"));
    assert_eq!(annotate(&tenant, Value::Null).ok()["metadata"]["annotations"][ADOPT], "legacy");

    let keep = json!({"apps.example.io/keep-workloads": "true"});
    annotate(&tenant, keep.clone()).refused(403);
    annotate(&owner, keep).ok();
    tenant.client.delete(&path).ok();
    tenant.client.wait_gone(&path);
    assert_eq!((pods(&tenant), helm_releases(&tenant)), (before, json!([["legacy", "2"]])));
}

#[test]
fn one_that_a_plain_helm_release_manages_comes_in_once_that_has_let_go() {
    let tenant = tenant();
    tenant.grant(&["update"], "", "secrets");
    let source = CLUSTER.admin.wait_condition(&CLUSTER.definition_path("greeter"), "ChartReady", "True")["status"]["chartSource"].take();
    let spec = json!({"interval": "5m", "chartRef": source, "serviceAccountName": apps_tests::INSTALLER, "values": {"replicaCount": 2}});
    CLUSTER
        .admin
        .post(&Kind::releases().collection(&tenant.namespace), &Kind::releases().object("plain", spec))
        .expect(201);
    let plain = Kind::releases().path(&tenant.namespace, "plain");
    CLUSTER.admin.wait_condition(&plain, "Ready", "True");
    let before = pods(&tenant);
    assert!(adopt(&tenant, "web", "plain").refused(409).contains(r#"the HelmRelease "plain" manages it"#));

    CLUSTER.admin.merge_patch(&plain, &json!({"spec": {"suspend": true}})).ok();
    CLUSTER.admin.delete(&plain).ok();
    CLUSTER.admin.wait_gone(&plain);
    adopt(&tenant, "web", "plain").expect(201);
    let path = GREETER.path(&tenant.namespace, "web");
    tenant.client.wait_condition(&path, "Ready", "True");
    assert_eq!(pods(&tenant), before);
    tenant.client.delete(&path).ok();
    tenant.client.wait_gone(&path);
    assert_eq!(helm_releases(&tenant), json!([]));
}

#[test]
fn what_does_not_fit_is_refused_with_the_cause() {
    let tenant = tenant();
    tenant.grant(&["list", "update"], "", "secrets");
    for (name, chart, version) in [("other", "other", version()), ("later", "hello", "99.0.0".to_owned())] {
        let metadata = json!({"apiVersion": "v2", "name": chart, "version": version}).to_string();
        let folder = CLUSTER.sandbox.unique("chart");
        CLUSTER.sandbox.write(&format!("{folder}/Chart.yaml"), &metadata);
        install(&tenant, name, CLUSTER.sandbox.folder().join(folder).to_str().unwrap(), 1);
    }
    install(&tenant, "large", CHART, 3);
    for (release, cause) in [
        ("other", r#"it has the chart \"other\""#),
        ("later", "later than the kind's"),
        ("none", "has no Helm release"),
    ] {
        wait_until(cause, || adopt(&tenant, "web", release).text().contains(cause));
    }
    adopt(&tenant, "web", "../x").refused(422);
    let plugin =
        CLUSTER.run(&built("kubectl-app"), &["adopt", "greeter", "large"]).env("KUBECONFIG", &tenant.kubeconfig);
    let said = plugin.output().expect(1);
    assert!(
        said.stdout.contains("replicaCount: 3") && said.stderr.contains("spec.replicaCount: Invalid value: 3"),
        "{}",
        said.stderr
    );
}
