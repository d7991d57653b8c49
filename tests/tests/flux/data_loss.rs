//! Where Flux would destroy, strand or reveal something, or refuse what we have accepted.

use apps_tests::{INSTALLER, Kind, condition, image, wait_until};
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, REGISTRY, definition_of};

const CONFIG_MAP: (&str, &str) = (
    "templates/a.yaml",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}, data: {chart: '{{ .Chart.Name }}'}}",
);

/// Defines a kind for a chart of these files, with this merge patch over its definition's spec.
fn define(kind: &str, files: &[(&str, &str)], edit: Value) -> Kind {
    let mut definition = definition_of(kind, &REGISTRY.publish(&kind.to_lowercase(), "1.0.0", files));
    json_patch::merge(&mut definition["spec"], &edit);
    CLUSTER.define(&definition)
}

fn edit_template(definition: &str, template: Value) {
    CLUSTER
        .admin
        .merge_patch(&CLUSTER.definition_path(definition), &json!({"spec": {"release": {"template": template}}}))
        .ok();
}

fn message(object: &Value) -> String {
    condition(object, "Ready")["message"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn a_create_never_takes_over_anothers_helm_release_but_may_its_own_earlier_one() {
    let kind = define("Taker", &[CONFIG_MAP], json!({}));
    let app = App::create(&kind, json!({}));
    let (client, namespace) = (&app.tenant.client, &app.tenant.namespace);
    let create =
        |name: &str, query: &str| client.post(&(kind.collection(namespace) + query), &kind.object(name, json!({})));
    REGISTRY.publish("theirs", "1.0.0", &[CONFIG_MAP]);
    CLUSTER.helm(&["install", "taker-x", &format!("{}/theirs", REGISTRY.url), "--plain-http", "-n", namespace]).ok();
    for reply in [
        create("x", ""),
        create("x", "?dryRun=All"),
        client.apply(&kind.path(namespace, "x"), "me", &kind.object("x", json!({}))),
    ] {
        assert!(reply.refused(409).contains("already has a Helm release \"taker-x\""));
    }
    CLUSTER.admin.get(&Kind::releases().path(namespace, "taker-x")).expect(404);
    CLUSTER.helm(&["uninstall", "taker-x", "-n", namespace]).ok();
    create("x", "").expect(201);

    app.wait_ready("True");
    // Flux leaves the Helm release of a suspended HelmRelease installed.
    let release = Kind::releases().path(namespace, "taker-a");
    CLUSTER.admin.merge_patch(&release, &json!({"spec": {"suspend": true}})).ok();
    CLUSTER.admin.delete(&release).ok();
    CLUSTER.admin.wait_gone(&release);
    assert_eq!(app.list("api/v1", "secrets?labelSelector=name=taker-a,status=deployed").len(), 1);
    create("a", "").expect(201);
    app.wait_ready("True");
}

#[test]
fn with_no_account_named_flux_has_only_the_rights_of_default() {
    for (kind, account) in [("Unnamed", Value::Null), ("Emptied", json!(""))] {
        let kind = define(kind, &[CONFIG_MAP], json!({"release": {"template": {"serviceAccountName": account}}}));
        let app = App::create(&kind, json!({}));
        app.tenant.client.wait_object(&app.path, "Flux's refusal", |it| message(it).contains(":default\" cannot"));
    }
    let warnings = CLUSTER.admin.get(&CLUSTER.definition_path("emptied")).ok()["status"]["warnings"].to_string();
    assert!(warnings.contains("--use-flux-rights"), "{warnings}");
}

#[test]
fn a_delete_is_refused_while_flux_would_skip_the_uninstall() {
    let kind = define("Skipped", &[CONFIG_MAP], json!({}));
    let [app, doomed] = [(); 2].map(|()| App::create(&kind, json!({})));
    for app in [&app, &doomed] {
        app.wait_ready("True");
        CLUSTER.admin.delete(&format!("/api/v1/namespaces/{}/serviceaccounts/{INSTALLER}", app.tenant.namespace)).ok();
    }
    for path in [&app.path, &kind.collection(&app.tenant.namespace)] {
        assert!(app.tenant.client.delete(path).refused(409).contains("have that account created again"));
    }
    CLUSTER.installer(&app.tenant.namespace);
    app.tenant.kubectl(&["delete", "skipped", "a"]).ok();
    assert_eq!((app.revisions(), app.list("api/v1", "configmaps?fieldSelector=metadata.name=skipped-a").len()), (0, 0));

    let namespace = format!("/api/v1/namespaces/{}", doomed.tenant.namespace);
    CLUSTER.admin.delete(&namespace).ok();
    CLUSTER.admin.wait_gone(&namespace);

    // With nothing installed there is nothing to leave behind.
    let tenant = CLUSTER.tenant(&[&kind]);
    tenant.client.post(&kind.collection(&tenant.namespace), &kind.object("a", json!({}))).expect(201);
    tenant.client.wait_condition(&kind.path(&tenant.namespace, "a"), "Ready", "False");
    tenant.kubectl(&["delete", "skipped", "a"]).ok();
}

#[test]
fn an_edit_reaches_a_release_that_cannot_uninstall() {
    let hook = json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "farewell", "annotations": {"helm.sh/hook": "pre-delete"}},
        "spec": {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": image::CRASHING}]}}},
    });
    let app = App::create(
        &define("Clinging", &[CONFIG_MAP, ("templates/hook.yaml", &hook.to_string())], json!({})),
        json!({}),
    );
    app.wait_ready("True");
    app.tenant.client.delete(&app.path).ok();
    app.tenant.client.wait_object(&app.path, "the hook to fail", |it| message(it).contains("uninstall failed"));
    edit_template("clinging", json!({"uninstall": {"disableHooks": true}}));
    CLUSTER.admin.wait_gone(&app.path);
    assert_eq!(app.revisions(), 0);
}

