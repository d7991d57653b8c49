//! `rollout`, where no chart has to be installed. The `flux` suite has the rest.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use apps_tests::{Run, definition};
use serde_json::{Value, json};

use crate::support::*;

/// A definition in a group that no server looks after, so that its status is what the test says, and stays so.
struct Unattended {
    group: String,
    path: String,
}

impl Unattended {
    fn new() -> Self {
        let group = format!("{}.example.test", SANDBOX.unique("group"));
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
        let names = json!({"kind": "ApplicationDefinition", "plural": "applicationdefinitions"});
        CLUSTER.install_crd(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("applicationdefinitions.{group}")},
            "spec": {"group": group, "scope": "Cluster", "names": names, "versions": [version]},
        }));
        let all = format!("/apis/{group}/v1alpha1/applicationdefinitions");
        let object =
            json!({"apiVersion": format!("{group}/v1alpha1"), "kind": names["kind"], "metadata": {"name": "a"}});
        CLUSTER.admin.post(&all, &object).expect(201);
        Self { group, path: format!("{all}/a") }
    }

    fn report(&self, generation: i64, reason: &str, mut status: Value) {
        status["observedGeneration"] = generation.into();
        status["conditions"] = json!([{
            "type": "RolledOut", "status": if reason == "Complete" { "True" } else { "False" }, "reason": reason,
            "message": "why", "observedGeneration": generation, "lastTransitionTime": "2020-01-01T00:00:00Z",
        }]);
        CLUSTER.admin.merge_patch(&format!("{}/status", self.path), &json!({"status": status})).ok();
    }

    fn edit(&self) {
        CLUSTER.admin.merge_patch(&self.path, &json!({"spec": {"edit": SANDBOX.unique("edit")}})).ok();
    }

    fn rollout(&self, verb: &str) -> Run {
        online(&["rollout", verb, "a", "--definitions-group", &self.group])
    }

    /// Runs `rollout status`, and takes a step after each line that it prints. Returns the exit code and all lines.
    fn follow(&self, steps: &[&dyn Fn()]) -> (Option<i32>, Vec<String>) {
        let mut child =
            self.rollout("status").args(&["--timeout=3m"]).command.stdout(Stdio::piped()).spawn().expect("it runs");
        let (mut steps, stdout) = (steps.iter(), BufReader::new(child.stdout.take().expect("it is piped")));
        let lines = stdout.lines().map_while(Result::ok).inspect(|_| steps.next().map_or((), |step| step())).collect();
        (child.wait().expect("it ends").code(), lines)
    }
}

#[test]
fn status_passes_over_an_earlier_generations_verdict_and_prints_each_change() {
    let definition = Unattended::new();
    definition.report(1, "Complete", json!({}));
    assert_eq!(definition.follow(&[]), (Some(0), vec!["a: Complete: why".into()]));
    definition.edit();
    assert_says(&definition.rollout("status").args(&["--watch=false"]).output().expect(2).stderr, &["not complete"]);
    assert_says(&definition.rollout("status").args(&["--timeout=1s"]).output().expect(2).stderr, &["timed out"]);

    let halted = json!({
        "versions": [{"version": "2.0.0", "applications": 1, "failing": 1}, {"version": "1.0.0", "applications": 2}],
        "failing": [{"namespace": "team", "name": "db", "reason": "UpgradeFailed", "message": "\u{1b}[2J"}],
    });
    let (code, lines) = definition.follow(&[
        &|| definition.report(2, "Progressing", json!({"rollout": {"updated": 1, "pending": 1, "held": 1}})),
        &|| definition.report(2, "Halted", halted.clone()),
    ]);
    assert_eq!(code, Some(1));
    assert_eq!(
        lines,
        [
            "a: Pending: the server has not reported on generation 2 yet",
            "a: Progressing: why [1/3 updated]",
            "a: Halted: why [1/3 updated; 1 on 2.0.0 (1 failing), 2 on 1.0.0]",
            r"  failing team/db: UpgradeFailed: \u{1b}[2J",
        ]
    );

    definition.edit();
    assert_eq!(definition.follow(&[&|| drop(CLUSTER.admin.delete(&definition.path).ok())]).0, Some(2));
}

#[test]
fn approve_gives_only_the_consent_that_the_present_generation_waits_for() {
    let definition = Unattended::new();
    let key = format!("{}/consent", definition.group);
    let consent = || CLUSTER.admin.get(&definition.path).ok()["metadata"]["annotations"][&key].clone();
    definition.report(1, "Soaking", json!({}));
    assert_says(&definition.rollout("approve").output().expect(1).stderr, &["waits for no approval", "Soaking"]);
    definition.report(1, "ApprovalRequired", json!({"consent": "old"}));
    definition.edit();
    assert_says(&definition.rollout("approve").output().expect(2).stderr, &["not reported on generation 2"]);
    assert_eq!(consent(), Value::Null);

    definition.report(2, "ApprovalRequired", json!({"consent": "new"}));
    let (code, lines) = definition.follow(&[&|| {
        assert_says(&definition.rollout("approve").ok(), &[&format!("approved, with {key}=new"), "ApprovalRequired"]);
        assert_says(&definition.rollout("approve").output().expect(0).stderr, &["already"]);
        definition.report(2, "Complete", json!({"consent": null}));
    }]);
    let command = format!("  To go on: kubectl appdef rollout approve a --definitions-group {}", definition.group);
    assert_eq!(lines, ["a: ApprovalRequired: why", &command, "a: Complete: why"]);
    assert_eq!((code, consent()), (Some(0), json!("new")));
}

#[test]
fn status_ends_with_a_definition_that_is_broken_or_missing() {
    CLUSTER.define(&definition("Unserved", &json!({"type": "thing"})));
    for name in ["unserved", "applicationdefinition.example.io/unserved"] {
        let said = online(&["rollout", "status", name]).output().expect(1).stdout;
        assert_says(&said, &["unserved: InvalidSchema: the kind is not served as written"]);
    }
    for verb in ["status", "approve"] {
        assert_says(
            &online(&["rollout", verb, "absent"]).output().expect(2).stderr,
            &["no ApplicationDefinition called absent"],
        );
        assert_says(&online(&["rollout", verb, "../pods"]).output().expect(2).stderr, &["invalid value"]);
        let as_tenant = online(&["rollout", verb, "unserved"]).env("KUBECONFIG", &CLUSTER.tenant(&[]).kubeconfig);
        assert_says(&as_tenant.output().expect(2).stderr, &["forbidden"]);
    }
}

#[test]
fn the_names_of_live_definitions_are_completed() {
    CLUSTER.define(&definition("Completed", &Value::Null));
    assert_eq!(
        online(&["__complete", "--", "rollout", ""]).ok().lines().take(2).collect::<Vec<_>>(),
        ["status", "approve"]
    );
    assert_eq!(online(&["__complete", "--", "rollout", "status", "comp"]).ok(), "completed\n:4\n");
    assert_says(&online(&["__complete", "--", "rollout", "approve", ""]).ok(), &["completed\n"]);
    let flagged = ["__complete", "--", "rollout", "status", "--kubeconfig", &CLUSTER.kubeconfig, "comp"];
    assert_eq!(offline(&flagged).ok(), "completed\n:4\n");
    assert_eq!(offline(&["__complete", "--", "rollout", "status", "comp"]).ok(), ":0\n");
}
