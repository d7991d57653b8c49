//! ValidatingAdmissionPolicy.

use apps_tests::{NAME, NAMESPACE, host_before, wait_for, wait_until};
use serde_json::{Value, json};

use crate::twins::{CLUSTER, KINDS, Outcome, Twins, object, rule, with};

pub fn requires(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

impl Twins {
    pub fn deny(&self, case: &str, policy: Value, binding: Value) {
        self.bind("Validating", case, policy, with(json!({"validationActions": ["Deny"]}), binding));
    }

    /// Watches deliver in order, so once a last policy is in force, all before it are.
    pub fn wait_for_policies(&self) {
        self.deny("last", requires("false"), json!({}));
        self.wait("last", json!({}), |outcome| outcome.code == 422);
    }
}

fn everything() -> Value {
    json!({"objectSelector": {}, "resourceRules": [rule(&["*"], &["caches", "caches/scale"])]})
}

#[test]
fn a_policy_applies_to_every_verb() {
    let twins = Twins::new();
    twins.create("kept", json!({})).ok();
    let validation = json!({
        "expression": "object != null && object.spec.replicas < 5",
        "messageExpression": "[request.operation, request.kind.kind, request.?subResource.orValue(''), \
            request.?name.orValue(''), string(request.options.kind), string(oldObject != null)].join(' ')",
    });
    twins.deny("all", json!({"matchConstraints": everything(), "validations": [validation]}), json!({}));
    twins.wait("all", json!({"replicas": 5}), |outcome| outcome.code == 422);
    for (verb, outcome) in twins.every_verb("kept", 5) {
        let expected = match verb {
            "create" => "CREATE Cache  kept-new CreateOptions false",
            "create by apply" => "CREATE Cache  kept-applied CreateOptions false",
            "scale" => "UPDATE Scale scale kept UpdateOptions true",
            "delete" => "DELETE Cache  kept DeleteOptions true",
            "deletecollection" => "DELETE Cache   DeleteOptions true",
            _ => "UPDATE Cache  kept UpdateOptions true",
        };
        outcome.refused(422, expected);
    }
    assert_eq!(
        twins.same(|client, kind| client.get(&kind.path(twins.namespace(), "kept"))).ok()["spec"]["replicas"],
        1
    );
}

#[test]
fn constraints_selectors_and_conditions_choose_the_requests() {
    let twins = Twins::new();
    let named = |name: &str| with(rule(&["*"], &["*"]), json!({"resourceNames": [name]}));
    let only = |rule: Value| json!({"matchConstraints": {"resourceRules": [rule]}});
    let condition = |expression: &str| json!({"name": format!("c{}", expression.len()), "expression": expression});
    let labelled = |selector: &str, key: &str, operator: &str| json!({"matchResources": {selector: {"matchExpressions": [{"key": key, "operator": operator}]}}});
    let none = json!({});
    let cases = [
        ("named", only(named("named")), &none, 422),
        ("other-name", only(named("named")), &none, 201),
        ("other-operation", only(rule(&["UPDATE"], &["*"])), &none, 201),
        ("subresource-only", only(rule(&["*"], &["*/scale"])), &none, 201),
        (
            "wildcards",
            only(with(rule(&["*"], &["*/*"]), json!({"apiGroups": ["*"], "scope": "Namespaced"}))),
            &none,
            422,
        ),
        ("other-scope", only(with(rule(&["*"], &["*"]), json!({"scope": "Cluster"}))), &none, 201),
        ("other-version", only(with(rule(&["*"], &["*"]), json!({"apiVersions": ["v2"]}))), &none, 201),
        ("excluded", json!({"matchConstraints": {"excludeResourceRules": [named("excluded")]}}), &none, 201),
        ("binding-rule", json!({}), &json!({"matchResources": {"resourceRules": [named("other")]}}), 201),
        ("object-label", json!({}), &labelled("objectSelector", "case", "DoesNotExist"), 201),
        ("namespace-label", json!({}), &labelled("namespaceSelector", "tier", "Exists"), 201),
        ("no-namespace-label", json!({}), &labelled("namespaceSelector", "tier", "DoesNotExist"), 422),
        ("condition-true", json!({"matchConditions": [condition("object.spec.replicas == 1")]}), &none, 422),
        ("condition-false", json!({"matchConditions": [condition("object.a == 1"), condition("false")]}), &none, 201),
        (
            "conditions-fail",
            json!({"matchConditions": [condition("object.a == 1"), condition("object.bb == 1")]}),
            &none,
            422,
        ),
        (
            "condition-ignored",
            json!({"matchConditions": [condition("object.a == 1")], "failurePolicy": "Ignore"}),
            &none,
            201,
        ),
    ];
    for (case, policy, binding, _) in &cases {
        twins.deny(case, with(requires("false"), policy.clone()), (*binding).clone());
    }
    twins.wait_for_policies();
    for (case, .., code) in cases {
        assert_eq!(twins.dry_run(case, json!({})).code, code, "{case}");
    }

    let namespace = format!("/api/v1/namespaces/{}", twins.namespace());
    CLUSTER.admin.merge_patch(&namespace, &json!({"metadata": {"labels": {"tier": "gold"}}})).ok();
    twins.wait("namespace-label", json!({}), |outcome| outcome.code == 422);
    let binding =
        format!("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/{}-named", twins.namespace());
    CLUSTER.admin.delete(&binding).ok();
    twins.wait("named", json!({}), |outcome| outcome.code == 201);
}

#[test]
fn messages_reasons_and_failures_are_kubernetes_own() {
    let twins = Twins::new();
    let failing = |more: Value| json!({"validations": [with(json!({"expression": " 1 > 2 "}), more)]});
    let variables = json!([
        {"name": "twice", "expression": "object.spec.replicas * 2"},
        {"name": "broken", "expression": "object.spec.missing"},
        {"name": "more", "expression": "variables.twice + 1"},
    ]);
    let costly = "object.spec.tags.all(a, object.spec.tags.all(b, object.spec.tags.all(c, a == b)))";
    let cases = [
        ("plain", failing(json!({})), 422, "failed expression: 1 > 2"),
        ("forbidden", failing(json!({"message": "no", "reason": "Forbidden"})), 403, "request: no"),
        ("large", failing(json!({"reason": "RequestEntityTooLarge"})), 413, "failed expression"),
        ("fallback", failing(json!({"message": "no", "messageExpression": "string(object.a)"})), 422, "request: no"),
        ("two-lines", failing(json!({"messageExpression": r"'a\nb'"})), 422, "failed expression"),
        ("error", requires("object.spec.missing == 1"), 422, "resulted in error: no such key: missing"),
        ("ignored", with(requires("object.spec.missing == 1"), json!({"failurePolicy": "Ignore"})), 201, ""),
        ("costly", requires(costly), 422, "actual cost limit exceeded"),
        ("variables", with(requires("variables.more == 3"), json!({"variables": variables})), 201, ""),
        (
            "variable-fails",
            with(requires("variables.broken == 3"), json!({"variables": variables})),
            422,
            "\"broken\" fails",
        ),
        (
            "annotation-fails",
            json!({"auditAnnotations": [{"key": "k", "valueExpression": "string(object.a)"}]}),
            422,
            "no such key",
        ),
        (
            "namespace",
            requires("namespaceObject.metadata.name == request.namespace && namespaceObject.status.phase == 'Active'"),
            201,
            "",
        ),
        ("user", requires("request.userInfo.username.startsWith('tenant-') && request.dryRun"), 201, ""),
        (
            "system-fields",
            requires(
                "object.metadata.generation == 1 && has(object.metadata.uid) && has(object.metadata.creationTimestamp)",
            ),
            201,
            "",
        ),
    ];
    cases.iter().for_each(|(case, policy, ..)| twins.deny(case, policy.clone(), json!({})));
    twins.wait_for_policies();
    for (case, _, code, text) in cases {
        twins.dry_run(case, json!({"tags": vec!["a"; 100]})).refused(code, text);
    }
}

#[test]
fn warn_and_audit_let_the_request_through() {
    let twins = Twins::new();
    let policy = json!({
        "validations": [{"expression": "false", "message": "first \"one\""}, {"expression": "object.a == 1"}],
        "auditAnnotations": [{"key": "size", "valueExpression": "'replicas: ' + string(object.spec.replicas)"}],
    });
    twins.deny("watched", policy, json!({"validationActions": ["Warn", "Audit"]}));
    twins.deny(
        "also-denied",
        with(requires("object.spec.replicas < 5"), json!({"matchConstraints": everything()})),
        json!({}),
    );
    twins.wait_for_policies();
    assert_eq!(twins.dry_run("watched", json!({"replicas": 5})).warnings.len(), 2);
    let created = twins.create("watched", json!({"replicas": 3}));
    assert_eq!((created.code, created.warnings.len()), (201, 2));

    let logged = |text: &str| CLUSTER.replicas.iter().any(|replica| replica.log().contains(text));
    wait_until("the audit entries", || logged("replicas: 3") && logged("validation_failure"));
    let counted = format!(r#"policy="{0}-watched",binding="{0}-watched",action="Warn"}}"#, twins.namespace());
    assert!(CLUSTER.replicas.iter().any(|replica| replica.admin.get("/metrics").text().contains(&counted)));
}

#[test]
fn expressions_can_ask_the_authorizer() {
    let twins = Twins::new();
    twins.tenant.grant(&["approve"], "example.io", "budgets");
    let budgets = "group('example.io').resource('budgets').namespace(request.namespace)";
    let mut cases = vec![
        ("granted", format!("authorizer.{budgets}.check('approve').allowed()"), 201),
        ("reason", format!("authorizer.{budgets}.check('approve').reason().contains('RoleBinding')"), 201),
        ("refused", format!("authorizer.{budgets}.check('reject').allowed()"), 422),
        (
            "account",
            format!("authorizer.serviceAccount('default', 'default').{budgets}.check('approve').allowed()"),
            422,
        ),
        (
            "own",
            "authorizer.requestResource.check('delete').allowed() && !authorizer.path('/logs').check('get').allowed()"
                .into(),
            201,
        ),
        ("three", "['a', 'b', 'c'].all(verb, authorizer.requestResource.check(verb).allowed())".into(), 422),
    ];
    if !host_before(32, "the authorizer's selectors, which it refuses in a policy") {
        cases.push((
            "selector",
            "!authorizer.requestResource.labelSelector('a=b').check('list').errored()".into(),
            201,
        ));
    }
    cases.iter().for_each(|(case, expression, _)| twins.deny(case, requires(expression), json!({})));
    twins.wait_for_policies();
    for (case, _, code) in cases {
        let outcome = if case == "three" && host_before(32, "the cost of authorizer checks, which it does not count") {
            Outcome::of(&twins.post(&KINDS[0], "?dryRun=All", case, &json!({})))
        } else {
            twins.dry_run(case, json!({}))
        };
        assert_eq!(outcome.code, code, "{case}");
    }
}

#[test]
fn parameters_come_from_any_kind() {
    let twins = Twins::new();
    twins.grant_server("", "configmaps");
    let limit = |namespace: &str, name: &str, max: &str| {
        let metadata = json!({"name": name, "namespace": namespace, "labels": {"limits": "yes"}});
        CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"max": max}}));
    };
    let elsewhere = CLUSTER.namespace();
    limit(twins.namespace(), "loose", "8");
    limit(twins.namespace(), "tight", "4");
    limit(&elsewhere, "loose", "2");
    let of = |api_version: &str, kind: &str, expression: &str| {
        let validation = json!({"expression": expression, "messageExpression": "string(params.kind) + ' ' + string(params.metadata.name)"});
        json!({"paramKind": {"apiVersion": api_version, "kind": kind}, "validations": [validation]})
    };
    let limited = of("v1", "ConfigMap", "object.spec.replicas <= int(params.data.max)");
    let cases = [
        ("by-name", &limited, json!({"name": "loose"}), 201, ""),
        ("fixed-namespace", &limited, json!({"name": "loose", "namespace": elsewhere}), 422, "ConfigMap loose"),
        ("by-selector", &limited, json!({"selector": {"matchLabels": {"limits": "yes"}}}), 422, "ConfigMap tight"),
        ("missing", &limited, json!({"name": "none"}), 422, "no params found"),
        ("missing-allowed", &limited, json!({"name": "none", "parameterNotFoundAction": "Allow"}), 201, ""),
        ("cluster-scoped", &of("v1", "Namespace", "false"), json!({"name": "default"}), 422, "Namespace default"),
        (
            "wrong-scope",
            &of("v1", "Namespace", "false"),
            json!({"name": "default", "namespace": "a"}),
            422,
            "must not be provided",
        ),
        (
            "unknown-kind",
            &of("none.example.io/v1", "Nothing", "true"),
            json!({"name": "a"}),
            422,
            "failed to find resource",
        ),
    ];
    for (case, policy, reference, ..) in &cases {
        let reference = with(json!({"parameterNotFoundAction": "Deny"}), reference.clone());
        twins.deny(case, (*policy).clone(), json!({"paramRef": reference}));
    }
    twins.wait_for_policies();
    for (case, _, _, code, text) in cases {
        twins.dry_run(case, json!({"replicas": 5})).refused(code, text);
    }
    limit(twins.namespace(), "loose", "3");
    twins.wait("by-name", json!({"replicas": 5}), |outcome| outcome.code == 422);
}

