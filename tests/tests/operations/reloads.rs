//! Certificates that change under a running server. For its token, see `host`.

use apps_tests::{Authority, Client, Pki, wait_until};

use crate::exclusive;

#[test]
fn a_new_serving_certificate_is_used_once_it_is_whole() {
    let site = exclusive();
    let (replica, sandbox, old_ca) = (site.replica(), &site.cluster.sandbox, &site.cluster.pki.serving_ca);
    let is_signed_by = |ca: &Authority| {
        Client::new(replica.anonymous.url(), &ca.pem(), None).request("GET", "/livez").try_send().is_ok()
    };
    let as_on_windows = |pem: &str| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let new_ca = Authority::new("new-serving-ca");
    let identity = new_ca.server(&[]);

    sandbox.write("replica-0.crt", as_on_windows(&identity.cert));
    wait_until("the warning", || replica.log().contains("are no pair"));
    assert!(is_signed_by(old_ca));

    sandbox.write("replica-0.key", as_on_windows(&identity.key));
    wait_until("the new certificate", || is_signed_by(&new_ca));
    assert!(!is_signed_by(old_ca));

    old_ca.server(&["apps-apiserver.apps-system.svc"]).write(sandbox, "replica-0");
    wait_until("the first authority", || is_signed_by(old_ca));
}

#[test]
fn a_rotated_front_proxy_ca_is_picked_up_and_the_old_one_stops_working() {
    let site = exclusive();
    let (cluster, old, (_, path)) = (&site.cluster, &site.replica().admin, site.object());
    let new_ca = Authority::new("new-front-proxy-ca");
    let new = old.with_identity(&new_ca.client(Pki::FRONT_PROXY_NAME, None));
    new.get(&path).expect(401);

    // kube-apiserver adds the new CA to those that it publishes, and keeps the old one until an operator removes it.
    cluster.sandbox.write("front-proxy-ca.crt", new_ca.pem());
    wait_until("the new CA to be trusted", || new.get(&path).code == 200);
    old.get(&path).ok();
    let published = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
    let only_new = serde_json::json!({"data": {"requestheader-client-ca-file": new_ca.pem()}});
    cluster.admin.merge_patch(published, &only_new).ok();

    // The old client's connection is still open.
    wait_until("the old CA to be refused", || old.get(&path).code == 401);
    new.get(&path).ok();

    cluster.sandbox.write("front-proxy-ca.crt", cluster.pki.front_proxy_ca.pem());
    wait_until("the first CA", || old.get(&path).code == 200);
}
