//! What kube-apiserver takes for its part of our requests, which no server in our place could save.

use apps_tests::Kind;
use serde_json::json;

use crate::reads::TABLE;
use crate::report::{figure, figures, median, seconds, time};
use crate::rig::{Rig, succeed};

pub fn run(rig: &Rig) {
    let (admin, releases, count) = (rig.admin(), Kind::releases(), rig.scaled(60) * rig.rounds);
    let measure = |case: &str, count: usize, request: &dyn Fn(usize)| {
        figure(case, &time(median((0..count).map(|index| seconds(|| request(index))))));
    };
    let path = releases.path(&rig.namespace, "postgres-db-0");
    figures("the floor");
    measure("the hop: a get of ours at resourceVersion=0", count, &|_| {
        succeed(&admin.get(&(rig.sides[1].path(&rig.namespace, "db-0") + "?resourceVersion=0")))
    });
    measure("the host's get of a release's version", count, &|_| {
        admin.request("GET", &format!("{path}?includeObject=None")).header("Accept", TABLE).discard()
    });

    let (release, namespace) = (admin.get(&path).ok(), rig.cluster.namespace());
    let copy = |index: usize| {
        let (mut copy, name) = (release.clone(), format!("postgres-copy-{index}"));
        let metadata = json!({"name": name, "namespace": null, "resourceVersion": null, "managedFields": null});
        json_patch::merge(&mut copy["metadata"], &metadata);
        copy.to_string()
    };
    let (copies, collection) = (Vec::from_iter((0..count).map(copy)), releases.collection(&namespace));
    measure("the host's create of a release", count, &|index| {
        succeed(&admin.request("POST", &collection).body("application/json", &*copies[index]).send())
    });
    succeed(&admin.delete(&collection));
}