#[test]
fn a_chart_whose_schema_has_a_remote_reference_installs() {
    let schema =
        json!({"properties": {"size": {"type": "integer"}, "far": {"$ref": "https://schemas.example.test/far.json"}}})
            .to_string();
    let kind = define(
        "Remote",
        &[CONFIG_MAP, ("values.schema.json", &schema)],
        json!({"application": {"valuesSchema": schema}}),
    );
    let app = App::create(&kind, json!({"size": 1}));
    app.wait_ready("True");
    app.patch(&json!({"spec": {"size": 2}}));
    app.wait_ready("True");
    app.tenant.client.merge_patch(&app.path, &json!({"spec": {"size": "large"}})).expect(422);
}

#[test]
fn no_message_quotes_a_secrets_data() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: aHVudGVyMg==, given: {{ toJson .Values.given }} }}";
    for (kind, server_side) in [("Patched", false), ("Applied", true)] {
        let apply = json!({"install": {"serverSideApply": server_side}, "upgrade": {"serverSideApply": "auto"}});
        let app = App::create(
            &define(kind, &[("templates/a.yaml", secret)], json!({"release": {"template": apply}})),
            json!({"given": "b2s="}),
        );
        app.wait_ready("True");
        app.patch(&json!({"spec": {"given": if server_side { json!(["aHVudGVyMg=="]) } else { json!("not base64") }}}));
        let release = Kind::releases().path(&app.tenant.namespace, &format!("{}-a", kind.to_lowercase()));
        wait_until("Flux to quote it", || {
            CLUSTER.admin.get(&release).ok()["status"].to_string().contains("aHVudGVyMg")
        });
        let status =
            app.tenant.client.wait_object(&app.path, "the failure", |it| message(it).contains("Secret"))["status"]
                .to_string();
        assert!(!status.contains("aHVudGVyMg") && status.contains("(not shown)"), "{status}");
    }
}
