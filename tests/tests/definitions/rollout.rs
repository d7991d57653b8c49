//! An edit to `release` reaches the releases that exist.

use apps_tests::{Cluster, Kind, definition, wait_until};
use serde_json::{Value, json};

use crate::{CLUSTER, condition, message, status};

/// A kind with objects `n0000` and on.
struct Fleet<'a> {
    cluster: &'a Cluster,
    name: String,
    kind: Kind,
    namespace: String,
}

impl<'a> Fleet<'a> {
    fn new(cluster: &'a Cluster, kind: &str, count: usize) -> Self {
        let mut definition = definition(kind, &Value::Null);
        json_patch::merge(
            &mut definition["spec"]["release"],
            &json!({"labels": {"old": "x"}, "template": {"timeout": "1m"}}),
        );
        let fleet = Self {
            cluster,
            name: kind.to_lowercase(),
            kind: cluster.define(&definition),
            namespace: cluster.namespace(),
        };
        for index in 0..count {
            let object = fleet.kind.object(&format!("n{index:04}"), json!({"index": index}));
            cluster.admin.post(&fleet.kind.collection(&fleet.namespace), &object).expect(201);
        }
        fleet
    }

    fn edit(&self, patch: &Value) {
        self.cluster.admin.merge_patch(&self.cluster.definition_path(&self.name), patch).ok();
    }

    fn edit_release(&self, release: &Value) {
        self.edit(&json!({"spec": {"release": release}}));
    }

    fn releases(&self) -> Vec<Value> {
        serde_json::from_value(
            self.cluster.admin.get(&Kind::releases().collection(&self.namespace)).ok()["items"].take(),
        )
        .unwrap()
    }

    fn release_path(&self, index: usize) -> String {
        Kind::releases().path(&self.namespace, &format!("{}-n{index:04}", self.name))
    }

    fn wait_counts(&self, updated: usize, pending: usize, held: usize) {
        status(self.cluster, &self.name, |status| {
            ["updated", "pending", "held"].map(|count| &status["rollout"][count])
                == [updated, pending, held].map(|count| json!(count)).each_ref()
        });
    }

    /// Runs the command that the condition's message ends with.
    fn follow_advice(&self, reason: &str) {
        let condition = condition(self.cluster, &self.name, "RolledOut", reason);
        let (_, arguments) = message(&condition).split_once("kubectl ").unwrap();
        self.cluster.kubectl(&arguments.split(' ').collect::<Vec<_>>()).ok();
    }
}

#[test]
fn an_edit_changes_what_it_says_and_nothing_else() {
    let fleet = Fleet::new(&CLUSTER, "Edited", 3);
    let others = json!({"metadata": {"labels": {"theirs": "y"}, "finalizers": ["finalizers.fluxcd.io"]}, "spec": {"interval": "9m", "suspend": true}});
    CLUSTER.admin.merge_patch(&fleet.release_path(0), &others).ok();
    CLUSTER
        .admin
        .merge_patch(
            &fleet.release_path(2),
            &json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "parent"}}}),
        )
        .ok();
    let before = fleet.releases();

    fleet.edit_release(
        &json!({"labels": {"old": null, "new": "x"}, "template": {"timeout": null, "install": {"crds": "Skip"}}}),
    );
    fleet.wait_counts(2, 0, 0);
    let after = fleet.releases();
    for (mut expected, actual) in before.iter().cloned().zip(&after).take(2) {
        let edit = json!({"metadata": {"labels": {"old": null, "new": "x"}}, "spec": {"timeout": null, "install": {"crds": "Skip"}}});
        json_patch::merge(&mut expected, &edit);
        for part in ["/spec", "/metadata/labels", "/metadata/finalizers"] {
            assert_eq!(actual.pointer(part), expected.pointer(part));
        }
    }
    assert_eq!(after[2], before[2], "another Helm release manages it");

    fleet.edit(&json!({"metadata": {"annotations": {"release.cozystack.io/helm-upgrade-timeout": "1h"}}}));
    wait_until("an annotation rolls out too", || fleet.releases()[1]["spec"]["upgrade"]["timeout"] == "1h");
}

