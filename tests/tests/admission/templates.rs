//! The policy `templated-values`, and the warning about Flux's service account.

use apps_tests::{Kind, definition, wait_until};
use serde_json::{Value, json};

use crate::scheduling::dry_run;
use crate::twins::{CLUSTER, Twins};

/// Waits until every replica has an edited definition.
pub fn wait_for_code(twins: &Twins, kind: &Kind, spec: &Value, code: u16) {
    let (path, object) =
        (format!("{}?dryRun=All", kind.collection(twins.namespace())), kind.object("probe", spec.clone()));
    wait_until("the edited definition", || {
        CLUSTER.replicas.iter().all(|it| it.admin.post(&path, &object).code == code)
    });
}

#[test]
fn a_template_is_refused_until_its_path_is_marked_as_the_message_says() {
    let twins = Twins::new();
    let greeting = json!({"type": "string", "default": "{{ .Release.Name }}"});
    let files = json!({"type": "array", "items": {"type": "object", "properties": {"a.conf": {"type": "string"}}}});
    let mut templated = definition(
        "Templated",
        &json!({"properties": {"greeting": greeting, "files": files, "env": {"type": "object"}}}),
    );
    let kind = CLUSTER.define(&templated);
    dry_run(&twins, &kind, json!({"env": {"json": "{\"a\": {\"b\": 1}}"}})).ok();
    dry_run(&twins, &kind, json!({"greeting": "{{ lookup }}"})).refused(422);
    dry_run(&twins, &kind, json!({"undeclared": [["{{ lookup }}"]]})).refused(422);

    let mut hints = Vec::new();
    let specs = [json!({"files": [{"a.conf": "x {{ y }}"}]}), json!({"env": {"{{ key }}": "x"}})];
    for spec in &specs {
        let message = dry_run(&twins, &kind, spec.clone()).refused(422);
        hints.extend(apps_tests::yaml_documents(message.split_once("hints: ").expect("it tells how").1));
    }
    templated["spec"]["application"]["hints"] = hints.into();
    CLUSTER.define(&templated);
    specs.iter().for_each(|spec| wait_for_code(&twins, &kind, spec, 201));
    dry_run(&twins, &kind, json!({"greeting": "{{ lookup }}"})).refused(422);
}

#[test]
fn a_stored_template_does_not_block_other_edits() {
    let (twins, mut ratcheted) = (Twins::new(), definition("Ratcheted", &Value::Null));
    ratcheted["spec"]["policies"] = json!({"templated-values": "Warn"});
    let (kind, spec) = (CLUSTER.define(&ratcheted), json!({"text": "{{ a }}", "{{ key }}": 1}));
    let created = CLUSTER.admin.post(&kind.collection(twins.namespace()), &kind.object("a", spec.clone()));
    assert_eq!((created.code, created.warnings().len()), (201, 2));

    ratcheted["spec"]["policies"] = json!({"templated-values": "Error"});
    CLUSTER.define(&ratcheted);
    wait_for_code(&twins, &kind, &spec, 422);
    let edit = |spec: Value| CLUSTER.admin.merge_patch(&kind.path(twins.namespace(), "a"), &json!({"spec": spec}));
    edit(json!({"other": 1, "{{ key }}": 2})).ok();
    edit(json!({"text": "{{ b }}"})).refused(422);
}

#[test]
fn a_create_warns_when_the_service_account_is_missing() {
    let (twins, mut installed) = (Twins::new(), definition("Installed", &Value::Null));
    installed["spec"]["release"]["template"] = json!({"serviceAccountName": "installer"});
    let kind = CLUSTER.define(&installed);
    let warnings = dry_run(&twins, &kind, json!({})).warnings();
    assert!(matches!(&warnings[..], [only] if only.contains("installer")), "{warnings:?}");

    let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", twins.namespace());
    CLUSTER.admin.post(&accounts, &json!({"metadata": {"name": "installer"}})).ok();
    assert_eq!(dry_run(&twins, &kind, json!({})).warnings(), [""; 0]);
}
