//! How soon a change to a workload reaches whoever watches the application.

use std::collections::HashSet;

use apps_tests::condition;

use crate::load::WORKLOADS;
use crate::report::{figure, figures, median, shares, time};
use crate::rig::{Rig, in_parallel, succeed};

pub fn run(rig: &Rig) {
    let collection = rig.sides[1].collection(&rig.namespace);
    let revision = rig.tenant.get(&format!("{collection}?limit=1")).ok()["metadata"]["resourceVersion"].take();
    let mut watch =
        rig.tenant.watch(&format!("{collection}?resourceVersion={}", revision.as_str().unwrap_or_default()));
    // Returns the seconds from the first change until the watcher has seen the last outcome.
    let mut change = |first: usize, count: usize, ready: &str| {
        let started = std::time::Instant::now();
        let mut awaited = HashSet::<_>::from_iter((first..first + count).map(|index| format!("db-{index}")));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                in_parallel(8, count, |offset| {
                    let (namespace, name) = (&rig.namespace, format!("postgres-db-{}", first + offset));
                    match ready {
                        "True" => rig.create_workload(namespace, &name, WORKLOADS[2]),
                        _ => succeed(&rig.admin().delete(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}"))),
                    }
                });
            });
            watch.until(|event| {
                let name = event.object["metadata"]["name"].as_str().unwrap_or_default();
                condition(&event.object, "Ready")["status"] == ready && awaited.remove(name) && awaited.is_empty()
            });
        });
        started.elapsed().as_secs_f64()
    };
    figures("from the deletion of an application's object until its watcher sees that, busy");
    let (singles, many) = (rig.rounds.min(rig.objects / 2), rig.scaled(1000).min(rig.objects / 2));
    figure("one", &time(median((0..singles).map(|index| change(index, 1, "False")))));
    let mut took = 0.0;
    let spent = rig.processor_seconds(|| took = change(singles, many, "False"));
    figure(&format!("{many} at once, with their deletion"), &format!("{took:.1} s; {}", shares(spent)));
    change(0, singles + many, "True");
}
