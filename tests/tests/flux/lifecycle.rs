//! An application from its create to its deletion, with the example kinds.

use apps_tests::{Kind, condition, wait_until};
use serde_json::{Value, json};

use crate::support::{App, CACHE, CLUSTER, WEBSITE};

fn ready_cache(spec: Value) -> App<'static> {
    let cache = App::create(&CACHE, spec);
    cache.wait_ready("True");
    cache
}

fn release_path(cache: &App) -> String {
    Kind::releases().path(&cache.tenant.namespace, "cache-a")
}

#[test]
fn a_create_gives_running_pods_with_bound_claims() {
    let cache = ready_cache(json!({"replicas": 2, "memory": "1Gi", "persistent": true}));
    for pod in cache.wait_pods(2) {
        let container = &pod["spec"]["containers"][0];
        assert_eq!(container["resources"]["limits"]["memory"], "1Gi");
        assert_eq!(container["args"], json!(["--maxmemory-policy", "allkeys-lru"]));
    }
    let claims = cache.list("api/v1", "persistentvolumeclaims");
    assert_eq!(claims.iter().map(|claim| &claim["status"]["phase"]).collect::<Vec<_>>(), ["Bound", "Bound"]);
    wait_until("both pods behind the Service", || {
        let slices = cache.list("apis/discovery.k8s.io/v1", "endpointslices");
        slices.iter().filter_map(|slice| slice["endpoints"].as_array()).flatten().count() == 2
    });
    assert!(cache.tenant.kubectl(&["get", "pods"]).fails().contains("Forbidden"));
}

#[test]
fn a_change_of_spec_is_an_upgrade() {
    let site = App::create(&WEBSITE, json!({"host": "a.example"}));
    site.wait_ready("True");
    site.patch(&json!({"spec": {"host": "b.example", "replicaCount": 2, "image": {"tag": "2.4"}}}));
    assert_eq!(site.wait_ready("True")["status"]["history"].as_array().unwrap().len(), 2);
    assert_eq!(site.list("apis/networking.k8s.io/v1", "ingresses")[0]["spec"]["rules"][0]["host"], "b.example");
    wait_until("only pods of the new image", || {
        site.wait_pods(2).iter().all(|pod| pod["spec"]["containers"][0]["image"] == "registry.example/website:2.4")
    });
}

#[test]
fn a_failed_install_or_upgrade_says_why_and_a_fix_recovers() {
    let site = App::create(&WEBSITE, json!({"host": "not a host"}));
    for fixed in ["a.example", "b.example"] {
        site.patch(&json!({"spec": {"host": "not a host"}}));
        site.tenant.client.wait_object(&site.path, "the cause", |site| {
            let ready = condition(site, "Ready");
            ready["status"] == "False" && ready["message"].to_string().contains("not a host")
        });
        site.patch(&json!({"spec": {"host": fixed}}));
        site.wait_ready("True");
        assert_eq!(site.list("apis/networking.k8s.io/v1", "ingresses")[0]["spec"]["rules"][0]["host"], fixed);
    }
}

#[test]
fn a_pause_holds_a_change_back_until_it_ends() {
    let cache = ready_cache(json!({}));
    cache.annotate("suspend", "true");
    cache.patch(&json!({"spec": {"replicas": 3}}));
    // Flux takes its queue in order, so it has passed over the change once it has installed a later application.
    ready_cache(json!({}));
    assert_eq!(cache.list("apis/apps/v1", "statefulsets")[0]["spec"]["replicas"], 1);

    cache.annotate("suspend", "false");
    cache.wait_ready("True");
    cache.wait_pods(3);
}

#[test]
fn flux_answers_a_request_to_reconcile_without_an_upgrade() {
    let cache = ready_cache(json!({}));
    cache.annotate("reconcile-requested-at", "now");
    let handled = |release: &Value| release["status"]["lastHandledReconcileAt"] == "now";
    CLUSTER.admin.wait_object(&release_path(&cache), "the request to be handled", handled);
    cache.wait_ready("True");
    assert_eq!(cache.revisions(), 1);
}

#[test]
fn a_delete_uninstalls_even_under_the_tenants_pause() {
    for paused in ["false", "true"] {
        let cache = ready_cache(json!({"persistent": true}));
        cache.wait_pods(1);
        cache.annotate("suspend", paused);
        cache.tenant.kubectl(&["delete", "cache", "a"]).ok();
        assert_eq!((cache.revisions(), cache.list("api/v1", "services").len()), (0, 0));
        cache.wait_pods(0);
        // Kubernetes keeps a StatefulSet's claims.
        assert_eq!(cache.list("api/v1", "persistentvolumeclaims").len(), 1);
    }
}

#[test]
fn a_namespace_goes_with_its_applications_and_their_volumes() {
    let caches = ["false", "true"].map(|paused| {
        let cache = ready_cache(json!({"persistent": true}));
        cache.wait_pods(1);
        cache.annotate("suspend", paused);
        let volume = cache.list("api/v1", "persistentvolumeclaims")[0]["spec"]["volumeName"].clone();
        let namespace = format!("/api/v1/namespaces/{}", cache.tenant.namespace);
        CLUSTER.admin.delete(&namespace).ok();
        [namespace, release_path(&cache), format!("/api/v1/persistentvolumes/{}", volume.as_str().unwrap())]
    });
    caches.iter().flatten().for_each(|path| CLUSTER.admin.wait_gone(path));
}
