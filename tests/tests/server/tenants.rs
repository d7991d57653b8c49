//! A tenant with rights on one kind, and none on HelmReleases or CRDs, uses it with kubectl.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use apps_tests::{Cluster, Kind, Run, corpus, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, STORE, Stored};

/// The output of a command that succeeds and has nothing to warn of.
fn quiet(run: Run) -> String {
    let output = run.output().expect(0);
    assert_eq!(output.stderr, "");
    output.stdout
}

fn use_with_kubectl(cluster: &Cluster, kind: &Kind, spec: Value) {
    let (tenant, resource) = (cluster.tenant(&[kind]), kind.resource());
    let manifest = kind.object("one", spec).to_string();
    assert!(quiet(tenant.kubectl(&["apply", "-f", "-"]).stdin(manifest.clone())).contains("one created"));
    assert!(quiet(tenant.kubectl(&["apply", "-f", "-"]).stdin(manifest)).contains("one unchanged"));

    let table = quiet(tenant.kubectl(&["get", &resource]));
    assert_eq!(
        table.lines().next().unwrap().split_whitespace().collect::<Vec<_>>(),
        ["NAME", "READY", "AGE", "VERSION", "STATUS"]
    );
    assert!(
        quiet(tenant.kubectl(&["explain", &format!("{}.spec", kind.plural), "--api-version", &kind.api_version()]))
            .contains(&kind.kind)
    );

    let mut watch = tenant.kubectl(&["get", &resource, "--watch", "--output-watch-events", "--no-headers"]).command;
    let mut watch = watch.stdout(Stdio::piped()).spawn().unwrap();
    let mut events = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(events.next().unwrap().starts_with("ADDED"));

    let editor = cluster.sandbox.write("editor.sh", r#"sed -i 's/^metadata:$/&\n  labels: {edited: here}/' "$1""#);
    assert!(
        quiet(tenant.kubectl(&["edit", &resource, "one"]).env("KUBE_EDITOR", format!("sh {editor}")))
            .contains("edited")
    );
    assert_eq!(tenant.client.get(&kind.path(&tenant.namespace, "one")).ok()["metadata"]["labels"]["edited"], "here");
    assert!(events.next().unwrap().starts_with("MODIFIED"));

    assert!(quiet(tenant.kubectl(&["delete", &resource, "one"])).contains("deleted"));
    assert!(events.next().unwrap().starts_with("DELETED"));
    watch.kill().unwrap();
    watch.wait().unwrap();

    tenant.client.get(&Kind::releases().collection(&tenant.namespace)).expect(403);
    cluster.user("stranger").get(&kind.collection(&tenant.namespace)).expect(403);
}

#[test]
fn a_tenant_uses_a_kind_with_kubectl() {
    use_with_kubectl(&CLUSTER, &STORE, json!({"note": "hello"}));
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_definitions_are_all_served_at_once() {
    let (cluster, definitions) = (Cluster::start(), corpus::definitions());
    let kinds = cluster.define_all(&definitions);
    assert_eq!(kinds.len(), 31);
    for definition in cluster.admin.get(&cluster.definitions().all()).ok()["items"].as_array().unwrap() {
        assert_eq!(definition["status"]["conditions"][0]["status"], "True", "{}", definition["status"]);
    }
    let namespace = cluster.namespace();
    for kind in &kinds {
        // The real charts take their own defaults, and some kinds have no prefix.
        let reply =
            cluster.admin.post(&kind.collection(&namespace), &kind.object(&kind.kind.to_lowercase(), json!({})));
        assert!(reply.code == 201 || reply.refused(422).contains("Required value"), "{reply:?}");
        assert_eq!(reply.warnings(), [""; 0]);
    }
    for (name, spec) in
        [("Postgres", json!({"replicas": 3})), ("Redis", json!({"size": "2Gi"})), ("Ingress", json!({}))]
    {
        use_with_kubectl(&cluster, kinds.iter().find(|kind| kind.kind == name).unwrap(), spec);
    }
}

#[test]
fn fluxs_status_shows_on_the_object_and_in_its_row() {
    let stored = Stored::new(&json!({}), json!({}));
    let condition = |type_, message| json!({"type": type_, "status": "True", "reason": "Done", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let status = json!({"status": {
        "observedGeneration": 1,
        "lastAttemptedRevision": "1.2.3",
        "storageNamespace": "internal",
        "conditions": [condition("Ready", "all is well"), condition("Remediated", "not for tenants")],
    }});
    CLUSTER.admin.merge_patch(&format!("{}/status", stored.release_path), &status).ok();

    let expected =
        json!({"observedGeneration": 1, "version": "1.2.3", "conditions": [condition("Ready", "all is well")]});
    assert_eq!(stored.object()["status"], expected);
    let get =
        |more: &[&str]| CLUSTER.kubectl(&["get", "stores", "-n", &stored.namespace, "--no-headers"]).args(more).ok();
    let row = get(&[]);
    assert!(matches!(row.split_whitespace().collect::<Vec<_>>()[..], ["a", "True", _, "1.2.3"]), "{row}");
    assert!(get(&["-o", "wide"]).trim_end().ends_with("all is well"));
}

#[test]
fn a_create_warns_while_fluxs_service_account_is_missing() {
    let mut definition = apps_tests::definition("Guarded", &Value::Null);
    definition["spec"]["release"]["template"] = json!({"serviceAccountName": "installer"});
    let (kind, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    let create = |name| CLUSTER.admin.post(&kind.collection(&namespace), &kind.object(name, json!({})));

    let reply = create("first");
    assert_eq!(reply.code, 201);
    assert!(reply.warnings()[0].contains(r#"service account "installer" does not exist"#), "{:?}", reply.warnings());
    CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "installer", "namespace": namespace}}));
    wait_until("the warning is gone", || {
        let reply = CLUSTER
            .admin
            .post(&format!("{}?dryRun=All", kind.collection(&namespace)), &kind.object("second", json!({})));
        reply.code == 201 && reply.warnings().is_empty()
    });
}
