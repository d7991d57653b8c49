//! Start and shutdown.

use apps_tests::{wait_for, wait_until};
use serde_json::json;

use crate::exclusive;

#[test]
fn a_starting_server_never_answers_404() {
    let site = exclusive();
    let (replica, (collection, path)) = (site.replica(), site.object());
    let paths =
        [path.clone(), format!("{path}?resourceVersion=0"), collection, "/apis/apps.example.io/v1alpha1".into()];
    replica.kill();
    replica.link().cut();
    replica.spawn();
    wait_for("the replica to listen", || replica.anonymous.request("GET", "/livez").try_send().ok());

    assert_eq!(["/livez", "/healthz", "/readyz"].map(|path| replica.anonymous.get(path).code), [200, 200, 503]);
    for path in &paths {
        let reply = replica.admin.get(path);
        assert!(reply.refused(503).contains("starting"), "{reply:?}");
        assert_eq!(reply.header("Retry-After"), Some("1"));
    }

    // With no pause between requests, to meet every state on the way.
    replica.link().heal();
    std::thread::scope(|scope| {
        let ready = scope.spawn(|| replica.wait_ready());
        for path in paths.iter().cycle().take_while(|_| !ready.is_finished()) {
            let reply = replica.admin.get(path);
            assert!(reply.code == 503 || (reply.code == 200 && reply.text().contains("Cache")), "{reply:?}");
        }
    });
    assert_eq!(replica.admin.get(&path).ok()["spec"]["size"], 1);
}

#[test]
fn sigterm_drops_readiness_then_finishes_requests_and_ends_watches() {
    let site = exclusive();
    site.restart_with("--shutdown-delay-duration=1h");
    let (replica, host, (collection, path)) = (site.replica(), &site.cluster.apiserver, site.object());
    let mut watch = replica.admin.watch(&format!("{collection}?allowWatchBookmarks=true"));
    assert_eq!(watch.change().kind, "ADDED");

    replica.signal("TERM");
    wait_until("readiness to drop", || replica.anonymous.get("/readyz").code == 503);
    assert_eq!(replica.anonymous.get("/livez").code, 200);
    let written = replica.admin.merge_patch(&path, &json!({"spec": {"size": 2}})).ok();
    assert_eq!(watch.change().object, written);

    // A frozen host keeps a write under way while the server drains. Another request must not be taken for it.
    wait_until("the others to end", || site.metric("apiserver_current_inflight_requests") == 0.0);
    host.signal("STOP");
    std::thread::scope(|scope| {
        let write = scope.spawn(|| replica.admin.merge_patch(&path, &json!({"spec": {"size": 3}})));
        wait_until("the write to arrive", || site.metric("apiserver_current_inflight_requests") >= 1.0);
        replica.signal("TERM");

        assert_eq!(watch.by_ref().last().unwrap().kind, "BOOKMARK");
        assert!(watch.error.is_none(), "{:?}", watch.error);
        wait_until("the port to close", || std::net::TcpStream::connect(("127.0.0.1", replica.port)).is_err());
        assert!(replica.is_running() && !write.is_finished());
        host.signal("CONT");
        assert_eq!(write.join().unwrap().ok()["spec"]["size"], 3);
    });
    assert!(replica.wait_exit().success());
    replica.start();
}
