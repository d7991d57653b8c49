//! Every way to delete a protected application, and what a delete leaves behind.

use apps_tests::{Access, ChartRepository, Cluster, Kind, wait_until};
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, REGISTRY, definition_of};

const CONFIG_MAP: (&str, &str) = ("templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}");

/// The path to which a delete is sent.
type Target<'a> = &'a dyn Fn(&App) -> String;

fn define(cluster: &Cluster, kind: &str, chart: &Value, protect: bool) -> Kind {
    let mut definition = definition_of(kind, chart);
    definition["spec"]["application"]["protect"] = protect.into();
    cluster.define(&definition)
}

fn protected(kind: &Kind) -> App<'static> {
    let app = App::create(kind, json!({}));
    app.annotate("protect", "true");
    app.wait_ready("True");
    app
}

fn release_path(app: &App, kind: &Kind) -> String {
    Kind::releases().path(&app.tenant.namespace, &format!("{}-a", kind.kind.to_lowercase()))
}

#[test]
fn each_delete_is_refused_and_works_once_the_protection_is_lifted() {
    let kind = define(&CLUSTER, "Precious", &REGISTRY.publish("precious", "1.0.0", &[CONFIG_MAP]), false);
    let ways: [(Target, &str); 4] = [
        (&|app| app.path.clone(), "it is protected"),
        (&|app| kind.collection(&app.tenant.namespace), "it is protected"),
        (&|app| release_path(app, &kind), "stores a protected application"),
        (&|app| format!("/api/v1/namespaces/{}", app.tenant.namespace), "it has the protected Precious a"),
    ];
    for (path, words) in ways {
        let app = protected(&kind);
        let try_it = || CLUSTER.admin.delete(&format!("{}?dryRun=All", path(&app)));
        // kube-apiserver's cache of the releases is a moment behind.
        wait_until(words, || try_it().text().contains(words));
        assert!(CLUSTER.admin.delete(&path(&app)).refused(403).contains(words));
        app.annotate("protect", "false");
        wait_until("the delete to be allowed", || try_it().code == 200);
        CLUSTER.admin.delete(&path(&app)).ok();
        CLUSTER.admin.wait_gone(&release_path(&app, &kind));
    }
    let app = protected(&kind);
    let typo = json!({"metadata": {"annotations": {"apps.example.io/protect": "yes"}}});
    assert!(app.tenant.client.merge_patch(&app.path, &typo).refused(422).contains("supported values"));
}

#[test]
fn the_garbage_collector_waits_too() {
    let kind = define(&CLUSTER, "Owned", &REGISTRY.publish("owned", "1.0.0", &[CONFIG_MAP]), false);
    let app = protected(&kind);
    let owners = format!("/api/v1/namespaces/{}/configmaps", app.tenant.namespace);
    let owner = CLUSTER.admin.post(&owners, &json!({"metadata": {"name": "owner"}})).ok();
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]});
    app.patch(&json!({"metadata": {"ownerReferences": [reference]}}));
    CLUSTER.admin.delete(&format!("{owners}/owner")).ok();
    wait_until("the garbage collector to be refused", || {
        CLUSTER.processes().any(|it| it.log().contains(r#"owneds.apps.example.io \"a\" is forbidden: it is protected"#))
    });
    assert!(app.wait_ready("True")["metadata"]["deletionTimestamp"].is_null());
    app.annotate("protect", "false");
    app.tenant.client.wait_gone(&app.path);
}

#[test]
fn a_kinds_default_reaches_what_exists_and_holds_while_the_server_is_down() {
    let cluster = Cluster::options().flux().start();
    let repository = ChartRepository::classic(&cluster.sandbox, Access::Public);
    let chart = repository.publish("safe", "1.0.0", &[CONFIG_MAP]);
    let kind = define(&cluster, "Safe", &chart, false);
    let app = App::create_on(&cluster, &kind, json!({}));
    app.wait_ready("True");
    define(&cluster, "Safe", &chart, true);
    app.tenant.client.delete(&app.path).refused(403);
    let namespace = format!("/api/v1/namespaces/{}", app.tenant.namespace);
    wait_until("the guard", || cluster.admin.delete(&format!("{namespace}?dryRun=All")).code == 403);

    cluster.replicas[0].stop();
    cluster.admin.delete(&namespace).refused(403);
    cluster.admin.delete(&release_path(&app, &kind)).refused(403);
    cluster.replicas[0].start();
    cluster.wait_available();
    assert_eq!(app.revisions(), 1);
    app.annotate("protect", "false");
    app.tenant.client.delete(&app.path).ok();
    app.tenant.client.wait_gone(&app.path);
}

#[test]
fn a_delete_and_the_next_create_name_the_claims_that_stay() {
    let labels = json!({"app.kubernetes.io/instance": "{{ .Release.Name }}"});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "db", "image": "db"}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": pod, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]});
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec});
    let plain = |name, policy| {
        let metadata = json!({"name": name, "labels": labels, "annotations": {"helm.sh/resource-policy": policy}});
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
    };
    let template = format!("{set}\n---\n{}\n---\n{}", plain("kept", "keep"), plain("scratch", ""));
    let kind =
        define(&CLUSTER, "Stateful", &REGISTRY.publish("stateful", "1.0.0", &[("templates/a.yaml", &template)]), false);
    let app = App::create(&kind, json!({}));
    let names = r#": "data-db-0", "kept""#;
    let client = &app.tenant.client;
    wait_until("the claims", || {
        client.delete(&format!("{}?dryRun=All", app.path)).warnings().iter().any(|it| it.ends_with(names))
    });
    assert_eq!(
        client.delete(&app.path).warnings(),
        [format!("a leaves these volume claims behind, with their data{names}")]
    );
    client.wait_gone(&app.path);
    let create = |name| client.post(&kind.collection(&app.tenant.namespace), &kind.object(name, json!({}))).warnings();
    assert!(create("a")[0].ends_with(names) && create("b").is_empty());
}
