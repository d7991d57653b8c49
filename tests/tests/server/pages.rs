//! Large lists, where the server saves the host work.

use serde_json::json;

use crate::{CLUSTER, STORE};

#[test]
fn small_pages_of_a_large_list_are_one_snapshot() {
    let (admin, namespace) = (&CLUSTER.admin, CLUSTER.namespace());
    let collection = STORE.collection(&namespace);
    let objects: Vec<_> =
        (0..40).map(|index| admin.post(&collection, &STORE.object(&format!("n{index:02}"), json!({}))).ok()).collect();
    apps_tests::wait_until("the cache has them", || {
        admin.get(&format!("{collection}?resourceVersion=0")).ok()["items"] == json!(objects)
    });

    let first = admin.get(&format!("{collection}?limit=2")).ok();
    assert_eq!([&first["items"], &first["metadata"]["remainingItemCount"]], [&json!(objects[..2]), &json!(38)]);
    admin.delete(&STORE.path(&namespace, "n02")).ok();
    admin.merge_patch(&STORE.path(&namespace, "n39"), &json!({"spec": {"size": 2}})).ok();
    let rest = admin.get(&format!("{collection}?continue={}", first["metadata"]["continue"].as_str().unwrap())).ok();
    assert_eq!(
        [&rest["items"], &rest["metadata"]["resourceVersion"]],
        [&json!(objects[2..]), &first["metadata"]["resourceVersion"]]
    );
}

#[test]
fn a_large_list_sees_a_write_to_a_release_however_soon_it_comes() {
    let (admin, namespace) = (&CLUSTER.admin, CLUSTER.namespace());
    let collection = STORE.collection(&namespace);
    for index in 0..260 {
        admin.post(&collection, &STORE.object(&format!("n{index:03}"), json!({}))).expect(201);
    }
    let release = apps_tests::Kind::releases().path(&namespace, "store-n259");
    for size in 2..12 {
        admin.merge_patch(&release, &json!({"spec": {"values": {"size": size}}})).ok();
        for _again in 0..2 {
            assert_eq!(admin.get(&collection).ok()["items"][259]["spec"]["size"], size);
        }
    }
}
