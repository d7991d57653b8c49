//! No tenant can stop the server by what they store, or by what they leave unread.

use apps_tests::{Kind, wait_until};
use futures::future::join_all;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::Site;
use crate::http2::Connection;

fn megabyte(seed: usize) -> Value {
    json!({"text": format!("{seed:08}").repeat(1 << 17)})
}

fn texts(list: &Value) -> Vec<usize> {
    let seed = |item: &Value| item["spec"]["text"].as_str().unwrap()[..8].parse().unwrap();
    list["items"].as_array().unwrap().iter().map(seed).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn replies_that_are_not_read_count_against_their_tenant_and_end() {
    let site = Site::start();
    let (admin, namespace) = (&site.replica().admin, site.cluster.namespace());
    let (collection, names) =
        (site.kind.collection(&namespace), Vec::from_iter((0..8).map(|index| format!("n{index}"))));
    for (seed, name) in names.iter().enumerate() {
        admin.post(&collection, &site.kind.object(name, megabyte(seed))).expect(201);
    }

    let connection = Connection::open(&site).await;
    let slow = connection.get("slow", &collection).await;
    let unread = join_all((0..990).map(|_| connection.get("idle", &collection)));
    let others = async {
        // The versions that the lists are of leave the cache's memory.
        for (seed, name) in (8..32).zip(names.iter().cycle()) {
            let patch = json!({"spec": megabyte(seed)});
            tokio::task::block_in_place(|| admin.merge_patch(&site.kind.path(&namespace, name), &patch).ok());
        }
        assert_eq!(texts(&admin.get(&collection).ok()), Vec::from_iter(24..32));
    };
    let slow = tokio::spawn(slow.into_body().collect());
    let (unread, ()) = tokio::join!(unread, others);
    assert_eq!(texts(&serde_json::from_slice(&slow.await.unwrap().unwrap().to_bytes()).unwrap()), Vec::from_iter(0..8));
    assert!(unread.iter().filter(|reply| reply.status() == 429).count() > 900);

    wait_until("the stalled replies to end", || site.metric("apiserver_current_inflight_requests") == 0.0);
    for reply in unread.into_iter().filter(|reply| reply.status() == 200) {
        assert!(reply.into_body().collect().await.is_err(), "a part of a list must not pass for the whole");
    }
    assert_eq!(connection.get("idle", &collection).await.status(), 200);
    site.assert_memory_is_bounded();
}

#[test]
fn a_namespace_is_refused_past_its_limit_and_more_that_is_stored_already_still_opens() {
    let site = Site::start();
    let (admin, namespace) = (&site.replica().admin, site.cluster.namespace());
    let (collection, releases) = (site.kind.collection(&namespace), Kind::releases());
    let first = admin.post(&collection, &site.kind.object("n000", megabyte(0))).expect(201);
    // Around the server, as an earlier version would have stored them.
    let mut release = site.cluster.admin.get(&releases.path(&namespace, "cache-n000")).ok();
    json_patch::merge(
        &mut release,
        &json!({"metadata": {"resourceVersion": null, "uid": null, "managedFields": null}}),
    );
    for seed in 1..280 {
        json_patch::merge(
            &mut release,
            &json!({"metadata": {"name": format!("cache-n{seed:03}")}, "spec": {"values": megabyte(seed)}}),
        );
        let create = site.cluster.admin.request("POST", &releases.collection(&namespace)).json(&release);
        assert_eq!(create.send().code, 201);
    }
    let last = site.kind.path(&namespace, "n279");
    wait_until("the cache", || site.metric(r#"apiserver_storage_objects{resource="caches.apps.example.io"}"#) == 280.0);
    site.assert_memory_is_bounded();

    site.replica().restart();
    assert!(admin.post(&collection, &site.kind.object("more", json!({}))).refused(403).contains("more than 64 MiB"));
    assert!(admin.merge_patch(&last, &json!({"spec": {"more": "x".repeat(5000)}})).refused(403).contains("64 MiB"));
    site.object();
    assert_eq!(texts(&admin.get(&format!("{collection}?limit=25")).ok()), Vec::from_iter(0..25));
    let path = site.kind.path(&namespace, "n000");
    assert_eq!(admin.get(&format!("{path}?resourceVersion=0")).ok(), first);

    // A watcher gets the versions that are no longer in memory too.
    let from = admin.get(&format!("{collection}?limit=1")).ok()["metadata"]["resourceVersion"].take();
    admin.merge_patch(&last, &json!({"spec": {"text": "short"}})).ok();
    site.cluster.admin.delete(&releases.path(&namespace, "cache-n100")).ok();
    let mut watch = admin.watch(&format!("{collection}?resourceVersion={}", from.as_str().unwrap()));
    assert_eq!(
        [watch.change().object["spec"].take(), watch.change().object["spec"].take()],
        [json!({"text": "short"}), megabyte(100)]
    );
    site.assert_memory_is_bounded();
}
