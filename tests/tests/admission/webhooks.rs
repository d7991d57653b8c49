//! Mutating and validating webhooks.

use apps_tests::{Authority, Identity, host_before};
use serde_json::{Value, json};

use crate::mutating_policies::applies;
use crate::twins::{API_VERSION, CLUSTER, KINDS, Twins, comparable, rule, with};
use crate::validating_policies::requires;
use apps_tests::webhook::{Behaviour, Hook, SERVICE, allow, encode, patch};

const PHASES: [&str; 2] = ["Mutating", "Validating"];

impl Twins {
    /// A configuration with one webhook. Configurations run in the order of their cases' names.
    fn hook(&self, phase: &str, case: &str, hook: &Hook, more: Value) {
        let defaults = json!({
            "name": format!("{case}.example.io"), "clientConfig": hook.client_config(), "rules": [rule(&["*"], &["caches"])],
            "sideEffects": "NoneOnDryRun", "admissionReviewVersions": ["v1"], "timeoutSeconds": 30,
        });
        let webhooks = json!({"webhooks": [with(with(self.selectors(case), defaults), more)]});
        self.install(API_VERSION, &format!("{phase}WebhookConfiguration"), case, webhooks);
    }

    fn wait_for_webhooks(&self) {
        for phase in PHASES {
            let (case, hook) = (phase.to_lowercase(), Hook::start(&CLUSTER, |_| Behaviour::Respond(json!({}))));
            self.hook(phase, &case, &hook, json!({}));
            self.wait(&case, json!({}), |outcome| outcome.message().contains(&format!("{case}.example.io")));
        }
    }
}

fn add(path: &str, value: Value) -> Behaviour {
    patch(json!([{"op": "add", "path": path, "value": value}]))
}

#[test]
fn webhooks_get_the_same_reviews_for_every_verb() {
    let twins = Twins::new();
    twins.create("kept", json!({})).ok();
    let hooks = PHASES.map(|phase| {
        let hook = Hook::start(&CLUSTER, move |request| {
            allow(json!({"warnings": [format!("{phase} saw {}", request["operation"])]}))
        });
        let rules = json!({"rules": [rule(&["*"], &["caches", "caches/scale"])], "objectSelector": {}});
        twins.hook(phase, "all", &hook, rules);
        hook
    });
    twins.wait("all", json!({}), |outcome| outcome.warnings.len() == 2);
    hooks.iter().for_each(|hook| drop(hook.take_requests()));
    for (verb, outcome) in twins.every_verb("kept", 5) {
        assert!(outcome.code < 300 && outcome.warnings.len() == 2, "{verb}: {outcome:?}");
    }
    for hook in hooks {
        let requests = hook.take_requests();
        let [ours, native] = KINDS.each_ref().map(|kind| {
            let own = requests.iter().filter(|request| request["resource"]["group"] == kind.group);
            let objects = |it: &Value| json!({"uid": "", "object": comparable(&it["object"]), "oldObject": comparable(&it["oldObject"])});
            own.map(|request| with(comparable(request), objects(request))).collect::<Vec<_>>()
        });
        assert_eq!((ours.len(), native.len()), (8, 8));
        ours.iter().zip(&native).for_each(|(ours, native)| assert!(ours == native, "ours: {ours}\nnative: {native}"));
    }
}

#[test]
fn a_refusal_stops_every_verb() {
    let twins = Twins::new();
    twins.create("kept", json!({})).ok();
    let hook = Hook::start(&CLUSTER, |_| {
        Behaviour::Respond(json!({"status": {"code": 403, "message": "frozen"}, "warnings": ["why"]}))
    });
    twins.hook(
        "Validating",
        "all",
        &hook,
        json!({"rules": [rule(&["*"], &["caches", "caches/scale"])], "objectSelector": {}}),
    );
    twins.wait("all", json!({}), |outcome| outcome.code == 403);
    twins.every_verb("kept", 5).iter().for_each(|(_, outcome)| outcome.refused(403, "denied the request: frozen"));
}

#[test]
fn what_a_webhook_mutates_is_defaulted_pruned_and_validated_again() {
    let twins = Twins::new();
    let cases = [
        ("defaulted", "/spec/backup", json!({"unknown": 1}), 201, ""),
        ("too-many", "/spec/replicas", json!(101), 422, "less than or equal to 100"),
        ("bad-label", "/metadata/labels/a", json!("b c"), 422, "metadata.labels"),
        ("by-policy", "/spec/replicas", json!(6), 422, "ValidatingAdmissionPolicy"),
        ("other-namespace", "/metadata/namespace", json!("default"), 400, "does not match the namespace"),
        ("status", "/status", json!({"version": "1"}), 201, ""),
        ("renamed", "/metadata/name", json!("other"), 201, ""),
    ];
    for (case, path, value, ..) in cases.clone() {
        twins.hook("Mutating", case, &Hook::start(&CLUSTER, move |_| add(path, value.clone())), json!({}));
    }
    let scale = json!({"rules": [rule(&["UPDATE"], &["caches/scale"])], "objectSelector": {}});
    twins.hook("Mutating", "scale", &Hook::start(&CLUSTER, |_| add("/spec/replicas", json!(4))), scale);
    twins.deny("by-policy", requires("object.spec.replicas < 6"), json!({}));
    twins.wait_for_policies();
    twins.wait_for_webhooks();
    for (case, _, _, code, text) in cases {
        twins.create(case, json!({})).refused(code, text);
    }
    let path = |kind: &apps_tests::Kind| kind.path(twins.namespace(), "defaulted");
    twins.same(|client, kind| client.merge_patch(&(path(kind) + "/scale"), &json!({"spec": {"replicas": 9}}))).ok();
    let stored = twins.same(|client, kind| client.get(&path(kind)));
    assert_eq!(stored.ok()["spec"], json!({"replicas": 4, "backup": {"keep": 7}}));
    twins.same(|client, kind| client.delete(&path(kind))).refused(500, "attempted to modify the object");
}

