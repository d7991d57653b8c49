//! What an edit to a definition's `release` does to one stored release.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use apps_api::rollout::Change;
use apps_api::settings::Declared;
use apps_api::{Application, Kind, Settings};
use serde_json::{Value, json};

fn kind(template: &Value, flags: &Settings) -> Kind {
    let release = json!({"prefix": "db-", "chartRef": {"kind": "OCIRepository", "name": "db"}, "template": template});
    let spec = json!({"application": {"kind": "Db", "plural": "dbs"}, "release": release});
    Kind::compile(&apps_api::ApplicationDefinition::new("db", serde_json::from_value(spec).unwrap()), flags).unwrap()
}

/// The edit from one template to another, by a server whose flags have changed since it created the release.
fn edit(from: &Value, to: &Value) -> Change {
    let flags = Settings { default_service_account: Some("installer".into()), ..Settings::default() };
    let stored = kind(from, &flags).create(&Application::default()).unwrap();
    let kind = kind(to, &Settings::default());
    kind.forward(&stored, &Declared::default(), jiff::Timestamp::UNIX_EPOCH).unwrap()
}

#[test]
fn an_edit_ends_where_a_new_release_would_but_for_the_flags() {
    let templates = [
        json!({}),
        json!({"interval": "1h", "driftDetection": {"mode": "warn"}}),
        json!({"install": {"disableTakeOwnership": null, "crds": "Skip"}}),
        json!({"install": null, "waitStrategy": {"name": "legacy"}}),
        json!({"upgrade": {"strategy": {"name": "RemediateOnFailure"}, "remediation": {"retries": 2}}}),
        json!({"upgrade": {"strategy": {"retryInterval": "1m"}}, "dependsOn": [{"name": "a"}]}),
    ];
    for from in &templates {
        for to in &templates {
            let mut expected = kind(to, &Settings::default()).release.unwrap().spec;
            expected["serviceAccountName"] = "installer".into();
            let change = edit(from, to);
            assert_eq!(json!(change.release.spec), expected, "{from} to {to}");
            assert_eq!((change.changes_spec, change.guarded.len()), (from != to, 0));
        }
    }
}

#[test]
fn what_can_uninstall_or_strand_is_guarded() {
    let remediation =
        |strategy| json!({"upgrade": {"strategy": {"name": strategy}, "remediation": {"strategy": "uninstall"}}});
    let (dormant, active) = (remediation("RetryOnFailure"), remediation("RemediateOnFailure"));
    for (from, to, guarded) in [
        (json!({}), json!({"targetNamespace": "a"}), &["targetNamespace"][..]),
        (json!({"kubeConfig": {"secretRef": {"name": "a"}}}), json!({}), &["kubeConfig"]),
        (json!({}), dormant.clone(), &[]),
        (dormant, active.clone(), &["upgrade.remediation"]),
        (active, json!({}), &[]),
    ] {
        assert_eq!(edit(&from, &to).guarded, guarded, "{from} to {to}");
    }
}
