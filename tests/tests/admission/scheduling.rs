//! Scheduling syntax, judged by what kube-apiserver accepts in a Pod.

use std::collections::BTreeMap;

use apps_tests::{Cluster, Kind, Reply, definition, host_before};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::twins::{CLUSTER, Twins};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

type InPod = fn(Value) -> Value;

/// Each syntax, a valid value that uses all of it, and the place of such a value in a Pod.
fn samples() -> [(&'static str, Value, InPod); 8] {
    let selector = json!({
        "matchLabels": {"app": "db"},
        "matchExpressions": [{"key": "tier", "operator": "In", "values": ["a"]}, {"key": "zone", "operator": "Exists"}],
    });
    let node_term = json!({
        "matchExpressions": [{"key": "disk", "operator": "NotIn", "values": ["hdd"]}, {"key": "cores", "operator": "Gt", "values": ["4"]}],
        "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}],
    });
    let nodes =
        json!({REQUIRED: {"nodeSelectorTerms": [node_term]}, PREFERRED: [{"weight": 1, "preference": node_term}]});
    let term = json!({
        "topologyKey": "zone", "labelSelector": selector, "namespaceSelector": {"matchLabels": {"a": "b"}},
        "namespaces": ["default"], "matchLabelKeys": ["app"], "mismatchLabelKeys": ["tenant"],
    });
    let affinity = json!({
        "nodeAffinity": {}, "podAffinity": {REQUIRED: [term]},
        "podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term}]},
    });
    let spread = json!([
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "minDomains": 2, "labelSelector": selector,
         "matchLabelKeys": ["app"], "nodeAffinityPolicy": "Honor", "nodeTaintsPolicy": "Ignore"},
        {"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"},
    ]);
    let tolerations = json!([
        {"key": "a.io/b", "operator": "Equal", "value": "c", "effect": "NoSchedule"},
        {"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5},
    ]);
    let labels = json!({"app": "db", "a.io/b": ""});
    [
        ("tolerations", tolerations, |it| json!({"spec": {"tolerations": it}})),
        ("nodeSelector", labels.clone(), |it| json!({"spec": {"nodeSelector": it}})),
        ("labels", labels.clone(), |it| json!({"metadata": {"labels": it}})),
        ("annotations", labels, |it| json!({"metadata": {"annotations": it}})),
        ("affinity", affinity, |it| json!({"spec": {"affinity": it}})),
        ("nodeAffinity", nodes, |it| json!({"spec": {"affinity": {"nodeAffinity": it}}})),
        ("topologySpreadConstraints", spread, |it| json!({"spec": {"topologySpreadConstraints": it}})),
        (
            "topologyKey",
            json!("zone"),
            |it| json!({"spec": {"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": it}]}}}}),
        ),
    ]
}

fn word(rng: &mut Rng) -> String {
    let words = "|app|tier|tenant|zone|A_b.c|a b|-a|a.io/b|A.io/b|a/b/c|/a|é|4|key:NoSchedule|metadata.name|In|NotIn|Exists|\
                 DoesNotExist|Gt|Equal|equal|NoSchedule|NoExecute|DoNotSchedule|ScheduleAnyway|Honor";
    let long = ["a".repeat(63), "a".repeat(64)];
    rng.choice(words.split('|').map(str::to_owned).chain(long).collect::<Vec<_>>()).expect("there are words")
}

/// Changes, removes or repeats one part.
fn damage(value: &mut Value, rng: &mut Rng) {
    let other_type = [json!(null), json!(1), json!(1.5), json!(true), json!("a"), json!([]), json!({})];
    match (value, rng.u8(..20)) {
        (value, 0) => *value = rng.choice(other_type).expect("there are types"),
        (Value::Object(fields), roll) if !fields.is_empty() => {
            let key = rng.choice(fields.keys()).cloned().expect("it is not empty");
            match roll {
                1..=3 => drop(fields.remove(&key)),
                4..=5 => drop(fields.insert(word(rng), word(rng).into())),
                _ => damage(&mut fields[&key], rng),
            }
        }
        (Value::Array(items), roll) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            match roll {
                1..=2 => drop(items.remove(index)),
                3..=5 => items.push(items[index].clone()),
                _ => damage(&mut items[index], rng),
            }
        }
        (value @ Value::Number(_), _) => *value = rng.choice([-1, 0, 1, 100, 101, 1_i64 << 31]).into(),
        (value, _) => *value = word(rng).into(),
    }
}

fn marked(syntax: &str) -> Value {
    json!({"x-kubernetes-preserve-unknown-fields": true, "x-apps-syntax": syntax})
}

pub fn dry_run(twins: &Twins, kind: &Kind, spec: Value) -> Reply {
    CLUSTER.admin.post(&format!("{}?dryRun=All", kind.collection(twins.namespace())), &kind.object("a", spec))
}

/// Whether we accept what an older host refuses only for a rule that Kubernetes has dropped.
fn is_allowed_since(native: &Reply, ours: &Reply) -> bool {
    let is_dropped = |cause: &Value| cause["message"].to_string().contains("in both matchLabelKeys and labelSelector");
    (native.code, ours.code) == (422, 201)
        && native.json()["details"]["causes"].as_array().is_some_and(|causes| causes.iter().all(is_dropped))
        && host_before(34, "a key in both matchLabelKeys and labelSelector, which it refuses in a Pod")
}

