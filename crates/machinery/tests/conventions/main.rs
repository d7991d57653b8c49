//! The crate's parsers and field manager, by example and by property.
//!
//! The `conformance` suite checks the same behaviour against kube-apiserver.

mod accept;
mod decode;
mod managed;
mod options;
mod ownership;
mod patch;
mod selector;
mod table;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

/// The same cases on every run.
fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Text put together from a grammar's own tokens, which gets much further into a parser than random bytes do.
fn soup(tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(tokens), 0..10).prop_map(|tokens| tokens.concat())
}

fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-99..99).prop_map(|whole| Value::from(f64::from(whole) + 0.5)),
        "[ -~é日\n]{0,6}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[abc.:]", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}
