//! The versions that the server keeps.

use apps_tests::{Cluster, NAMESPACE, wait_until};
use serde_json::json;

use crate::support::{CLUSTER, Product, api, assert_says, showing};

const LABEL: &str = "--selector=apps.example.io/version-of";

#[test]
fn every_replica_has_them_after_a_restart_and_a_lost_one_leaves_its_objects_running() {
    let cluster = Cluster::options().flux().replicas(2).start();
    let levels = |allowed: &[&str]| api(&json!({"level": {"type": "string", "enum": allowed}}));
    let product = Product::new(&cluster, "Kept", &levels(&["info", "old"]));
    product.install(&["a"]);
    product.pin("a", Some("1.0.0")).ok();
    product.release("2.0.0", &showing("level"), &levels(&["info", "new"]));
    cluster.replicas.iter().for_each(|replica| replica.restart());
    cluster.wait_available();
    let dry_run = format!("{}?dryRun=All", product.path("a"));
    for replica in &cluster.replicas {
        replica.admin.merge_patch(&dry_run, &json!({"spec": {"level": "old"}})).ok();
        replica.admin.merge_patch(&dry_run, &json!({"spec": {"level": "new"}})).refused(422);
    }

    cluster.kubectl(&["delete", "configmaps", "-n", NAMESPACE, LABEL]).ok();
    let edit = || product.tenant.client.merge_patch(&dry_run, &json!({"spec": {"level": "old"}})).text();
    wait_until("the loss to show", || edit().contains("no longer has the schema"));
    assert_eq!(product.patch("a", &json!({"metadata": {"labels": {"a": "b"}}})).ok()["spec"], json!({"level": "info"}));
    product.wait_all_ready();
    product.wait_installed("a", "1.0.0", "info");
    product.pin("a", None).ok();
    product.wait_installed("a", "2.0.0", "info");
}

#[test]
fn those_in_use_and_the_last_two_stay_with_their_sources() {
    let any = json!({"rollout": {"pins": "Any"}});
    let product = Product::new(&CLUSTER, "Collected", &any);
    product.install(&["a"]);
    product.pin("a", Some("1.0.0")).ok();
    for version in ["7.2.0", "7.3.0", "7.4.0", "7.5.0"] {
        product.release(version, &showing("level"), &any);
        CLUSTER.admin.wait_condition(&product.definition_path(), "ChartReady", "True");
    }
    let names = |resource: &str| CLUSTER.kubectl(&["get", resource, "-n", NAMESPACE, "-o", "name"]).ok();
    wait_until("the oldest unused one to go", || !names("helmcharts").contains("/app-7-2-0-"));
    assert_says(&product.pin("a", Some("7.2.0")).refused(422), &[r#"values: "1.0.0", "7.3.0", "7.4.0", "7.5.0""#]);
    product.pin("a", Some("7.3.0")).ok();
    product.wait_installed("a", "7.3.0", "info");

    product.tenant.client.delete(&product.path("a"));
    CLUSTER.admin.delete(&product.definition_path()).ok();
    CLUSTER.admin.wait_gone(&product.definition_path());
    assert!(!names("configmaps").contains("/collected."));
}
