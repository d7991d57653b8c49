//! MutatingAdmissionPolicy.

use apps_tests::host_before;
use serde_json::{Value, json};

use crate::twins::{CLUSTER, MUTATING_API_VERSION, Twins, rule, with};

pub fn applies(expression: &str) -> Value {
    json!({"mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}]})
}

fn patches(expression: &str) -> Value {
    json!({"mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}]})
}

impl Twins {
    /// On a host without them, all that can be checked is that writes do not wait for them.
    pub fn lacks_mutating_policies(&self) -> bool {
        let lacks = host_before(34, "MutatingAdmissionPolicy, which it does not serve");
        if lacks {
            CLUSTER.admin.get(&format!("/apis/{MUTATING_API_VERSION}/mutatingadmissionpolicies")).expect(404);
            self.dry_run("unmutated", json!({})).ok();
        }
        lacks
    }

    pub fn mutate(&self, case: &str, policy: Value, binding: Value) {
        self.bind("Mutating", case, with(json!({"reinvocationPolicy": "Never"}), policy), binding);
    }

    /// kube-apiserver also needs some seconds to learn a new CRD's schema.
    pub fn wait_for_mutations(&self) {
        self.mutate("last", applies("Object{spec: Object.spec{note: 'done'}}"), json!({}));
        self.wait("last", json!({}), |outcome| outcome.body["spec"]["note"] == "done");
    }
}

#[test]
fn apply_configurations_and_json_patches_change_the_object() {
    let twins = Twins::new();
    if twins.lacks_mutating_policies() {
        return;
    }
    twins.grant_server("", "configmaps");
    let metadata = json!({"name": "defaults", "namespace": twins.namespace()});
    CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"note": "given"}}));
    let ports =
        "Object{spec: Object.spec{ports: [Object.spec.ports{name: 'a', port: 1}, Object.spec.ports{name: 'z'}]}}";
    let count = "[JSONPatch{op: 'replace', path: '/spec/replicas', value: object.spec.replicas + 1}]";
    let label = "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.io/b'), value: variables.v}]";
    let guarded =
        "[JSONPatch{op: 'remove', path: '/spec/tags'}, JSONPatch{op: 'test', path: '/spec/replicas', value: 9}]";
    let from_params = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}});
    let never = json!({"matchConditions": [{"name": "never", "expression": "false"}]});
    let cases = [
        ("merged", applies(ports), "/spec/ports", json!([{"name": "a", "port": 1}, {"name": "b"}, {"name": "z"}])),
        (
            "labelled",
            applies("Object{metadata: Object.metadata{labels: {'a': 'b'}}}"),
            "/metadata/labels/a",
            json!("b"),
        ),
        (
            "defaulted",
            patches("[JSONPatch{op: 'add', path: '/spec/backup', value: {}}]"),
            "/spec/backup/keep",
            json!(7),
        ),
        (
            "escaped",
            with(patches(label), json!({"variables": [{"name": "v", "expression": "'c'"}]})),
            "/metadata/labels/a.io~1b",
            json!("c"),
        ),
        ("guarded", patches(guarded), "/spec/tags", json!(["x"])),
        ("once", patches(count), "/spec/replicas", json!(2)),
        ("again", with(patches(count), json!({"reinvocationPolicy": "IfNeeded"})), "/spec/replicas", json!(3)),
        ("unmatched", with(patches(count), never), "/spec/replicas", json!(1)),
        (
            "params",
            with(applies("Object{spec: Object.spec{note: params.data.note}}"), from_params),
            "/spec/note",
            json!("given"),
        ),
    ];
    for (case, policy, ..) in &cases {
        twins.mutate(
            case,
            policy.clone(),
            json!({"paramRef": {"name": "defaults", "parameterNotFoundAction": "Deny"}}),
        );
    }
    twins.wait_for_mutations();
    for (case, _, pointer, expected) in cases {
        let created = twins.create(case, json!({"tags": ["x"], "ports": [{"name": "a"}, {"name": "b"}]}));
        assert_eq!(created.ok().pointer(pointer), Some(&expected), "{case}");
    }
}

#[test]
fn a_mutation_that_fails_follows_its_failure_policy() {
    let twins = Twins::new();
    if twins.lacks_mutating_policies() {
        return;
    }
    let missing = applies("Object{spec: Object.spec{note: object.spec.missing}}");
    let cases = [
        ("error", missing.clone(), 403, "no such key: missing"),
        ("ignored", with(missing, json!({"failurePolicy": "Ignore"})), 201, ""),
        ("atomic", applies("Object{spec: Object.spec{tags: ['a']}}"), 403, "may not mutate atomic arrays"),
        ("undeclared", applies("Object{other: 1}"), 403, "field not declared"),
        ("no-parent", patches("[JSONPatch{op: 'add', path: '/spec/a/b', value: 1}]"), 403, "doc is missing path"),
        ("invalid", applies("Object{spec: Object.spec{replicas: 101}}"), 422, "less than or equal to 100"),
    ];
    cases.iter().for_each(|(case, policy, ..)| twins.mutate(case, policy.clone(), json!({})));
    twins.wait_for_mutations();
    for (case, _, code, text) in cases {
        twins.dry_run(case, json!({})).refused(code, text);
    }
}

#[test]
fn a_mutation_applies_to_every_write() {
    let twins = Twins::new();
    if twins.lacks_mutating_policies() {
        return;
    }
    twins.create("kept", json!({})).ok();
    let constraints = json!({"objectSelector": {}, "resourceRules": [rule(&["CREATE", "UPDATE"], &["caches"])]});
    let note = applies("Object{spec: Object.spec{note: 'for ' + string(object.spec.replicas)}}");
    twins.mutate("all", with(note, json!({"matchConstraints": constraints})), json!({}));
    twins.wait("all", json!({}), |outcome| outcome.body["spec"]["note"] == "for 1");
    for (verb, outcome) in &twins.every_verb("kept", 5)[..5] {
        assert_eq!(outcome.ok()["spec"]["note"], format!("for {}", outcome.body["spec"]["replicas"]), "{verb}");
    }
}
