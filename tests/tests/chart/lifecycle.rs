//! Install, upgrade and uninstall.

use apps_tests::{NAME, NAMESPACE, wait_until};
use serde_json::json;

use crate::installation::{API_SERVICE, Installation, SHARED, delete_namespace, get, helm};

#[test]
fn the_deployments_arguments_and_account_serve_over_verified_tls() {
    let Installation { cluster, .. } = &*SHARED;
    let registration = cluster.admin.get(API_SERVICE).ok();
    assert!(registration["spec"]["caBundle"].is_string() && registration["spec"]["insecureSkipTLSVerify"].is_null());

    let release = cluster.admin.get(&SHARED.create(&cluster.namespace(), "a")).ok();
    assert_eq!(release["spec"]["serviceAccountName"], "installer");
    assert!(!SHARED.server.log().contains("is forbidden"), "{}", SHARED.server.log_tail());
}

#[test]
fn the_account_has_no_rights_beyond_its_work() {
    let account = format!("system:serviceaccount:{NAMESPACE}:{NAME}");
    for (verb, target) in [
        ("update", ("coordination.k8s.io", "leases", "")),
        ("create", ("source.toolkit.fluxcd.io", "helmrepositories", "")),
        ("update", ("", "configmaps", "")),
        ("create", ("", "serviceaccounts/token", "")),
        ("impersonate", ("", "users", "")),
        ("patch", ("apiregistration.k8s.io", "apiservices", "v1.apps")),
        ("delete", ("example.io", "applicationdefinitions", "")),
        ("update", ("admissionregistration.k8s.io", "validatingadmissionpolicies", "")),
    ] {
        assert!(!SHARED.cluster.is_allowed(&account, verb, "kube-system", target), "{verb} {target:?}");
    }
}

#[test]
fn the_built_in_roles_cover_kinds_defined_after_the_install() {
    let Installation { cluster, caches, .. } = &*SHARED;
    for (role, code) in [("view", 403), ("edit", 201), ("admin", 201)] {
        let tenant = cluster.tenant(&[]);
        tenant.bind("ClusterRole", role);
        let verb = if role == "view" { "list" } else { "create" };
        cluster.wait_allowed(&tenant.name, verb, &tenant.namespace, &caches.group, &caches.plural);
        let collection = caches.collection(&tenant.namespace);
        tenant.client.get(&collection).ok();
        tenant.client.post(&collection, &caches.object("a", json!({}))).expect(code);
    }
}

#[test]
fn an_upgrade_keeps_the_certificate_and_an_uninstall_keeps_the_applications() {
    let installation = Installation::new();
    let Installation { cluster, server, .. } = &installation;
    let release = installation.create(&cluster.namespace(), "kept");
    let tls = || {
        let secret = get(cluster, "v1", "Secret", &format!("{NAME}-generated"));
        (secret["data"].clone(), cluster.admin.get(API_SERVICE).ok()["spec"]["caBundle"].clone())
    };
    let before = tls();

    helm(cluster, "upgrade", &["--reuse-values", "--set=replicas=3"]).ok();
    assert_eq!(get(cluster, "apps/v1", "Deployment", NAME)["spec"]["replicas"], 3);
    assert!(tls() == before, "the upgrade changed the certificate");
    wait_until("the API after the upgrade", || server.is_ready());

    cluster.admin.get(&installation.caches.all()).ok();
    let own = [
        apps_tests::Kind::releases().path(NAMESPACE, "read-barrier.apps.example.io"),
        format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/apps.example.io"),
        format!("/api/v1/namespaces/{NAMESPACE}/secrets/{NAME}-generated"),
    ];
    own.iter().for_each(|path| drop(cluster.admin.get(path).ok()));

    cluster.helm(&["uninstall", NAME, "--namespace", NAMESPACE]).ok();
    server.kill();
    cluster.admin.get(API_SERVICE).expect(404);
    own.iter().for_each(|path| cluster.admin.wait_gone(path));
    // An APIService that stayed behind would make this hang.
    delete_namespace(cluster, &cluster.namespace());
    assert!(cluster.admin.get(&release).ok()["metadata"]["deletionTimestamp"].is_null());
    cluster.admin.get(&cluster.definition_path("cache")).ok();
}
