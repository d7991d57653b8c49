//! Random sequences of every verb by several field managers, played against both sides.
//!
//! `MODEL_SEED` moves the episodes to other seeds.

mod generate;
mod operation;

use apps_tests::{Event, Watch};
use fastrand::Rng;
use serde_json::json;

use self::operation::Player;
use crate::fixture::FIXTURE;
use crate::side::{Side, name, scenario};

/// With the four tests below that makes 10,000 operations.
/// For each quarter. Computed values change only how `spec` is stored, which fewer episodes cover.
const EPISODES: u64 = if matches!(env!("CARGO_CRATE_NAME").as_bytes(), b"conformance") { 25 } else { 5 };
const OPERATIONS: usize = 100;
/// The object whose creation tells the watchers that the episode is over.
const LAST: &str = "last";

fn episode(side: &mut Side, seed: u64) {
    let start = side.now();
    let mut player = Player::new(Rng::with_seed(seed));
    for index in 0..OPERATIONS {
        // Straight to our replicas in turn, so that each meets the other's writes.
        if side.kind == FIXTURE.ours {
            side.client = FIXTURE.cluster.replicas[index / 4 % 2].admin.clone();
        }
        player.play(side);
        assert_eq!(side.mismatches, 0, "with seed {seed}, after:\n{}", player.history());
    }
    side.create(LAST, json!({"labels": {"a": "x"}}), json!({}));
    for selector in ["", "a=x"] {
        for event in until_last(side.watch(&format!("?resourceVersion={start}&labelSelector={selector}"))) {
            side.note_event(&event);
            assert_eq!(side.mismatches, 0, "with seed {seed}, in the watch of {selector:?}");
        }
    }
}

/// Each object's events in turn. Nothing says in which order deletecollection takes its objects.
fn until_last(mut watch: Watch) -> Vec<Event> {
    let mut events: Vec<_> =
        std::iter::repeat_with(|| watch.change()).take_while(|event| name(&event.object) != LAST).collect();
    events.sort_by(|left, right| name(&left.object).cmp(name(&right.object)));
    events
}

fn episodes(quarter: u64) {
    let base: u64 = std::env::var("MODEL_SEED").map_or(0, |seed| seed.parse().expect("MODEL_SEED is a number"));
    for index in 0..EPISODES {
        scenario(|side| episode(side, base + quarter * EPISODES + index));
    }
}

#[test]
fn first_quarter() {
    episodes(0);
}

#[test]
fn second_quarter() {
    episodes(1);
}

#[test]
fn third_quarter() {
    episodes(2);
}

#[test]
fn fourth_quarter() {
    episodes(3);
}