#[test]
fn mutations_run_in_order_and_again_if_needed() {
    let twins = Twins::new();
    for (case, policy) in [("a", "IfNeeded"), ("b", "Never"), ("c", "IfNeeded")] {
        let hook = Hook::start(&CLUSTER, move |request| {
            add(
                "/spec/note",
                format!("{}{case}", request["object"]["spec"]["note"].as_str().unwrap_or_default()).into(),
            )
        });
        twins.hook("Mutating", case, &hook, with(twins.selectors("chain"), json!({"reinvocationPolicy": policy})));
    }
    let alone = Hook::start(&CLUSTER, |request| {
        add("/spec/replicas", (request["object"]["spec"]["replicas"].as_i64().unwrap_or(0) + 1).into())
    });
    twins.hook("Mutating", "alone", &alone, json!({"reinvocationPolicy": "IfNeeded"}));
    let order = if twins.lacks_mutating_policies() {
        "abcac"
    } else {
        let appends = applies("Object{spec: Object.spec{note: object.spec.note + 'p'}}");
        twins.mutate("chain", with(appends, json!({"reinvocationPolicy": "IfNeeded"})), json!({}));
        twins.wait_for_mutations();
        "pabcpac"
    };
    twins.wait_for_webhooks();
    assert_eq!(twins.create("chain", json!({"note": ""})).ok()["spec"]["note"], order);
    assert_eq!(twins.create("alone", json!({})).ok()["spec"]["replicas"], 2);
}

#[test]
fn answers_and_conditions_are_read_alike() {
    let twins = Twins::new();
    let condition = |expression: &str| json!({"matchConditions": [{"name": "c", "expression": expression}]});
    let details = json!({"causes": [{"reason": "FieldValueInvalid", "field": "spec", "message": "m"}]});
    let cases = [
        ("silent", json!({}), json!({}), 400, "without explanation"),
        ("reason", json!({"status": {"reason": "Conflict", "code": 409}}), json!({}), 409, "request: Conflict"),
        ("causes", json!({"status": {"message": "m", "code": 200, "details": details}}), json!({}), 400, "request: m"),
        ("not-ignored", json!({}), json!({"failurePolicy": "Ignore"}), 400, "denied"),
        ("beta", json!({"allowed": true, "uid": ""}), json!({"admissionReviewVersions": ["v9", "v1beta1"]}), 201, ""),
        ("matched", json!({}), condition("authorizer.requestResource.check('get').allowed()"), 400, "denied"),
        ("unmatched", json!({}), condition("object.spec.replicas > 1"), 201, ""),
        ("condition-fails", json!({}), condition("object.a == 1"), 403, "no such key: a"),
        ("condition-ignored", json!({}), with(condition("object.a == 1"), json!({"failurePolicy": "Ignore"})), 201, ""),
        ("other-operation", json!({}), json!({"rules": [rule(&["DELETE"], &["caches"])]}), 201, ""),
        ("no-rules", json!({}), json!({"rules": []}), 201, ""),
    ];
    for (case, response, more, ..) in cases.clone() {
        twins.hook("Validating", case, &Hook::start(&CLUSTER, move |_| Behaviour::Respond(response.clone())), more);
    }
    let effects = Hook::start(&CLUSTER, |_| allow(json!({})));
    twins.hook("Mutating", "effects", &effects, json!({}));
    twins.wait_for_webhooks();
    for (case, _, _, code, text) in cases {
        twins.create(case, json!({})).refused(code, text);
    }
    twins.dry_run("effects", json!({})).ok();
    assert_eq!(effects.take_requests().iter().map(|request| &request["dryRun"]).collect::<Vec<_>>(), [true, true]);
}

