//! What one tenant can take, and that the others still get theirs.

use std::sync::{Mutex, mpsc};

use apps_tests::webhook::{Hook, allow};
use apps_tests::{Cluster, Event, definition, wait_until};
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
    let (mut body, mut received) = (slow.into_body(), Vec::new());
    while let Some(Ok(frame)) = body.frame().await {
        received.extend(frame.into_data().unwrap());
    }
    let events = serde_json::Deserializer::from_slice(&received).into_iter::<Event>().map_while(Result::ok);
    let sizes: Vec<_> = events.map(|event| event.object["spec"]["size"].as_u64().unwrap()).collect();
    assert!((2..last).contains(&(sizes.len() as u64)), "{sizes:?}");
    assert!(sizes.iter().copied().eq(1..=sizes.len() as u64), "{sizes:?}");
}

#[test]
fn a_write_that_takes_all_of_a_tenants_memory_leaves_room_for_anothers() {
    let (site, [(_, greedy), (_, other)]) = (&*SHARED, [SHARED.object(), SHARED.object()]);
    let as_user = |name| site.replica().front_proxy.with_remote_user(name, &["system:masters"]);
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let hook = Hook::start(&site.cluster, move |request| {
        let _until_the_test_lets_go = (request["dryRun"] != true).then(|| released.lock().unwrap().recv());
        allow(json!({}))
    });
    let copy = json!([{"op": "copy", "from": "/spec/size", "path": "/spec/copy"}]);
    let probe = || as_user("greedy").json_patch(&format!("{greedy}?dryRun=All"), &copy);
    hook.validate(&site.cluster, &site.kind, "UPDATE", greedy.split('/').nth(5).unwrap(), probe);

    std::thread::scope(|scope| {
        let held = scope.spawn(|| as_user("greedy").json_patch(&greedy, &copy).ok());
        wait_until("the write to reach the webhook", || !hook.take_requests().is_empty());
        let manifest = format!(
            "apiVersion: {}\nkind: Cache\nmetadata: {{name: one}}\nspec:\n  text: {}\n",
            site.kind.api_version(),
            "x".repeat(8 << 10)
        );
        let apply = as_user("other").request("PATCH", &format!("{other}?fieldManager=other"));
        apply.body("application/apply-patch+yaml", manifest).send().ok();
        as_user("other").json_patch(&other, &copy).ok();
        assert!(!held.is_finished());
        drop(release);
    });
}

/// Without the chart's priority level, our requests to the host wait behind the tenants' requests that need them.
#[test]
fn on_a_host_with_few_seats_many_requests_of_service_accounts_all_succeed() {
    let few = ["--max-requests-inflight=10", "--max-mutating-requests-inflight=5"];
    let cluster = Cluster::options().apiserver_args(&few).start();
    let (kind, namespace) = (cluster.define(&definition("Cache", &json!({}))), cluster.namespace());
    cluster.admin.post(&kind.collection(&namespace), &kind.object("one", json!({}))).expect(201);
    cluster.apply_yaml(&format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: all, namespace: {namespace}}},
          roleRef: {{kind: ClusterRole, name: cluster-admin}}, subjects: [{{kind: Group, name: 'system:serviceaccounts'}}]}}"
    ));
    let account = |number| cluster.admin.impersonating(&format!("system:serviceaccount:{namespace}:a{number}"), &[]);
    wait_until("the binding", || account(0).get(&kind.path(&namespace, "one")).code == 200);
    std::thread::scope(|scope| {
        for client in (1..=100).map(account) {
            let path = kind.path(&namespace, "one");
            scope.spawn(move || client.get(&path).expect(200));
        }
    });
}
