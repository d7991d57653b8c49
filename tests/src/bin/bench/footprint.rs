//! Memory, rest, start-up, and a change to one definition among many.

use apps_tests::{Kind, Request, definition, wait_until};
use serde_json::json;

use crate::reads::TABLE;
use crate::report::{figure, figures, mebibytes, median, memory, resident_at_rest, seconds, time};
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
    let read_all = || {
        let list = || rig.tenant.request("GET", &rig.sides[1].all());
        [list(), list().header("Accept", TABLE)].into_iter().for_each(Request::discard);
    };
    figures("footprint");
    figure("resident memory with no objects", &mebibytes(rig.resident_when_empty));
    read_all();
    figure(
        &format!("with {} applications and their health, all read", rig.objects),
        &mebibytes(resident_at_rest(replica.pid())),
    );

    // Long enough for each watch to be renewed.
    let (length, before) = (rig.scaled(30), writes_but_leases(rig));
    let [spent, ..] = rig.processor_seconds(|| std::thread::sleep(std::time::Duration::from_secs(length as u64)));
    let writes = writes_but_leases(rig) - before;
    figure("at rest", &format!("{:.2}% of a core, {writes} writes but the Lease's", 100.0 * spent / length as f64));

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
    figure("the first list after a start", &time(seconds(|| rig.tenant.request("GET", &rig.sides[1].all()).discard())));
    read_all();
    // The first lists of the workloads are done when it has come to rest.
    let mut resident = 0.0;
    wait_until("it rests", || rig.processor_seconds(|| resident = resident_at_rest(replica.pid()))[0] < 0.1);
    let peak = memory(replica.pid(), "VmHWM:");
    figure("after that start, all read; the peak", &format!("{}; {}", mebibytes(resident), mebibytes(peak)));
}

/// By anyone, as kube-apiserver counts them. A review stores nothing.
fn writes_but_leases(rig: &Rig) -> f64 {
    let metrics = rig.admin().get("/metrics").text();
    let is_write =
        |line: &&str| !["GET\"", "LIST\"", "WATCH\"", "\"leases\"", "reviews\""].iter().any(|it| line.contains(it));
    let counts = metrics.lines().filter(|line| line.starts_with("apiserver_request_total")).filter(is_write);
    counts.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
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
