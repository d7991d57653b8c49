//! The same writes go to us and to a native CRD with the equivalent schema.

use std::collections::BTreeSet;

use apps_tests::{Cluster, Kind, Reply, corpus, crd_schema, definition, host_before, read_yaml, wait_until};
use serde_json::{Value, json};

use crate::inputs::Inputs;
use crate::{CLUSTER, assert_agreement, causes, established, scaled, without_policies};

/// What a client can tell from a reply.
#[derive(Debug, PartialEq)]
struct Verdict {
    code: u16,
    spec: Value,
    /// Path, reason and message.
    causes: BTreeSet<[String; 3]>,
    /// From warnings, or from the refusal under `fieldValidation=Strict`.
    unknown: BTreeSet<String>,
}

impl Verdict {
    fn of(reply: &Reply) -> Self {
        let body = reply.json();
        let texts = reply.warnings().join(" ") + body["message"].as_str().unwrap_or_default();
        let unknown = texts.split("unknown field \"").skip(1).filter_map(|rest| rest.split('"').next());
        let reworded = host_before(34, "the wording of causes, beyond their paths and reasons");
        let cause = |[field, reason, message]: [&str; 3]| {
            [field, reason, if reworded { "" } else { message }].map(String::from)
        };
        Self {
            code: reply.code,
            spec: body["spec"].clone(),
            // This one cause repeats the whole object, with its own group and uid.
            causes: causes(&body).filter(|[field, ..]| *field != "patch").map(cause).collect(),
            unknown: unknown.map(String::from).collect(),
        }
    }
}

/// One of our kinds and its native twin.
struct Pair {
    kinds: [Kind; 2],
    namespace: String,
    /// How many writes got each class of answer: 2xx, 400, and the rest.
    outcomes: [usize; 3],
    disagreements: Vec<String>,
}

impl Pair {
    fn new(ours: Kind, schema: &Value) -> Self {
        let twin = CLUSTER.twin(&ours.kind, &crd_schema(schema));
        Self { kinds: [ours, twin], namespace: CLUSTER.namespace(), outcomes: [0; 3], disagreements: Vec::new() }
    }

    /// Says whether both accepted.
    fn compare(&mut self, what: &str, send: impl Fn(&Kind, &str) -> Reply) -> bool {
        let [ours, native] = self.kinds.each_ref().map(|kind| Verdict::of(&send(kind, &self.namespace)));
        self.outcomes[usize::from(native.code >= 400) + usize::from(native.code > 400)] += 1;
        if ours != native {
            self.disagreements.push(format!("{} {what}\n  ours:   {ours:?}\n  native: {native:?}", self.kinds[0].kind));
        }
        ours.code < 300 && native.code < 300
    }

    fn create(&mut self, name: &str, spec: &Value, query: &str) -> bool {
        self.compare(&format!("create?{query} {spec}"), |kind, namespace| {
            CLUSTER.admin.post(&format!("{}?{query}", kind.collection(namespace)), &kind.object(name, spec.clone()))
        })
    }

    /// Sets the top-level keys of `change` on a stored object.
    fn update(&mut self, name: &str, change: &Value, query: &str) -> bool {
        let entries = change.as_object().into_iter().flatten();
        let patch: Value =
            entries.map(|(key, value)| json!({"op": "add", "path": format!("/spec/{key}"), "value": value})).collect();
        self.compare(&format!("update {name}?{query} with {change}"), |kind, namespace| {
            CLUSTER.admin.json_patch(&format!("{}?{query}", kind.path(namespace, name)), &patch)
        })
    }

    /// Creates, and once something is stored, updates as well.
    fn fuzz(&mut self, schema: &Value, seed: u64, count: usize) {
        let (mut inputs, mut stored) = (Inputs::new(schema, seed), false);
        for index in 0..count {
            let spec = inputs.spec(&Value::Null);
            let query = format!("dryRun=All&fieldValidation={}", ["Warn", "Strict", "Ignore"][index % 3]);
            if !stored {
                stored = self.create("stored", &spec, "");
            } else if index % 4 == 0 {
                self.update("stored", &spec, &query);
            } else {
                self.create("fresh", &spec, &query);
            }
        }
    }

    fn assert_agreement(&self) {
        assert_agreement(&self.disagreements, self.outcomes.iter().sum());
    }
}

fn pair(kind: &str, schema: &Value) -> Pair {
    let ours = CLUSTER.define(&without_policies(definition(kind, schema)));
    assert_eq!(established(kind)["status"], "True", "{}", established(kind));
    Pair::new(ours, schema)
}