#[test]
fn parameters_that_the_server_may_not_read_fail_the_policy_until_it_may() {
    let (twins, [ours, _]) = (Twins::new(), &*KINDS);
    let limit = CLUSTER.twin("Limit", &json!({"type": "object", "properties": {"max": {"type": "integer"}}}));
    CLUSTER.admin.post(&limit.collection(twins.namespace()), &object(&limit, "limit", json!({"max": 2}))).ok();
    let policy = json!({"paramKind": {"apiVersion": limit.api_version(), "kind": "Limit"}});
    let reference =
        json!({"paramRef": {"name": "limit", "namespace": twins.namespace(), "parameterNotFoundAction": "Deny"}});
    twins.deny("unread", with(requires("object.spec.replicas <= params.spec.max"), policy), reference);

    let create =
        |replicas: u32| Outcome::of(&twins.post(ours, "?dryRun=All", "unread", &json!({"replicas": replicas})));
    let refusal = wait_for("the policy", || Some(create(1)).filter(|outcome| outcome.code != 201));
    refusal.refused(422, "cannot list resource \"limits\"");

    // The narrowest grant that the docs promise.
    let (role, namespace) = (format!("--resource={}", limit.resource()), twins.namespace());
    let grant = |args: &[&str]| CLUSTER.kubectl(&["create", "-n", namespace]).args(args).ok();
    grant(&["role", "reader", "--verb=list,watch", &role, "--resource-name=limit"]);
    grant(&["rolebinding", "reader", "--role=reader", &format!("--serviceaccount={NAMESPACE}:{NAME}")]);
    wait_until("the parameters", || create(1).code == 201 && create(3).message().contains("failed expression"));
}
