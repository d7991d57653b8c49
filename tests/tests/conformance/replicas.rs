//! Two replicas behave as one server.

use apps_tests::{Cluster, Kind, definition};
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{Side, names, release_path, version};

#[test]
fn a_read_through_one_replica_sees_a_write_through_the_other() {
    let (side, replicas) = (Side::ours(), &FIXTURE.cluster.replicas);
    let (object, collection) = (side.path("/a"), side.path(""));
    for round in 0..60 {
        let (writer, reader) = (&replicas[round % 2].admin, &replicas[1 - round % 2].admin);
        let written = writer.apply(&object, "m", &side.object("a", json!({"replicas": round}))).ok();
        let read = match round % 5 {
            0 => reader.get(&object).ok(),
            1 => reader.get(&collection).ok()["items"][0].take(),
            2 => reader.get(&format!("{collection}?resourceVersion={}", version(&written))).ok()["items"][0].take(),
            3 => reader.watch(&collection).change().object,
            _ => reader.merge_patch(&object, &json!({})).ok(),
        };
        assert_eq!(read, written, "round {round}");
        if round % 3 == 0 {
            writer.delete(&object).ok();
            assert_eq!(names(&reader.get(&collection).ok()), [""; 0]);
            reader.get(&object).expect(404);
        }
    }
}

#[test]
fn a_read_sees_a_write_made_directly_on_the_release() {
    let side = &mut Side::ours();
    side.create("a", json!({}), json!({}));
    for (round, replica) in FIXTURE.cluster.replicas.iter().cycle().take(20).enumerate() {
        side.client.merge_patch(&release_path(side), &json!({"spec": {"values": {"replicas": round}}})).ok();
        assert_eq!(replica.admin.get(&side.path("")).ok()["items"][0]["spec"]["replicas"], round);
    }
}

#[test]
fn pages_and_watches_continue_on_the_other_replica() {
    let side = &mut Side::ours();
    let [first, second] = [0, 1].map(|index| &FIXTURE.cluster.replicas[index].admin);
    side.create("a", json!({}), json!({}));
    side.create("b", json!({}), json!({}));
    let page = first.get(&side.path("?limit=1")).ok();
    side.delete("/b").ok();
    let token = page["metadata"]["continue"].as_str().expect("there is more");
    assert_eq!(names(&second.get(&side.path(&format!("?limit=1&continue={token}"))).ok()), ["b"]);
    let mut watch = second.watch(&side.path(&format!("?resourceVersion={}", version(&page))));
    assert_eq!(side.changes(&mut watch, 1), ["DELETED b"]);
}

/// On a cluster of its own, since the shared one must stay up and keep its history.
#[test]
fn ownership_survives_a_restart_and_a_stuck_watcher_holds_up_nobody() {
    let cluster = Cluster::start();
    let (kind, namespace, replica) =
        (cluster.define(&definition("Gadget", &Value::Null)), cluster.namespace(), &cluster.replicas[0]);
    let path = kind.path(&namespace, "a");
    let applied = replica.admin.apply(&path, "first", &kind.object("a", json!({"size": 1}))).ok();
    replica.restart();
    assert_eq!(replica.admin.get(&path).ok(), applied);
    replica.admin.apply(&path, "second", &kind.object("a", json!({"size": 2}))).expect(409);

    let from =
        format!("{}?resourceVersion={}", kind.collection(&namespace), version(&replica.admin.get(&kind.all()).ok()));
    let (stuck, mut reading) = (replica.admin.watch(&from), replica.admin.watch(&from));
    let release = Kind::releases().path(&namespace, "gadget-a");
    // Far more than the sockets between us and the stuck watcher can hold.
    let (rounds, padding) = (60, "x".repeat(400_000));
    for round in 0..rounds {
        cluster.admin.merge_patch(&release, &json!({"spec": {"values": {"padding": padding, "round": round}}})).ok();
        assert_eq!(reading.change().object["spec"]["round"], round);
    }
    // It may be dropped, but what it gets has no gap.
    for (round, event) in stuck.take(rounds).take_while(|event| event.kind != "ERROR").enumerate() {
        assert_eq!(event.object["spec"]["round"], round);
    }
}