/// Where `whole` is false the cause is in the words of Go's or Rust's libraries, and only the start is compared.
#[test]
fn a_broken_webhook_follows_its_failure_policy() {
    let twins = Twins::new();
    let closed = json!({"clientConfig": {"url": format!("https://127.0.0.1:{}/", CLUSTER.sandbox.port())}});
    let cases: [(_, fn() -> Behaviour, _, _, _); 11] = [
        ("hangs", || Behaviour::Hang, json!({"timeoutSeconds": 1}), false, "context deadline exceeded"),
        ("dies", || Behaviour::Die, json!({}), false, "Post \"https://127.0.0.1"),
        ("down", || Behaviour::Die, closed, false, "onnection refused"),
        ("error", || Behaviour::Raw(500, "oops".into()), json!({}), true, "an error on the server (\"oops\")"),
        ("missing", || Behaviour::Raw(404, "no".into()), json!({}), true, "could not find the requested resource"),
        ("nonsense", || Behaviour::Raw(200, "<html>".into()), json!({}), false, "not JSON"),
        ("empty", || Behaviour::Raw(200, "{}".into()), json!({}), true, "webhook response was absent"),
        ("wrong-uid", || allow(json!({"uid": "x"})), json!({}), false, "expected response.uid="),
        ("wrong-type", || allow(json!({"allowed": "yes"})), json!({}), false, "no AdmissionReview"),
        ("untyped-patch", || allow(json!({"patch": encode("[]")})), json!({}), true, "response.patch"),
        ("bad-patch", || allow(json!({"patch": encode("{"), "patchType": "JSONPatch"})), json!({}), false, "patch"),
    ];
    let variants = [("Mutating", "Fail"), ("Validating", "Fail"), ("Mutating", "Ignore"), ("Validating", "Ignore")];
    let name = |case: &str, (phase, policy): (&str, &str)| format!("{case}-{phase}-{policy}").to_lowercase();
    for (case, behaviour, more, ..) in cases.clone() {
        let hook = Hook::start(&CLUSTER, move |_| behaviour());
        for variant in variants {
            twins.hook(variant.0, &name(case, variant), &hook, with(json!({"failurePolicy": variant.1}), more.clone()));
        }
    }
    twins.wait_for_webhooks();
    for ((case, _, _, whole, text), variant) in cases.iter().flat_map(|case| variants.map(|variant| (case, variant))) {
        let case = name(case, variant);
        let [ours, native] = twins.each(|_, kind| twins.post(kind, "", &case, &json!({})));
        let compared = !(case.starts_with("bad-patch-mutating")
            && host_before(34, "a webhook's unreadable patch, where it disregards failurePolicy"));
        if compared && (*whole || variant.1 == "Ignore") {
            assert_eq!(ours, native);
        }
        if variant.1 == "Ignore" {
            ours.ok();
        } else {
            let start = format!("Internal error occurred: failed calling webhook \"{case}.example.io\": ");
            ours.refused(500, &start);
            ours.refused(500, text);
            native.refused(500, if compared { &start } else { "" });
        }
    }
}

#[test]
fn webhooks_are_reached_by_service_and_must_prove_who_they_are() {
    let twins = Twins::new();
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": SERVICE}, "spec": spec}));
    let reached = |_: &Value| allow(json!({"warnings": ["reached"]}));
    let trusted = CLUSTER.pki.serving_ca.pem();
    let by_service = |case: &str, hook: Hook, name: &str| {
        let service = json!({"namespace": "default", "name": name, "port": hook.port, "path": "/review"});
        twins.hook(
            "Validating",
            case,
            &hook,
            json!({"clientConfig": {"service": service, "caBundle": encode(&trusted)}}),
        );
    };
    by_service("service", Hook::start(&CLUSTER, reached), SERVICE);
    by_service("no-service", Hook::start(&CLUSTER, reached), "other");
    let spec = json!({"ports": [{"port": 1}]});
    CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "portless"}, "spec": spec}));
    by_service("no-port", Hook::start(&CLUSTER, reached), "portless");
    by_service("wrong-name", Hook::start_as(&CLUSTER, &CLUSTER.pki.serving_ca.server(&[]), reached), SERVICE);
    twins.hook(
        "Validating",
        "stranger",
        &Hook::start_as(&CLUSTER, &Authority::new("other").server(&[]), reached),
        json!({}),
    );
    for (case, host, last_year) in
        [("own", "127.0.0.1", 4000), ("own-expired", "127.0.0.1", 2000), ("own-misnamed", "other", 4000)]
    {
        let mut params = rcgen::CertificateParams::new([host.to_owned()]).expect("a host name");
        (params.is_ca, params.not_after) =
            (rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 1, 1));
        let key = rcgen::KeyPair::generate().expect("a key");
        let identity =
            Identity { cert: params.self_signed(&key).expect("a certificate").pem(), key: key.serialize_pem() };
        let hook = Hook::start_as(&CLUSTER, &identity, reached);
        let config = with(hook.client_config(), json!({"caBundle": encode(identity.cert)}));
        twins.hook("Validating", case, &hook, json!({"clientConfig": config}));
    }
    twins.wait_for_webhooks();
    for case in ["service", "own"] {
        assert_eq!(twins.create(case, json!({})).warnings, ["reached"], "{case}");
    }
    twins.create("no-service", json!({})).refused(500, "service \"other\" not found");
    twins.create("no-port", json!({})).refused(500, "no service port");
    for case in ["wrong-name", "stranger", "own-expired", "own-misnamed"] {
        twins
            .each(|_, kind| twins.post(kind, "", case, &json!({})))
            .iter()
            .for_each(|it| it.refused(500, "certificate"));
    }
}
