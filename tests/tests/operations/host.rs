//! When the host fails us, clients get 503. The garbage collector would believe a 404, and a tenant a 401 or 403.

use apps_tests::{Kind, NAME, NAMESPACE, wait_for, wait_until};
use serde_json::json;

use crate::{Site, exclusive};

/// Every verb that needs the host fails, and says `why`. What the cache can answer still works.
fn assert_unavailable(site: &Site, (collection, path): &(String, String), why: &str) {
    let (client, object) = (&site.replica().admin, site.kind.object("two", json!({})));
    let absent = format!("{collection}/two");
    wait_until("the failure", || client.get(path).code != 200);
    for reply in [
        client.get(path),
        client.get(&absent),
        client.get(&format!("{absent}?resourceVersion=0")),
        client.get(collection),
        client.get(&format!("{collection}?watch=true")),
        client.post(collection, &object),
        client.apply(&absent, "test", &object),
        client.merge_patch(path, &json!({"spec": {"size": 2}})),
        client.delete(path),
        client.delete(&absent),
        client.delete(collection),
    ] {
        assert!(reply.refused(503).contains(why), "{reply:?}");
    }
    client.get(&format!("{path}?resourceVersion=0")).ok();
    client.get("/apis/apps.example.io/v1alpha1").ok();
    assert!(site.replica().is_ready());
}

/// An object that the replica's cache has.
fn cached_object(site: &Site) -> (String, String) {
    let (collection, path) = site.object();
    site.replica().admin.watch(&format!("{collection}?resourceVersion=0")).change();
    (collection, path)
}

/// Changes the first rule of the server's role, which is the one on releases.
fn set_release_rule(site: &Site, field: &str, values: &[&str]) {
    let patch = json!([{"op": "replace", "path": format!("/rules/0/{field}"), "value": values}]);
    site.cluster.admin.json_patch(&format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{NAME}"), &patch).ok();
}

/// Waits until writes work again and reach the cache.
fn wait_for_recovery(site: &Site, path: &str) {
    let client = &site.replica().admin;
    wait_until("a write", || client.merge_patch(path, &json!({"spec": {"size": 9}})).code == 200);
    wait_until("the cache", || client.get(&format!("{path}?resourceVersion=0")).ok()["spec"]["size"] == 9);
}

#[test]
fn an_unreachable_host_gives_503() {
    let site = exclusive();
    let object = cached_object(&site);
    site.replica().link().cut();
    assert_unavailable(&site, &object, "cannot be reached");
    for unreviewed in
        [site.replica().front_proxy.with_remote_user("new", &[]), site.replica().anonymous.with_token("new")]
    {
        assert!(unreviewed.get(&object.1).refused(503).contains("Review"));
    }
    site.replica().link().heal();
    wait_for_recovery(&site, &object.1);
}

#[test]
fn lists_are_current_while_the_cache_is_stuck() {
    let site = exclusive();
    let (replica, (collection, path)) = (site.replica(), cached_object(&site));
    // Without the right to watch, the cache stays at what it listed when the replica started.
    let allow = |verbs: &[&str]| {
        set_release_rule(&site, "verbs", verbs);
        let account = format!("system:serviceaccount:{NAMESPACE}:{NAME}");
        let may_watch =
            || site.cluster.is_allowed(&account, "watch", "", (&Kind::releases().group, "helmreleases", ""));
        wait_until("the role", || may_watch() == verbs.contains(&"watch"));
    };
    allow(&["get", "list", "create", "update"]);
    replica.restart();

    // First a few objects are behind, and then more than are worth fetching one by one.
    let mut expected = vec![replica.admin.merge_patch(&path, &json!({"spec": {"size": 2}})).ok()];
    for number in 10..30 {
        assert_eq!(replica.admin.get(&collection).ok()["items"], json!(expected));
        expected.push(replica.admin.post(&collection, &site.kind.object(&format!("then-{number}"), json!({}))).ok());
    }
    assert_eq!(replica.admin.get(&format!("{path}?resourceVersion=0")).ok()["spec"]["size"], 1);
    assert!(site.metric("apps_cache_lag_seconds") > 0.0);

    allow(&["get", "list", "watch", "create", "update", "patch", "delete"]);
    wait_for_recovery(&site, &path);
    assert_eq!(site.metric("apps_cache_lag_seconds"), 0.0);
}

#[test]
fn a_missing_flux_crd_gives_503_also_after_a_restart() {
    let site = exclusive();
    let (replica, object) = (site.replica(), cached_object(&site));
    // Unlike deleting the CRD, this leaves the releases in existence.
    let serve = |served: bool| {
        let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/helmreleases.helm.toolkit.fluxcd.io";
        let patch = json!([{"op": "replace", "path": "/spec/versions/0/served", "value": served}]);
        site.cluster.admin.json_patch(crd, &patch).ok();
    };
    serve(false);
    wait_until("the path to be unknown", || site.cluster.admin.get(&Kind::releases().all()).code == 404);
    assert_unavailable(&site, &object, "does not serve Flux's HelmRelease");

    replica.kill();
    replica.spawn();
    let readiness = || Some(replica.anonymous.request("GET", "/readyz").try_send().ok()?.text());
    wait_for("the cause", || readiness().filter(|text| text == "loading releases"));
    replica.admin.get(&object.1).expect(503);
    serve(true);
    wait_for_recovery(&site, &object.1);
}

#[test]
fn our_own_lack_of_rights_gives_503() {
    let site = exclusive();
    let object = cached_object(&site);
    set_release_rule(&site, "resources", &["nothing"]);
    assert_unavailable(&site, &object, "lacks the right");
    set_release_rule(&site, "resources", &["helmreleases"]);
    wait_for_recovery(&site, &object.1);
}

#[test]
fn a_revoked_token_gives_503_until_the_file_has_a_new_one() {
    let site = exclusive();
    let (cluster, object) = (&site.cluster, cached_object(&site));
    // A token is bound to the UID of its account.
    let accounts = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts");
    cluster.admin.delete(&format!("{accounts}/{NAME}")).ok();
    cluster.admin.post(&accounts, &json!({"metadata": {"name": NAME}})).ok();
    assert_unavailable(&site, &object, "does not accept the server's credentials");

    cluster.sandbox.write("server.token", cluster.token(NAMESPACE, NAME) + "\r\n");
    wait_for_recovery(&site, &object.1);
}
