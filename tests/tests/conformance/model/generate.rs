//! Random objects. The choices are few, so that managers often meet on one field.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixture::FIXTURE;

/// Names and UIDs of owners that exist, so that the garbage collector has nothing to do.
static OWNERS: LazyLock<[(&str, Value); 2]> = LazyLock::new(|| {
    ["kube-public", "kube-system"].map(|name| {
        (name, FIXTURE.cluster.admin.get(&format!("/api/v1/namespaces/{name}")).ok()["metadata"]["uid"].take())
    })
});

type Generator = fn(&mut Rng) -> Value;

pub const SPEC: [(&str, Generator); 12] = [
    ("replicas", |rng| rng.i64(0..3).into()),
    // Now and then a value that the schema refuses.
    ("size", |rng| if rng.u8(..12) == 0 { "huge" } else { pick(rng, &["small", "large"]) }.into()),
    ("ratio", |rng| pick(rng, &[json!(0.5), json!(2)])),
    ("note", |rng| pick(rng, &[json!("x"), json!("<y>"), Value::Null])),
    ("limit", |rng| pick(rng, &[json!(1), json!("1")])),
    ("tags", words),
    ("args", words),
    ("ports", ports),
    ("users", |rng| map(rng, |rng| fields(rng, &[("password", word), ("roles", words)], 2))),
    ("backup", |rng| fields(rng, &[("enabled", |rng| rng.bool().into()), ("schedule", word)], 2)),
    ("placement", |rng| map(rng, word)),
    ("extra", |rng| map(rng, anything)),
];

const METADATA: [(&str, Generator); 4] = [
    ("labels", |rng| map(rng, word)),
    ("annotations", |rng| map(rng, word)),
    ("finalizers", |rng| some(rng, &["test.io/a", "test.io/b"]).into()),
    ("ownerReferences", |rng| {
        let chosen = some(rng, &*OWNERS);
        let owner = |(name, uid)| json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid, "blockOwnerDeletion": rng.bool()});
        chosen.into_iter().map(owner).collect()
    }),
];

pub fn spec(rng: &mut Rng) -> Value {
    // Never empty: to apply an empty spec is a deliberate difference.
    std::iter::repeat_with(|| fields(rng, &SPEC, 4)).find(|spec| *spec != json!({})).expect("it repeats forever")
}

pub fn metadata(rng: &mut Rng) -> Value {
    let mut metadata = fields(rng, &METADATA, 4);
    // An applied empty value is dropped again on the way to storage. kube-apiserver then writes, or does not, depending
    // on whether the manager's new time moves its entry, which depends on the clock.
    metadata.as_object_mut().expect("an object").retain(|_, value| *value != json!({}) && *value != json!([]));
    metadata
}

/// Replaces some of the values in a merge patch by null.
pub fn with_removals(rng: &mut Rng, patch: &mut Value) {
    for value in patch.as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
        if rng.u8(..4) == 0 { *value = Value::Null } else { with_removals(rng, value) }
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Some of the choices, in any order.
fn some<T: Clone>(rng: &mut Rng, choices: &[T]) -> Vec<T> {
    let mut chosen: Vec<_> = choices.iter().filter(|_| rng.bool()).cloned().collect();
    rng.shuffle(&mut chosen);
    chosen
}

/// An object that has each field with a chance of one in `odds`.
fn fields(rng: &mut Rng, fields: &[(&str, Generator)], odds: u8) -> Value {
    let chosen: Vec<_> = fields.iter().filter(|_| rng.u8(..odds) == 0).collect();
    chosen.into_iter().map(|(name, generate)| (*name, generate(rng))).collect()
}

fn map(rng: &mut Rng, generate: Generator) -> Value {
    fields(rng, &[("a", generate), ("b", generate)], 2)
}

pub fn word(rng: &mut Rng) -> Value {
    pick(rng, &["x", "y"]).into()
}

fn words(rng: &mut Rng) -> Value {
    some(rng, &["p", "q", "r", "s"]).into()
}

fn ports(rng: &mut Rng) -> Value {
    let tcp = pick(rng, &[json!({"port": 80}), json!({"port": 80, "protocol": "TCP"})]);
    let mut ports = some(rng, &[tcp, json!({"port": 80, "protocol": "UDP"}), json!({"port": 443}), json!({"port": 9})]);
    for port in &mut ports {
        if rng.bool() {
            port["name"] = word(rng);
        }
    }
    ports.into()
}

fn anything(rng: &mut Rng) -> Value {
    match rng.u8(..6) {
        0 => Value::Null,
        1 => words(rng),
        2 | 3 => word(rng),
        _ => map(rng, anything),
    }
}
