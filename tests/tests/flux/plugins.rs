//! `kubectl appdef rollout` and `kubectl app versions`, while real upgrades go out.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use apps_tests::{Access, ChartRepository, Kind, Run, built, condition};
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, definition_of};

const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {v: '{{ .Chart.Version }}'}}";

/// A kind at 1.0.0.
struct Product {
    name: &'static str,
    repository: ChartRepository,
}

impl Product {
    fn new(name: &'static str) -> (Self, Kind) {
        let product = Self { name, repository: ChartRepository::classic(&CLUSTER.sandbox, Access::Public) };
        let kind = product.release("1.0.0", MANIFEST, &json!({}));
        (product, kind)
    }

    /// Publishes a version, and applies its definition with a patch of `spec`.
    fn release(&self, version: &str, template: &str, patch: &Value) -> Kind {
        self.apply(&self.repository.publish("app", version, &[("templates/all.yaml", template)]), patch)
    }

    fn apply(&self, chart: &Value, patch: &Value) -> Kind {
        let mut definition = definition_of(self.name, chart);
        definition["spec"]["application"]["openAPISchema"] = schema(9).into();
        json_patch::merge(&mut definition["spec"], patch);
        CLUSTER.define(&definition)
    }

    fn chart(&self, version: &str) -> Value {
        json!({"repository": self.repository.url, "name": "app", "version": version})
    }

    fn rollout(&self, verb: &str) -> Run {
        CLUSTER.run(&built("kubectl-appdef"), &["rollout", verb, &self.name.to_lowercase()])
    }

    /// `rollout status`, to its end.
    fn status(&self, code: i32) -> String {
        self.rollout("status").args(&["--timeout=3m"]).output().expect(code).stdout
    }

    /// `rollout status`, read until it asks for approval.
    fn follow_to_approval(&self) -> (Child, Lines<BufReader<ChildStdout>>) {
        let mut run = self.rollout("status").args(&["--timeout=3m"]);
        let mut child = run.command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let command = format!("  To go on: kubectl appdef rollout approve {}", self.name.to_lowercase());
        assert!(lines.any(|line| line.unwrap() == command));
        (child, lines)
    }
}

fn schema(largest: u8) -> String {
    json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": largest}}}).to_string()
}

fn ready(kind: &Kind, size: u8) -> App<'static> {
    let app = App::create(kind, json!({"size": size}));
    app.wait_ready("True");
    app
}

fn versions(app: &App, kind: &Kind) -> Run {
    let target = format!("{}/a", kind.plural);
    CLUSTER.run(&built("kubectl-app"), &["versions", &target]).env("KUBECONFIG", &app.tenant.kubeconfig)
}

/// Runs a command that `versions` gave.
fn obey(app: &App, command: &Value) {
    app.tenant.kubectl(&Vec::from_iter(command.as_str().unwrap().split(' ').skip(1))).ok();
}

