//! The policy that keeps tenants from writing our releases directly.

use apps_tests::{Client, Kind, Tenant, wait_until};
use serde_json::{Value, json};

use crate::installation::{Installation, SHARED, delete_namespace};

/// A tenant with the rights that Flux's RBAC adds to `edit`, and the path of the release of their application.
fn tenant_with_application() -> (Tenant<'static>, String) {
    let tenant = SHARED.cluster.tenant(&[&SHARED.caches]);
    tenant.grant(&["*"], &Kind::releases().group, "*");
    let release = SHARED.create(&tenant.namespace, "a");
    wait_until("the policy to be in force", || tenant.client.delete(&format!("{release}?dryRun=All")).code == 403);
    (tenant, release)
}

fn release(name: &str, labels: &Value) -> Value {
    let spec = json!({"interval": "5m", "chartRef": {"kind": "OCIRepository", "name": "other"}});
    let mut release = Kind::releases().object(name, spec);
    release["metadata"]["labels"] = labels.clone();
    release
}

fn annotate(client: &Client, path: &str) -> u16 {
    client.merge_patch(path, &json!({"metadata": {"annotations": {"seen": "yes"}}})).code
}

#[test]
fn a_tenant_writes_applications_and_their_own_releases_but_not_ours() {
    let (Tenant { client, namespace, .. }, ours) = tenant_with_application();
    let labels = client.get(&ours).ok()["metadata"]["labels"].clone();
    let collection = Kind::releases().collection(&namespace);
    client.post(&collection, &release("theirs", &json!({}))).expect(201);
    let theirs = format!("{collection}/theirs");

    for reply in [
        client.merge_patch(&ours, &json!({"spec": {"serviceAccountName": "other"}})),
        client.merge_patch(&ours, &json!({"metadata": {"labels": null}})),
        client.merge_patch(&format!("{ours}/status"), &json!({"status": {"observedGeneration": 1}})),
        client.delete(&ours),
        client.delete(&format!("{collection}?labelSelector=apps.example.io/application.kind")),
        client.post(&collection, &release("cache-b", &labels)),
        client.merge_patch(&theirs, &json!({"metadata": {"labels": labels}})),
    ] {
        assert!(reply.refused(403).contains("change the application in apps.example.io"), "{reply:?}");
    }
    assert_eq!(annotate(&client, &theirs), 200);
    assert_eq!(annotate(&client, &SHARED.caches.path(&namespace, "a")), 200);
    client.delete(&SHARED.caches.path(&namespace, "a")).ok();
}

#[test]
fn flux_administrators_and_the_exempt_pass() {
    let Installation { cluster, .. } = &*SHARED;
    let (tenant, ours) = tenant_with_application();
    let flux = "system:serviceaccount:flux-system:helm-controller";
    cluster.kubectl(&["create", "clusterrolebinding", "flux", "--clusterrole=cluster-admin", "--user", flux]).ok();
    let binding =
        ["create", "rolebinding", "exempt", "--clusterrole=cluster-admin", "--user=exempt", "--group=exempted"];
    cluster.kubectl(&binding).args(&["--namespace", &tenant.namespace]).ok();

    for (user, groups) in [(flux, &[][..]), ("root", &["system:masters"]), ("exempt", &[]), ("member", &["exempted"])] {
        wait_until(&format!("{user} to pass"), || annotate(&cluster.admin.impersonating(user, groups), &ours) == 200);
    }
}

#[test]
fn a_namespace_with_guarded_releases_can_be_deleted() {
    let Installation { cluster, .. } = &*SHARED;
    let (tenant, _) = tenant_with_application();
    // No definition has this kind, so it is the namespace controller that deletes the release, not the server.
    let stray = release("stray", &json!({"apps.example.io/application.kind": "Gone"}));
    cluster.admin.post(&Kind::releases().collection(&tenant.namespace), &stray).expect(201);
    delete_namespace(cluster, &tenant.namespace);
}

#[test]
fn deleting_a_namespace_respects_a_tenants_finalizer_and_lifts_their_pause() {
    let Installation { cluster, caches, .. } = &*SHARED;
    let (admin, (Tenant { namespace, .. }, release)) = (&cluster.admin, tenant_with_application());
    let (object, namespace_path) = (caches.path(&namespace, "a"), format!("/api/v1/namespaces/{namespace}"));
    let held = json!({"finalizers": ["example.com/backup"], "annotations": {"apps.example.io/suspend": "true"}});
    admin.merge_patch(&object, &json!({"metadata": held})).ok();

    admin.delete(&namespace_path).ok();
    wait_until("the controller has tried both", || {
        admin.get(&namespace_path).text().contains("goes with its application")
            && admin.get(&object).ok()["metadata"]["deletionTimestamp"].is_string()
    });
    let waiting = admin.get(&release).ok();
    assert_eq!([&waiting["metadata"]["deletionTimestamp"], &waiting["spec"]["suspend"]], [&Value::Null; 2]);
    admin.merge_patch(&object, &json!({"metadata": {"finalizers": null}})).ok();
    wait_until("the namespace to go", || admin.get(&namespace_path).code == 404);
}
