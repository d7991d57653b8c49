//! Many watchers of one object's changes.

use std::sync::mpsc;

use apps_tests::{Kind, Watch};
use serde_json::json;

use crate::report::{comparison, figure, figures, median, resident_at_rest, seconds};
use crate::rig::{Rig, database, succeed};

pub fn run(rig: &Rig) {
    let (count, namespace, pid) = (rig.scaled(1000), rig.cluster.namespace(), rig.cluster.replicas[0].pid());
    rig.fill(&rig.sides, 1, |index| (namespace.clone(), database(index)));
    let open = |kind: &Kind| -> Vec<Watch> {
        let path = format!("{}?resourceVersion=0&timeoutSeconds=600", kind.collection(&namespace));
        let past_initial = |mut watch: Watch| {
            watch.change();
            watch
        };
        (0..count).map(|_| past_initial(rig.tenant.watch(&path))).collect()
    };
    let before = resident_at_rest(pid);
    let watches = rig.sides.each_ref().map(open);
    let for_each = (resident_at_rest(pid) - before) / count as f64;

    let (arrived, arrivals) = mpsc::channel();
    std::thread::scope(|scope| {
        for watch in watches.into_iter().flatten() {
            let arrived = arrived.clone();
            scope.spawn(move || {
                use std::io::BufRead;
                let lines = std::io::BufReader::new(watch.into_reader()).lines().map_while(Result::ok);
                lines.take_while(|line| !line.starts_with(r#"{"type":"DELETED""#)).try_for_each(|_| arrived.send(()))
            });
        }
        comparison("watches");
        rig.compare(&format!("one write reaching all of {count} watchers"), &rig.sides, |kind| {
            let write = || {
                let patch = json!({"spec": {"size": format!("{}Gi", fastrand::u32(..))}});
                succeed(&rig.admin().merge_patch(&kind.path(&namespace, "db-0"), &patch));
                (0..count)
                    .for_each(|_| arrivals.recv_timeout(apps_tests::DEADLINE).expect("every watcher gets the event"));
            };
            median((0..5).map(|_| seconds(write)))
        });
        rig.sides.iter().for_each(|kind| succeed(&rig.admin().delete(&kind.path(&namespace, "db-0"))));
    });
    figures("watches");
    figure("resident memory for each idle watch", &format!("{for_each:.1} KiB"));
}