#[test]
fn an_edit_that_can_uninstall_is_held_until_consent_to_that_very_change() {
    let cluster = Cluster::start();
    let fleet = Fleet::new(&cluster, "Held", 2);
    let specs = || fleet.releases().into_iter().map(|mut release| release["spec"].take()).collect::<Vec<_>>();
    for (release, pointer, value) in [
        (json!({"chartRef": {"name": "another"}}), "/chartRef/name", "another"),
        (json!({"template": {"serviceAccountName": "other"}}), "/serviceAccountName", "other"),
        (json!({"template": {"serviceAccountName": null}}), "/serviceAccountName", "default"),
        (json!({"template": {"targetNamespace": "there"}}), "/targetNamespace", "there"),
        (json!({"template": {"kubeConfig": {"secretRef": {"name": "far"}}}}), "/kubeConfig/secretRef/name", "far"),
    ] {
        // From the second round on, the operator has consented to the change before.
        fleet.edit_release(&release);
        fleet.wait_counts(0, 0, 2);
        cluster.admin.merge_patch(&fleet.kind.path(&fleet.namespace, "n0000"), &json!({"spec": {"edit": value}})).ok();
        cluster.replicas[0].edit_args(|args| args.retain(|arg| !arg.starts_with("--helmrelease-interval")));
        cluster.replicas[0].edit_args(|args| args.push(format!("--helmrelease-interval={}m", value.len())));
        cluster.replicas[0].restart();
        cluster.wait_available();

        // A new object gets the new settings, and the status that counts it is the restarted server's.
        cluster.admin.post(&fleet.kind.collection(&fleet.namespace), &fleet.kind.object("new", json!({}))).expect(201);
        fleet.wait_counts(1, 0, 2);
        assert_eq!(
            specs().iter().map(|spec| spec.pointer(pointer) == Some(&json!(value))).collect::<Vec<_>>(),
            [false, false, true]
        );
        cluster.admin.delete(&fleet.kind.path(&fleet.namespace, "new")).ok();

        fleet.follow_advice("ConsentRequired");
        fleet.wait_counts(2, 0, 0);
        assert!(specs().iter().all(|spec| spec.pointer(pointer) == Some(&json!(value))));
        assert!(specs().iter().all(|spec| spec["interval"] == "5m"), "the flags did not ride in");
    }
}

#[test]
fn settings_that_the_host_refuses_show_in_the_status() {
    let fleet = Fleet::new(&CLUSTER, "Refused", 1);
    fleet.edit_release(&json!({"template": {"maxHistory": "many"}}));
    assert!(message(&condition(&CLUSTER, "refused", "RolledOut", "Refused")).contains("spec.maxHistory"));
    fleet.edit_release(&json!({"template": {"maxHistory": 2}}));
    fleet.wait_counts(1, 0, 0);
}

#[test]
fn a_thousand_releases_are_each_updated_once_though_the_server_is_killed() {
    let cluster = Cluster::options().replicas(2).server_args(&["--rollout-rate=150"]).start();
    let fleet = Fleet::new(&cluster, "Many", 1000);
    let releases = Kind::releases().collection(&fleet.namespace);
    let revision = cluster.admin.get(&format!("{releases}?limit=1")).ok()["metadata"]["resourceVersion"].take();
    let mut writes = cluster.admin.watch(&format!("{releases}?resourceVersion={}", revision.as_str().unwrap()));

    fleet.edit_release(&json!({"template": {"timeout": "2m"}}));
    let mut written: Vec<_> = (0..400).map(|_| writes.change().object).collect();
    cluster.replicas.iter().for_each(|replica| replica.kill());
    assert!(fleet.releases().iter().any(|release| release["spec"]["timeout"] == "1m"));
    cluster.replicas.iter().for_each(|replica| replica.start());
    written.extend((400..1000).map(|_| writes.change().object));
    fleet.wait_counts(1000, 0, 0);

    // The first thousand writes are the last to each release.
    written.sort_by_key(|release| release["metadata"]["name"].to_string());
    assert!(written == fleet.releases());
    for (index, release) in written.iter().enumerate() {
        assert_eq!(
            [&release["metadata"]["generation"], &release["spec"]["timeout"], &release["spec"]["values"]],
            [&json!(2), &json!("2m"), &json!({"index": index})]
        );
    }
}
