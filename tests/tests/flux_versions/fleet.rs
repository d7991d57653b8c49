//! Fifty applications: two bad versions, the way back from each, and then a good one.

use std::collections::{BTreeMap, BTreeSet};

use apps_tests::{Cluster, condition, image};
use serde_json::{Value, json};

use crate::support::{BROKEN, Product, assert_says, has_version, object_name, showing};

const COUNT: usize = 50;
const CANARIES: usize = 7;

#[test]
fn a_bad_version_reaches_one_and_a_good_one_all_in_doubling_steps() {
    let cluster = Cluster::options().flux().replicas(2).start();
    let product = Product::new(&cluster, "Fleet", &json!({}));
    let names = Vec::from_iter((0..COUNT).map(|index| format!("n{index:02}")));
    product.install(&names);

    product.release("2.0.0", BROKEN, &json!({}));
    let halted = product.wait_rollout("Halted");
    assert_says(condition(&halted, "RolledOut")["message"].as_str().unwrap(), &["/n00", "no luck"]);
    assert_eq!(halted["status"]["failing"][0]["name"], "n00");
    stays_halted(&product, "2.0.0");
    let table = cluster.kubectl(&["get", "appdef", "fleet"]).ok();
    assert_says(&table, &["2.0.0 (1", "1.0.0 (49)"]);
    assert_says(&cluster.kubectl(&["describe", "appdef", "fleet"]).ok(), &["Warning  Halted"]);
    go_back(&product);

    // The test does not wait for the default timeout.
    let pod = json!({"containers": [{"name": "main", "image": image::UNPULLABLE}]});
    let labels = json!({"app": "{{ .Release.Name }}"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let stuck = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "{{ .Release.Name }}"}, "spec": spec});
    product.release("3.0.0", &stuck.to_string(), &json!({"release": {"template": {"upgrade": {"timeout": "10s"}}}}));
    let halted = product.wait_rollout("Halted");
    assert_says(
        halted["status"]["failing"][0]["message"].as_str().unwrap(),
        &["not ready within the upgrade's timeout"],
    );
    change_leader(&product);
    assert_eq!(product.on("3.0.0").len(), 1);
    go_back(&product);

    a_good_version(&product, &names);
}

/// Through Flux's retries, a restart and a change of leader.
fn stays_halted(product: &Product, version: &str) {
    let (cluster, release) = (product.cluster, format!("{}/fleet-n00", product.releases_path()));
    let failures = |release: &Value| release["status"]["failures"].as_i64().unwrap_or_default();
    let before = failures(&cluster.admin.get(&release).ok());
    cluster.admin.wait_object(&release, "two more tries", |release| failures(release) >= before + 2);
    cluster.replicas.iter().for_each(|replica| replica.restart());
    cluster.wait_available();
    change_leader(product);
    assert_eq!(product.on(version), ["n00"]);
}

/// Returns once the new leader has reported the halt.
fn change_leader(product: &Product) {
    let leader = product.cluster.leader();
    leader.stop();
    assert_ne!(product.cluster.leader().port, leader.port);
    leader.start();
    product.cluster.wait_available();
    product.cluster.admin.merge_patch(&format!("{}/status", product.definition_path()), &json!({"status": null})).ok();
    product.wait_rollout("Halted");
}

fn go_back(product: &Product) {
    product.apply("1.0.0", &json!({}));
    product.wait_rollout("Complete");
    product.wait_all_ready();
    assert_eq!(product.on("1.0.0").len(), COUNT);
}

/// It wants the value under another name, and the last applications first.
fn a_good_version(product: &Product, names: &[String]) {
    let canaries = &names[COUNT - CANARIES..];
    canaries
        .iter()
        .for_each(|name| drop(product.patch(name, &json!({"metadata": {"labels": {"canary": "true"}}})).ok()));
    let admin = &product.cluster.admin;
    let from = admin.get(&format!("{}?limit=1", product.releases_path())).ok()["metadata"]["resourceVersion"].take();
    let mut changes = admin.watch(&format!("{}?resourceVersion={}", product.releases_path(), from.as_str().unwrap()));
    let patch = json!({
        "release": {"mergeSpec": false, "values": {"verbosity": "${spec.level}"}},
        "rollout": {"waves": [{"selector": {"matchLabels": {"canary": "true"}}}]},
    });
    product.release("4.0.0", &showing("verbosity"), &patch);

    let (mut moved, mut proven, mut levels) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    let (mut random, mut most_at_once) = (fastrand::Rng::with_seed(16), 0);
    while moved.len() < COUNT {
        let release = changes.change().object;
        let (name, is_new) = (object_name(&release), has_version(&release, "4.0.0"));
        let keys = Vec::from_iter(release["spec"]["values"].as_object().unwrap().keys());
        assert_eq!(keys, [if is_new { "verbosity" } else { "level" }], "{name} has another version's values");
        if is_new
            && condition(&release, "Ready")["status"] == "True"
            && release["status"]["lastAttemptedRevision"] == "4.0.0"
        {
            proven.insert(name.clone());
        }
        if !is_new || moved.contains(&name) {
            continue;
        }
        moved.push(name);
        // Each wave starts with one.
        let before = if moved.len() > CANARIES { CANARIES } else { 0 };
        assert!(proven.len() >= before, "the second wave began before the first was ready");
        assert!(
            moved.len() - before <= 2 * (proven.len() - before) + 1,
            "{moved:?} moved when only {proven:?} were ready"
        );
        most_at_once = most_at_once.max(moved.len() - proven.len());
        if moved.len() % 2 == 0 {
            let (edited, level) = (&names[random.usize(..COUNT)], format!("edit-{}", moved.len()));
            product.patch(edited, &json!({"spec": {"level": level}})).ok();
            levels.insert(edited, level);
        }
    }
    assert!(
        moved[..CANARIES].iter().all(|name| canaries.contains(name)) && most_at_once >= 4,
        "{moved:?}, {most_at_once} at once"
    );
    let done = product.wait_rollout("Complete");
    assert_eq!(done["status"]["versions"], json!([{"version": "4.0.0", "applications": COUNT, "failing": 0}]));
    names
        .iter()
        .for_each(|name| product.wait_installed(name, "4.0.0", levels.get(name).map_or("info", String::as_str)));
}
