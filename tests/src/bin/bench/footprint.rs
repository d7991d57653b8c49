//! Memory, start-up, and a change to one definition among many.

use apps_tests::{Kind, definition};
use serde_json::json;

use crate::report::{figure, figures, mebibytes, median, resident_at_rest, seconds, time};
use crate::rig::{Rig, own_schema};

/// Asks without a pause, which would be most of what is measured.
fn spin_until(mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < apps_tests::DEADLINE, "the server never got there");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

pub fn run(rig: &Rig) {
    let replica = &rig.cluster.replicas[0];
    let read_all = || rig.admin().request("GET", &rig.sides[1].all()).discard();
    figures("footprint");
    figure("resident memory with no objects", &mebibytes(rig.resident_when_empty));
    read_all();
    figure(
        &format!("resident memory with {} objects, all read", rig.objects),
        &mebibytes(resident_at_rest(replica.pid())),
    );

    let restart = || {
        replica.stop();
        seconds(|| {
            replica.spawn();
            spin_until(|| replica.is_ready());
        })
    };
    let list = || seconds(|| rig.admin().request("GET", &Kind::releases().all()).discard());
    figure("one list of all releases from the host", &time(median((0..rig.runs).map(|_| list()))));
    figure("start to ready", &time(median((0..rig.runs).map(|_| restart()))));
    rig.cluster.wait_available();
    figure("the first list after a start", &time(seconds(read_all)));
}

pub fn definitions(rig: &Rig) {
    let count = rig.scaled(500);
    let definitions: Vec<_> = (0..count).map(|index| definition(&format!("Many{index}"), &own_schema())).collect();
    let kind = &rig.cluster.define_all(&definitions)[0];
    let (replica, path) = (&rig.cluster.replicas[0], format!("{}?dryRun=All", kind.collection(&rig.namespace)));
    let compilations = || replica.log().matches(r#""message":"compiled""#).count();
    let before = compilations();
    let change = |round: usize| {
        let mut schema = own_schema();
        schema["properties"]["replicas"]["default"] = (100 + round).into();
        let patch = json!({"spec": {"application": {"openAPISchema": schema.to_string()}}});
        seconds(|| {
            rig.admin().merge_patch(&rig.cluster.definition_path("many0"), &patch).ok();
            spin_until(|| {
                rig.admin().post(&path, &kind.object("probe", json!({}))).ok()["spec"]["replicas"] == 100 + round
            });
        })
    };
    figures(&format!("{count} more definitions"));
    figure("from editing one to its new schema being live", &time(median((0..rig.rounds).map(change))));
    figure("kinds compiled for each edit", &((compilations() - before) / rig.rounds).to_string());
    figure("resident memory, with all objects of this run", &mebibytes(resident_at_rest(replica.pid())));
}