/// Every example of every property by itself, as a create and as an update from each accepted one, then mixtures.
/// `newer` has the properties that a CRD can have only from some minor version on.
fn compare_examples(kind: &str, file: &str, mixtures: usize, newer: &[(&str, u32)]) {
    let mut schema = read_yaml(format!("tests/tests/schemas/{file}"));
    schema["properties"].as_object_mut().expect("there are properties").retain(|name, _| {
        let since = newer.iter().find(|(property, _)| property == name);
        !since.is_some_and(|(_, minor)| host_before(*minor, &format!("`{name}` in {file}, which is newer")))
    });
    let mut pair = pair(kind, &schema);
    for (index, (name, property)) in schema["properties"].as_object().into_iter().flatten().enumerate() {
        let specs: Vec<_> = property["examples"].as_array().into_iter().flatten().map(|it| json!({name: it})).collect();
        let accepted: Vec<_> = specs.iter().filter(|spec| pair.create("fresh", spec, "dryRun=All")).collect();
        assert!(!accepted.is_empty() || !pair.disagreements.is_empty(), "no example of {name} is accepted");
        if let Some(first) = accepted.first().filter(|_| property.to_string().contains("oldSelf")) {
            let stored = format!("stored-{index}");
            pair.create(&stored, first, "");
            specs.iter().for_each(|spec| _ = pair.update(&stored, spec, "dryRun=All"));
        }
    }
    pair.fuzz(&schema, 1, scaled(mixtures));
    pair.assert_agreement();
    assert!(pair.outcomes[0] > 30 && pair.outcomes[2] > 30, "{:?}", pair.outcomes);
}

#[test]
fn every_keyword_agrees_with_a_crd() {
    compare_examples("Keyword", "keywords.yaml", 150, &[]);
}

#[test]
fn every_format_agrees_with_a_crd() {
    // No mixtures: they have lists in place of strings, which a CRD with a format fails to refuse.
    compare_examples("Format", "formats.yaml", 0, &[]);
}

#[test]
fn rules_and_every_cel_library_agree_with_a_crd() {
    compare_examples(
        "Rule",
        "rules.yaml",
        150,
        &[("ip", 31), ("cidr", 31), ("format", 32), ("pairs", 33), ("semver", 34)],
    );
}

#[test]
fn ratcheting_agrees_with_a_crd() {
    let strict = read_yaml("tests/tests/schemas/ratcheting.yaml");
    let lax = json!({"type": "object"});
    let mut pair = pair("Ratchet", &lax);
    let examples = |index: usize| {
        let properties = strict["properties"].as_object().into_iter().flatten();
        properties.filter_map(move |(name, property)| Some((name, property["examples"].get(index)?)))
    };
    assert!(pair.create("stored", &examples(0).map(|(name, value)| (name, value.clone())).collect(), ""));

    CLUSTER.define(&without_policies(definition("Ratchet", &strict)));
    CLUSTER.apply(&Cluster::twin_crd("Ratchet", &crd_schema(&strict)));
    let twin = &pair.kinds[1];
    wait_until("the CRD has its new schema", || {
        let path = format!("{}?dryRun=All", twin.collection(&pair.namespace));
        CLUSTER.admin.post(&path, &twin.object("probe", json!({"size": 99}))).code == 422
    });
    for (name, value) in (0..6).flat_map(examples) {
        pair.update("stored", &json!({name: value, "touched": true}), "dryRun=All");
    }
    pair.assert_agreement();
    assert!(pair.outcomes[0] > 10 && pair.outcomes[2] > 5, "{:?}", pair.outcomes);
}

#[test]
fn duplicate_keys_agree_with_a_crd() {
    let mut pair = pair("Twice", &json!({"type": "object", "properties": {"size": {"type": "integer"}}}));
    for (mode, code) in [("Ignore", 201), ("Warn", 201), ("Strict", 400)] {
        pair.compare(mode, |kind, namespace| {
            let body =
                kind.object("twice", json!({"size": 1})).to_string().replace(r#""size":1"#, r#""size":1,"size":2"#);
            let path = format!("{}?dryRun=All&fieldValidation={mode}", kind.collection(namespace));
            let reply = CLUSTER.admin.request("POST", &path).body("application/json", body).send();
            let told = reply.warnings().concat() + reply.json()["message"].as_str().unwrap_or_default();
            assert_eq!(
                (reply.code, told.contains(r#"duplicate field "spec.size""#)),
                (code, mode != "Ignore"),
                "{reply:?}"
            );
            reply
        });
    }
    pair.assert_agreement();
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_definitions_agree_with_crds_on_generated_inputs() {
    let definitions: Vec<_> = corpus::definitions().into_iter().map(without_policies).collect();
    let (mut outcomes, mut disagreements) = ([0; 3], Vec::new());
    for ((kind, definition), seed) in CLUSTER.define_all(&definitions).into_iter().zip(&definitions).zip(0..) {
        let schema =
            serde_json::from_str(definition["spec"]["application"]["openAPISchema"].as_str().unwrap()).unwrap();
        let mut pair = Pair::new(kind, &schema);
        pair.fuzz(&schema, seed, scaled(100));
        outcomes.iter_mut().zip(pair.outcomes).for_each(|(all, more)| *all += more);
        disagreements.extend(pair.disagreements);
    }
    println!("accepted, refused as unknown, refused as invalid: {outcomes:?}");
    assert_agreement(&disagreements, outcomes.iter().sum());
    assert!(outcomes.iter().sum::<usize>() >= 3000 && outcomes.iter().all(|count| *count > 50), "{outcomes:?}");
}