#[test]
fn a_marked_field_is_refused_exactly_when_a_pod_is() {
    let (twins, samples, mut rng) = (Twins::new(), samples(), Rng::with_seed(1));
    let properties: Value = samples.iter().map(|(syntax, ..)| (*syntax, marked(syntax))).collect();
    let kind = CLUSTER.define(&definition("Marked", &json!({"properties": properties})));
    let pods = format!("/api/v1/namespaces/{}/pods?dryRun=All", twins.namespace());
    let (mut counts, mut seen, mut wrong) = (BTreeMap::new(), std::collections::BTreeSet::new(), String::new());
    while seen.len() < 2400 {
        let (syntax, sample, place) = &samples[rng.usize(..samples.len())];
        let mut value = sample.clone();
        (0..rng.u8(1..=2)).for_each(|_| damage(&mut value, &mut rng));
        // Null leaves a field unset, which a chart need not turn into an empty key.
        if value.is_null() || !seen.insert(format!("{syntax} {value}")) {
            continue;
        }
        let mut pod = place(value.clone());
        pod["metadata"]["name"] = "a".into();
        pod["spec"]["containers"] = json!([{"name": "a", "image": "a"}]);
        let (native, ours) = (CLUSTER.admin.post(&pods, &pod), dry_run(&twins, &kind, json!({*syntax: value})));
        if !matches!((native.code, ours.code), (201, 201) | (400 | 422, 422)) && !is_allowed_since(&native, &ours) {
            wrong += &format!("{syntax}: {value}\n  pod: {native:?}\n  ours: {ours:?}\n");
        }
        *counts.entry((syntax, ours.code)).or_insert(0) += 1;
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(counts.len() == 16 && counts.values().all(|count| *count >= 10), "each syntax both ways: {counts:?}");
}

#[test]
fn marks_work_at_any_depth_and_a_taint_gets_its_toleration() {
    let twins = Twins::new();
    let pool = json!({"type": "object", "properties": {"avoid": marked("tolerations"), "pin": {"type": "object"}}});
    let pools = json!({"type": "object", "additionalProperties": {"type": "array", "items": pool}});
    let mut nested = definition("Nested", &json!({"properties": {"pools": pools}}));
    nested["spec"]["application"]["hints"] =
        json!([{"path": ".pools[*][*].pin", "schema": {"x-apps-syntax": "nodeSelector"}}]);
    let kind = CLUSTER.define(&nested);
    let refusal = |pool: Value| dry_run(&twins, &kind, json!({"pools": {"gpu": [{}, pool]}})).refused(422);

    assert!(refusal(json!({"pin": {"a b": "c"}})).contains("spec.pools.gpu[1].pin: Invalid value: \"a b\""));
    let meant = r#"the toleration for it is {key: "gpu", operator: Exists, effect: NoSchedule}"#;
    for typed in [json!(["gpu:NoSchedule"]), json!([{"key": "gpu:NoSchedule"}]), json!("gpu:NoSchedule")] {
        assert!(refusal(json!({"avoid": typed})).ends_with(meant));
    }
    assert!(
        refusal(json!({"avoid": ["a=b:NoExecute"]}))
            .ends_with(r#"{key: "a", operator: Equal, value: "b", effect: NoExecute}"#)
    );
}

#[test]
fn a_conventional_name_warns_and_a_definition_sets_the_levels() {
    let twins = Twins::new();
    let mut guessed =
        definition("Guessed", &json!({"properties": {"marked": marked("labels"), "db": {"type": "object"}}}));
    let kind = CLUSTER.define(&guessed);
    let by_name =
        json!({"db": {"tolerations": [{"operator": "Equal"}], "podLabels": {"affinity": "high"}, "nodeSelector": ""}});
    let warnings = dry_run(&twins, &kind, by_name.clone()).warnings();
    assert!(matches!(&warnings[..], [only] if only.starts_with("spec.db.tolerations[0].operator")), "{warnings:?}");

    guessed["spec"]["policies"] = json!({"scheduling-syntax": "Off", "scheduling-syntax-by-name": "Error"});
    CLUSTER.define(&guessed);
    crate::templates::wait_for_code(&twins, &kind, &by_name, 422);
    let path = kind.path(twins.namespace(), "a");
    CLUSTER.admin.post(&kind.collection(twins.namespace()), &kind.object("a", json!({"marked": {"a b": "c"}}))).ok();

    guessed["spec"]["policies"] = json!({"scheduling-syntax": "Error"});
    CLUSTER.define(&guessed);
    crate::templates::wait_for_code(&twins, &kind, &json!({"marked": {"a b": "c"}}), 422);
    CLUSTER.admin.merge_patch(&path, &json!({"spec": {"db": {"size": 1}, "marked": {"good": "label"}}})).ok();
    CLUSTER.admin.merge_patch(&path, &json!({"spec": {"marked": {"c d": "e"}}})).refused(422);
}

#[test]
fn a_misspelt_policy_or_syntax_is_the_definitions_error() {
    let mut policy = definition("Mispolicy", &Value::Null);
    policy["spec"]["policies"] = json!({"scheduling": "Off"});
    let syntax = definition("Missyntax", &json!({"properties": {"a": marked("toleration")}}));
    for (definition, name, text) in
        [(policy, "mispolicy", "scheduling-syntax"), (syntax, "missyntax", "is not one of tolerations")]
    {
        CLUSTER.define(&definition);
        let condition = &CLUSTER.admin.get(&CLUSTER.definition_path(name)).ok()["status"]["conditions"][0];
        assert!(condition["status"] == "False" && condition["message"].to_string().contains(text), "{condition}");
    }
}

/// This cluster also serves no MutatingAdmissionPolicy, and the server is ready all the same.
#[test]
fn the_strict_posture_refuses_by_name() {
    let cluster = Cluster::options().server_args(&["--admission-posture=strict"]).start();
    let kind = cluster.define(&definition("Strict", &Value::Null));
    let object = kind.object("a", json!({"nodeSelector": {"a b": "c"}}));
    assert!(cluster.admin.post(&kind.collection("default"), &object).refused(422).contains("spec.nodeSelector"));
}
