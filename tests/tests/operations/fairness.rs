//! What one tenant can take, and that the others still get theirs.

use apps_tests::{Event, wait_until};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use http::Response;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use serde_json::json;

use crate::SHARED;
use crate::http2::{Connection, request};

fn assert_throttled(response: &Response<Incoming>) {
    assert_eq!(response.status(), 429);
    assert_eq!(response.headers()["retry-after"], "1");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_flood_of_requests_starves_nobody_else() {
    let (site, (collection, path)) = (&*SHARED, SHARED.object());
    let (tenant, connection) = (site.cluster.tenant(&[&site.kind]), Connection::open(site).await);
    // All service accounts of a namespace share one limit.
    let account = |number: usize| format!("system:serviceaccount:flood:account-{number}");
    let endless_upload = |number| {
        let head = request(&account(number), "POST", &collection).header("Content-Length", "100");
        connection.send(head, BodyExt::boxed(StreamBody::new(futures::stream::pending())))
    };
    let mut flood: FuturesUnordered<_> = (0..300).map(endless_upload).collect();
    for _ in 256..300 {
        assert_throttled(&flood.next().await.unwrap());
    }

    assert_throttled(&connection.get(&account(0), &path).await);
    assert_eq!(connection.get("system:serviceaccount:other:account", &path).await.status(), 200);
    for exempt in ["/readyz", "/livez", "/apis", "/apis/apps.example.io/v1alpha1", "/openapi/v2", "/openapi/v3"] {
        assert_eq!(connection.get(&account(0), exempt).await.status(), 200, "{exempt}");
    }
    tenant.client.post(&site.kind.collection(&tenant.namespace), &site.kind.object("one", json!({}))).expect(201);
    assert!(site.metric("apiserver_current_inflight_requests") >= 32.0, "the flood was over too soon");

    // Those in the queue give up, and then the uploads that had their turn time out.
    let codes: Vec<_> = flood.map(|response| response.status().as_u16()).collect().await;
    assert_eq!(codes, [[429; 224].as_slice(), &[408; 32]].concat());
    assert_eq!(connection.get(&account(0), &path).await.status(), 200);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn watches_are_limited_for_each_tenant() {
    let (site, (collection, _)) = (&*SHARED, SHARED.object());
    let path = format!("{collection}?watch=true&resourceVersion=0");
    let mut watches = Vec::new();
    for _ in 0..5 {
        let connection = Connection::open(site).await;
        for _ in 0..500 {
            watches.push(connection.get("watcher", &path).await);
        }
    }
    assert!(watches.iter().all(|watch| watch.status() == 200));
    assert!(site.metric("apiserver_longrunning_requests") >= 2500.0);

    let connection = Connection::open(site).await;
    assert_throttled(&connection.get("watcher", &path).await);
    assert_eq!(connection.get("watcher", &collection).await.status(), 200);
    assert_eq!(connection.get("another", &path).await.status(), 200);
    site.assert_memory_is_bounded();

    drop(watches);
    wait_until("the watches to end", || site.metric("apiserver_longrunning_requests") < 100.0);
    assert_eq!(connection.get("watcher", &path).await.status(), 200);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_slow_watcher_is_dropped_and_holds_up_nobody() {
    let (site, (collection, path)) = (&*SHARED, SHARED.object());
    let connection = Connection::open(site).await;
    let slow = connection.get("slow", &format!("{collection}?watch=true")).await;
    let mut quick = site.cluster.admin.watch(&collection);
    assert_eq!(quick.change().kind, "ADDED");

    // Several times what the buffers on the way hold.
    let last = 60;
    for size in 2..=last {
        site.replica().admin.merge_patch(&path, &json!({"spec": {"size": size, "text": "x".repeat(30_000)}})).ok();
        assert_eq!(quick.change().object["spec"]["size"], size);
    }
    assert_eq!(connection.get("slow", &path).await.status(), 200, "the connection is not held up either");
    wait_until("the watcher to be dropped", || site.metric("apiserver_terminated_watchers_total") == 1.0);

    // What it did get has no gap, so it can resume.
    let received = slow.into_body().collect().await.unwrap().to_bytes();
    let events = serde_json::Deserializer::from_slice(&received).into_iter::<Event>().map_while(Result::ok);
    let sizes: Vec<_> = events.map(|event| event.object["spec"]["size"].as_u64().unwrap()).collect();
    assert!((2..last).contains(&(sizes.len() as u64)), "{sizes:?}");
    assert!(sizes.iter().copied().eq(1..=sizes.len() as u64), "{sizes:?}");
}
