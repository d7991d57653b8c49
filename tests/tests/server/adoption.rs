//! Taking over a cozystack installation in place.

use apps_tests::{Cluster, Kind, wait_until};
use serde_json::{Value, json};

fn without_status(crd: &mut Value) {
    let version = &mut crd["spec"]["versions"][0];
    version.as_object_mut().unwrap().remove("subresources");
    version["schema"]["openAPIV3Schema"]["properties"].as_object_mut().unwrap().remove("status");
}

#[test]
fn cozystacks_definitions_and_releases_are_served_as_they_are() {
    let options = Cluster::options().groups("apps.cozystack.io", "cozystack.io").edit_definition_crd(without_status);
    let cluster = options.server_args(&["--values-from-secret=cozystack-values"]).start();
    let (admin, namespace) = (&cluster.admin, cluster.namespace());
    cluster.replicas[0].stop();

    let mut definition = apps_tests::definition(
        "Tenant",
        &json!({"type": "object", "properties": {"etcd": {"type": "boolean", "default": false}}}),
    );
    definition["apiVersion"] = "cozystack.io/v1alpha1".into();
    admin.post(&cluster.definitions().all(), &definition).expect(201);
    let store = |name: &str, name_label: &str, helm: bool| {
        let spec = json!({
            "chartRef": definition["spec"]["release"]["chartRef"],
            "interval": "5m0s",
            "valuesFrom": [{"kind": "Secret", "name": "cozystack-values"}],
            "values": {"host": "example.org", "_cluster": {"root-host": "example.org"}},
        });
        let mut release = Kind::releases().object(name, spec);
        release["metadata"]["labels"] = json!({
            "apps.cozystack.io/application.kind": "Tenant",
            "apps.cozystack.io/application.group": "apps.cozystack.io",
            "apps.cozystack.io/application.name": name_label,
            "apps.cozystack.io-team": "a",
            "app.kubernetes.io/managed-by": if helm { "Helm" } else { "cozystack" },
        });
        admin.post(&Kind::releases().collection(&namespace), &release).ok()
    };
    // Their root tenant's name label holds the release's name, and a chart of theirs manages it.
    let (plain, root) = (store("tenant-plain", "plain", false), store("tenant-root", "tenant-root", true));
    let release = |name| admin.get(&Kind::releases().path(&namespace, name)).ok();

    cluster.replicas[0].start();
    cluster.wait_available();
    let kind = Kind::new("apps.cozystack.io", "v1alpha1", "Tenant", "tenants");
    let definition_path = cluster.definition_path("tenant");
    wait_until("the server has seen to the definition", || {
        admin.get(&definition_path).ok()["metadata"]["finalizers"].is_array()
    });
    for (name, stored) in [("plain", &plain), ("root", &root)] {
        let object = admin.get(&kind.path(&namespace, name)).ok();
        assert_eq!(object["metadata"]["uid"], stored["metadata"]["uid"]);
        assert_eq!(
            [&object["spec"], &object["metadata"]["labels"]],
            [&json!({"host": "example.org", "etcd": false}), &json!({"team": "a"})]
        );
    }
    assert_eq!([release("tenant-plain"), release("tenant-root")], [plain.clone(), root.clone()]);

    let labelled =
        admin.merge_patch(&kind.path(&namespace, "plain"), &json!({"metadata": {"labels": {"team": "b"}}})).ok();
    assert_eq!(
        [&labelled["metadata"]["uid"], &release("tenant-plain")["spec"]],
        [&plain["metadata"]["uid"], &plain["spec"]]
    );
    admin.post(&kind.collection(&namespace), &kind.object("new", json!({}))).expect(201);
    assert_eq!(release("tenant-new")["spec"]["valuesFrom"], plain["spec"]["valuesFrom"]);

    // An edit to the definition brings what it changes, and none of our defaults.
    admin.merge_patch(&definition_path, &json!({"spec": {"release": {"waitStrategy": "poller"}}})).ok();
    wait_until("the edit arrives", || {
        ["tenant-plain", "tenant-new"].iter().all(|name| release(name)["spec"]["waitStrategy"].is_object())
    });
    let mut expected = plain["spec"].clone();
    expected["waitStrategy"] = json!({"name": "poller"});
    assert_eq!([&release("tenant-plain")["spec"], &release("tenant-root")], [&expected, &root]);

    // The operator may well ask for one of those defaults.
    let in_place = json!({"upgrade": {"chartNameChangeStrategy": "InPlaceUpdate"}});
    admin.merge_patch(&definition_path, &json!({"spec": {"release": {"template": in_place}}})).ok();
    wait_until("that edit arrives too", || release("tenant-plain")["spec"]["upgrade"] == in_place["upgrade"]);

    // The garbage collector takes the object and its release for one, and might never lift its finalizer.
    let path = kind.path(&namespace, "plain");
    assert!(admin.delete(&format!("{path}?propagationPolicy=Orphan")).refused(400).contains("shares its UID"));
    assert!(admin.delete(&format!("{path}?propagationPolicy=Foreground")).warnings()[0].contains("in the background"));
    admin.get(&path).expect(404);
}
