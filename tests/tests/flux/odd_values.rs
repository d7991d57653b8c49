//! Whatever is accepted reaches the chart unchanged. `SEED` chooses other values.

use apps_tests::{Kind, condition};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, REGISTRY, definition_of};

/// In base64, so that the manifest's own YAML changes nothing.
const PRINTER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: printed}, \
    binaryData: {values: '{{ toJson .Values | b64enc }}'}}";

const WORDS: [&str; 30] = [
    "",
    " ",
    "<<",
    "~",
    "null",
    "yes",
    "No",
    "0644",
    "0x1F",
    "1e3",
    "1_000",
    "12:30:45",
    "2001-12-14",
    ".inf",
    "!!binary",
    "*a",
    "&a",
    "- a",
    "? a",
    "a: b",
    " #a",
    "---",
    "%YAML",
    "a.b",
    "a[0]",
    "a,b=c",
    "\\",
    "\"",
    "'",
    "$(a)",
];
/// On both sides of each range that YAML or Go's JSON treats specially.
const CHARACTERS: [u32; 26] = [
    0, 0x8, 0x9, 0xa, 0xd, 0x1b, 0x1f, 0x20, 0x3c, 0x7e, 0x7f, 0x80, 0x85, 0x92, 0x9f, 0xa0, 0x2028, 0x2029, 0xd7ff,
    0xe000, 0xfeff, 0xfffd, 0xfffe, 0xffff, 0x1_0000, 0x10_ffff,
];

fn text(rng: &mut Rng) -> String {
    let part = |rng: &mut Rng| match rng.u8(..8) {
        0..3 => WORDS[rng.usize(..WORDS.len())].to_owned(),
        3..6 => char::from_u32(CHARACTERS[rng.usize(..CHARACTERS.len())]).unwrap().to_string(),
        6 => rng.char(..).to_string(),
        _ => [("é", 1019..1026), ("<", 168..173), ("\n", 509..514)].map(|(it, count)| it.repeat(rng.usize(count)))
            [rng.usize(..3)]
        .clone(),
    };
    (0..rng.usize(1..3)).map(|_| part(rng)).collect()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth < 3 { 12 } else { 9 }) {
        0..3 => text(rng).into(),
        3 => {
            ((1_i64 << [31, 53, 54, 62][rng.usize(..4)]) + rng.i64(-2..3)).wrapping_mul([1, -1][rng.usize(..2)]).into()
        }
        4 => [json!(i64::MAX), json!(i64::MIN), json!(u64::MAX), json!(10_i64.pow(rng.u32(..19)))][rng.usize(..4)]
            .clone(),
        5 => [0.1, 1e-7, 5e-324, f64::MAX, 1e21, 1.5e18, 1.234_567_890_123_456_8e18, 1e19][rng.usize(..8)].into(),
        6 => json!(f64::from_bits(rng.u64(..))),
        7 => [json!(null), json!(true), json!({}), json!([])][rng.usize(..4)].clone(),
        8 if depth == 0 => {
            (0..90).fold(json!(1), |inner, level| if level % 2 == 0 { json!([inner]) } else { json!({"a": inner}) })
        }
        8 => json!([null]),
        9 => (0..rng.usize(1..3)).map(|_| value(rng, depth + 1)).collect(),
        _ => (0..rng.usize(1..3)).map(|_| (text(rng), value(rng, depth + 1))).collect(),
    }
}

fn printer(kind: &str) -> Kind {
    CLUSTER.define(&definition_of(
        kind,
        &REGISTRY.publish(&kind.to_lowercase(), "1.0.0", &[("templates/a.yaml", PRINTER)]),
    ))
}

fn printed(app: &App) -> Value {
    use base64::Engine;
    let data = app.list("api/v1", "configmaps?fieldSelector=metadata.name=printed")[0]["binaryData"]["values"].clone();
    serde_json::from_slice(&base64::prelude::BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap()).unwrap()
}

/// JSON has one kind of number, so `1e3` is `1000`. An integer is compared exactly.
fn is_same(sent: &Value, got: &Value) -> bool {
    match (sent, got) {
        (Value::Number(sent), Value::Number(got)) if sent.is_i64() => sent == got,
        (Value::Number(sent), Value::Number(got)) => sent.as_f64() == got.as_f64(),
        (Value::Array(sent), Value::Array(got)) => {
            sent.len() == got.len() && sent.iter().zip(got).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(sent), Value::Object(got)) => {
            sent.keys().eq(got.keys()) && sent.values().zip(got.values()).all(|(a, b)| is_same(a, b))
        }
        _ => sent == got,
    }
}

#[test]
fn each_value_is_refused_with_its_path_or_arrives_unchanged() {
    let mut rng = Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let app = App::create(&printer("Printer"), json!({}));
    let set = |query: &str, spec: &Value| {
        app.tenant
            .client
            .json_patch(&(app.path.clone() + query), &json!([{"op": "replace", "path": "/spec", "value": spec}]))
    };
    for round in 1..=3 {
        // In a list, where Helm gives null no meaning, and as fields, which Helm merges.
        let (mut spec, mut refused) = (json!({}), 0);
        for index in 0..200 {
            let (key, value) = (format!("v{index}"), value(&mut rng, 0));
            let value = if value.to_string().contains("null") { json!([value]) } else { value };
            match set("?dryRun=All", &json!({&key: value})) {
                reply if reply.code == 200 => spec[key] = value,
                reply => {
                    assert!(reply.refused(422).contains(&format!("spec.{key}")), "{reply:?}");
                    refused += 1;
                }
            }
        }
        assert!((10..120).contains(&refused), "{refused} of 200 were refused");
        set("", &spec).ok();
        app.wait_ready("True");
        let got = printed(&app);
        for (key, sent) in spec.as_object().unwrap() {
            assert!(is_same(sent, &got[key]), "round {round}: {sent} arrived as {}", got[key]);
        }
    }
    // Flux would upgrade again if its digest of the values were not stable.
    let revisions = app.revisions();
    app.annotate("reconcile-requested-at", "now");
    let release = Kind::releases().path(&app.tenant.namespace, "printer-a");
    CLUSTER
        .admin
        .wait_object(&release, "the request to be handled", |it| it["status"]["lastHandledReconcileAt"] == "now");
    assert_eq!(app.revisions(), revisions);
}

#[test]
fn a_value_that_flux_cannot_read_is_refused_and_a_stored_one_is_not_ready() {
    let app = App::create(&printer("Stored"), json!({"size": 1}));
    let (odd, release) = (json!({"text": "it\u{92}s"}), Kind::releases().path(&app.tenant.namespace, "stored-a"));
    let refusal = app.tenant.client.merge_patch(&app.path, &json!({"spec": odd})).refused(422);
    assert!(refusal.contains("spec.text") && refusal.contains("U+0092"), "{refusal}");

    CLUSTER.admin.merge_patch(&release, &json!({"spec": {"values": odd}})).ok();
    CLUSTER.admin.wait_object(&release, "the odd values to be released", |it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"] && condition(it, "Ready")["status"] == "True"
    });
    assert_eq!(printed(&app), json!({}), "Flux has dropped all the values");
    assert!(condition(&app.wait_ready("False"), "Ready")["message"].to_string().contains("spec.text"));
    app.patch(&json!({"metadata": {"labels": {"still": "editable"}}}));
    app.patch(&json!({"spec": {"text": "it's"}}));
    app.wait_ready("True");
    assert_eq!(printed(&app), json!({"size": 1, "text": "it's"}));
}