fn wait_version(app: &App, version: &str) {
    app.tenant.client.wait_object(&app.path, version, |object| object["status"]["version"] == version);
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

#[test]
fn status_waits_for_a_chart_that_is_on_its_way_and_fails_on_one_that_is_missing() {
    let (product, kind) = Product::new("Fetched");
    let app = ready(&kind, 1);
    // Each version has sources of its own, and Flux may look at the chart before it has the index.
    for version in ["1.1.0", "1.2.0", "1.3.0"] {
        product.release(version, MANIFEST, &json!({}));
        assert_says(&product.status(0), &["fetched: Complete", "[1/1 updated"]);
        wait_version(&app, version);
    }
    product.apply(&product.chart("1.5.0"), &json!({}));
    assert_says(&product.status(1), &["the chart cannot be had", "1.5.0"]);
}

#[test]
fn status_follows_a_rollout_through_its_approval() {
    let (product, kind) = Product::new("Approved");
    let apps = [ready(&kind, 1), ready(&kind, 1)];
    apps[0].patch(&json!({"metadata": {"labels": {"canary": "true"}}}));
    assert_says(&product.status(0), &["approved: Complete"]);
    assert_says(&product.rollout("approve").output().expect(1).stderr, &["waits for no approval", "Complete"]);

    let waves = json!([{"selector": {"matchLabels": {"canary": "true"}}, "approve": true}]);
    product.release("2.0.0", MANIFEST, &json!({"rollout": {"waves": waves}}));
    let (mut child, lines) = product.follow_to_approval();
    let now = product.rollout("status").args(&["--watch=false"]).output().expect(2);
    assert_says(&now.stdout, &["ApprovalRequired", "[1/2 updated; 1 on 2.0.0, 1 on 1.0.0]"]);
    assert_says(&product.rollout("status").args(&["--timeout=1s"]).output().expect(2).stderr, &["timed out"]);

    assert_says(&product.rollout("approve").ok(), &["approved, with example.io/consent=", "ApprovalRequired"]);
    assert_says(&lines.last().unwrap().unwrap(), &["approved: Complete", "[2/2 updated; 2 on 2.0.0]"]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
    assert_eq!(apps[1].tenant.client.get(&apps[1].path).ok()["status"]["version"], "2.0.0");
}

#[test]
fn approve_consents_to_a_guarded_change() {
    let (product, kind) = Product::new("Consented");
    let _app = ready(&kind, 1);
    product.apply(&product.repository.publish("other", "1.0.0", &[("templates/all.yaml", MANIFEST)]), &json!({}));
    let (mut child, lines) = product.follow_to_approval();
    assert_says(&product.rollout("approve").ok(), &["ConsentRequired"]);
    assert_says(&lines.last().unwrap().unwrap(), &["consented: Complete"]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn status_fails_on_a_halt_and_names_the_application() {
    let (product, kind) = Product::new("Broken");
    let apps = [ready(&kind, 1), ready(&kind, 1)];
    product.release("2.0.0", r#"{{ fail "no luck" }}"#, &json!({}));
    let said = product.status(1);
    assert_says(&said, &["broken: Halted", "no luck"]);
    let named = apps.iter().filter(|app| said.contains(&format!("  failing {}/a: ", app.tenant.namespace)));
    assert_eq!(named.count(), 1, "{said}");

    product.apply(&product.chart("1.0.0"), &json!({}));
    assert_says(&product.status(0), &["[2/2 updated; 2 on 1.0.0]"]);
}

#[test]
fn a_tenant_sees_what_fits_and_pins_with_the_commands_that_are_shown() {
    let (product, kind) = Product::new("Pinned");
    let [small, large] = [ready(&kind, 1), ready(&kind, 9)];
    let report = |app: &App| versions(app, &kind).args(&["-ojson"]).json();
    let first = report(&small);
    assert_eq!((&first["running"], &first["pinned"]), (&json!("1.0.0"), &Value::Null));
    obey(&small, &first["versions"][0]["pinCommand"]);

    let stricter = json!({"application": {"openAPISchema": schema(5)}, "rollout": {"pins": "Any"}});
    product.release("2.0.0", MANIFEST, &stricter);
    assert_says(&product.status(1), &["Incompatible", &format!("  held    {}/a: ", large.tenant.namespace)]);

    let before = large.tenant.client.get(&large.path).ok();
    let fit = |report: &Value| {
        Value::from_iter(
            report["versions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["version"], it["fits"], it["faults"][0]["field"]])),
        )
    };
    assert_eq!(fit(&report(&large)), json!([["1.0.0", true, null], ["2.0.0", false, "spec.size"]]));
    assert_eq!(fit(&report(&small)), json!([["1.0.0", true, null], ["2.0.0", true, null]]));
    assert_says(
        &versions(&large, &kind).ok(),
        &["runs 1.0.0, and is not pinned", "spec.size: Invalid value: 9", "in one write"],
    );
    assert_says(
        &versions(&small, &kind).ok(),
        &["is pinned to 1.0.0", "running, pinned", "To move to 2.0.0: kubectl", "To unpin"],
    );
    let after = large.tenant.client.get(&large.path).ok();
    assert_eq!(after["metadata"]["annotations"], before["metadata"]["annotations"]);
    assert_eq!(condition(&after, "UpToDate")["reason"], "Incompatible");

    let viewer = CLUSTER.tenant_of(&small.tenant.namespace, &[]);
    viewer.grant(&["get"], &kind.group, &kind.plural);
    let seen = versions(&small, &kind).env("KUBECONFIG", &viewer.kubeconfig).ok();
    assert_says(&seen, &["is pinned to 1.0.0", "You cannot pin it", "cannot patch"]);

    obey(&small, &report(&small)["unpinCommand"]);
    wait_version(&small, "2.0.0");

    product.apply(&product.chart("2.0.0"), &json!({"rollout": {"pins": "None"}}));
    let none = report(&small);
    assert!(none["versions"] == json!([]) && none["cannotPin"].is_string(), "{none}");
}
