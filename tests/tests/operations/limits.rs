//! Input past each limit is refused, and input up to the limits fits in memory. `--nocapture` shows what each takes.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use apps_tests::{Client, Reply, definition};
use serde_json::{Value, json};

use crate::SHARED;
use crate::http2::{Body, Connection, request};

const MERGE: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";
const APPLY: &str = "application/apply-patch+yaml";

/// A patch that is refused with 413.
struct Excess {
    what: &'static str,
    content_type: &'static str,
    header: (&'static str, &'static str),
    body: String,
    /// Part of the refusal.
    message: &'static str,
}

impl Excess {
    fn send(&self, client: &Client, path: &str) -> Reply {
        let request = client.request("PATCH", &format!("{path}?fieldManager=test"));
        request.header(self.header.0, self.header.1).body(self.content_type, self.body.as_str()).send()
    }
}

fn excesses() -> Vec<Excess> {
    // A client that waits to be asked for the body reads an early refusal, and not a closed connection.
    let excess = |what, content_type, body, message| Excess {
        what,
        content_type,
        header: ("Expect", "100-continue"),
        body,
        message,
    };
    let spec = |key: &str, value: &str| format!(r#"{{"spec":{{"{key}":{value}}}}}"#);
    let list = |item: &str, count: usize| format!("[{}]", vec![item; count].join(","));
    let text = |bytes: usize| spec("text", &format!("\"{}\"", "x".repeat(bytes)));
    let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    let aliases = |first: &str| {
        let level = |level: usize| format!("a{level}: &a{level} {}\n", list(&format!("*a{}", level - 1), 9));
        format!("a0: &a0 {first}\n{}", (1..12).map(level).collect::<String>())
    };
    let copies = (0..40).map(|index| json!({"op": "copy", "from": "/spec", "path": format!("/spec/{index}")}));
    let fields: Value = (0..40_000).map(|index| (format!("f:{index}"), json!({"f:a": {}}))).collect();
    let owned = json!({"metadata": {"managedFields": [{"fieldsV1": fields}]}});
    // Random keys do not compress.
    let mut rng = fastrand::Rng::with_seed(1);
    let keys: Value = (0..8000).map(|_| ((0..48).map(|_| rng.alphanumeric()).collect::<String>(), 0)).collect();
    vec![
        excess("body", MERGE, text(3 << 20), "limit is 3145728"),
        Excess {
            header: ("Transfer-Encoding", "chunked"),
            ..excess("chunked body", MERGE, text(3 << 20), "limit is 3145728")
        },
        excess("nesting", MERGE, spec("a", &nested(101)), "nested more than 100 levels"),
        excess("endless nesting", MERGE, nested(1_000_000), "nested more than 100 levels"),
        excess("YAML nesting", APPLY, format!("spec:\n{}0", "- ".repeat(1_000_000)), "nested more than 100 levels"),
        excess("values", MERGE, spec("a", &list("0", 1_500_000)), "more than 250000 values"),
        excess("objects", MERGE, spec("a", &list(r#"{"a":0}"#, 350_000)), "more than 50000 objects"),
        excess("YAML objects", APPLY, "- a: 0\n".repeat(400_000), "more than 50000 objects"),
        excess("aliased objects", APPLY, aliases("{a: 0}"), "more than 50000 objects"),
        excess("aliased text", APPLY, aliases(&"x".repeat(1000)), "aliases or copies add more"),
        excess("patch copies", JSON_PATCH, Value::from_iter(copies).to_string(), "more than 50000 objects"),
        excess("patch operations", JSON_PATCH, list(r#"{"op":"test","path":"/a"}"#, 10_001), "maximum operations"),
        excess("values in spec", MERGE, spec("a", &list("0", 50_000)), "the limit is 50000"),
        excess("objects in spec", MERGE, spec("a", &list(r#"{"a":0}"#, 24_000)), "the limit is 10000"),
        excess("objects by defaulting", MERGE, spec("ports", &list("{}", 9_000)), "the limit is 10000"),
        excess("objects in managedFields", MERGE, owned.to_string(), "the limit is 12000"),
        excess("etcd's limit", MERGE, text(1_600_000), "larger than the host cluster can store"),
        excess("the host's limit towards etcd", MERGE, text(2_200_000), "larger than the host cluster can store"),
        excess("the host's limit on bodies", MERGE, text((3 << 20) - 100), "larger than the host cluster can store"),
        excess("managedFields", MERGE, spec("keys", &keys.to_string()), "of which managedFields takes"),
    ]
}

/// Heavy requests queue behind each other, so one test's flood would throttle the next.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `request` for eight users at once. Each has the limits of a tenant.
fn as_many_users(request: impl Fn(&Client, usize) + Sync) {
    std::thread::scope(|scope| {
        for user in 0..8 {
            let client = SHARED.replica().front_proxy.with_remote_user(&format!("user-{user}"), &["system:masters"]);
            let request = &request;
            scope.spawn(move || request(&client, user));
        }
    });
}

#[test]
fn input_past_each_limit_is_refused_alone_and_many_at_once() {
    let _turn = take_turn();
    let (client, (_, path), excesses) = (&SHARED.replica().admin, SHARED.object(), excesses());
    let before = client.get(&path).ok();
    for excess in &excesses {
        let start = Instant::now();
        let reply = excess.send(client, &path);
        println!("{:6} ms: {}", start.elapsed().as_millis(), excess.what);
        assert!(reply.refused(413).contains(excess.message), "{}: {reply:?}", excess.what);
    }
    SHARED.assert_memory_is_bounded();

    as_many_users(|client, user| {
        std::thread::scope(|scope| {
            for excess in excesses.iter().skip(user % 2).step_by(2) {
                scope.spawn(|| {
                    let reply = excess.send(client, &path);
                    assert!(matches!(reply.code, 413 | 429), "{}: {reply:?}", excess.what);
                });
            }
        });
    });
    SHARED.assert_memory_is_bounded();
    assert_eq!(client.get(&path).ok(), before);
}

#[test]
fn the_densest_object_can_be_written_back_by_many_at_once_and_cannot_grow() {
    let _turn = take_turn();
    let (client, (_, path)) = (&SHARED.replica().admin, SHARED.object());
    let dense: Value = (0..9_990).map(|index| (format!("k{index}"), json!({"a": 0}))).collect();
    let mut object = client.merge_patch(&path, &json!({"spec": {"dense": dense}})).ok();
    let grown = client.merge_patch(&path, &json!({"spec": {"more": vec![json!({}); 10]}}));
    assert!(grown.refused(413).contains("spec has 10002 objects"), "{grown:?}");

    object["spec"]["size"] = 2.into();
    client.put(&format!("{path}?dryRun=All"), &object).ok();
    as_many_users(|client, user| {
        let path = format!("{path}?dryRun=All");
        let reply = if user % 2 == 0 {
            client.put(&path, &object)
        } else {
            client.merge_patch(&path, &json!({"spec": {"size": 3}}))
        };
        assert!(matches!(reply.code, 200 | 429), "{reply:?}");
    });
    client.delete(&path).ok();
    SHARED.assert_memory_is_bounded();
}

#[test]
fn a_megabyte_of_values_can_be_read_by_many_at_once_and_much_more_gets_413() {
    let _turn = take_turn();
    let (client, (_, path)) = (&SHARED.cluster.admin, SHARED.object());
    let patch = |bytes: usize| client.merge_patch(&path, &json!({"spec": {"text": "x".repeat(bytes)}}));
    patch(1 << 20).ok();
    assert!(patch(1_600_000).refused(413).contains("larger than the host cluster can store"));
    as_many_users(|client, _| {
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| assert!(matches!(client.get(&path).code, 200 | 429)));
            }
        });
    });
    client.delete(&path).ok();
    SHARED.assert_memory_is_bounded();
}

#[tokio::test]
async fn headers_are_limited() {
    let connection = Connection::open(&SHARED).await;
    for (kibibytes, code) in [(240, 200), (260, 431)] {
        let head =
            (0..kibibytes).fold(request("user", "GET", "/livez"), |head, _| head.header("Pad", "a".repeat(1000)));
        assert_eq!(connection.send(head, Body::default()).await.status(), code);
    }
}

#[test]
fn a_schema_past_a_limit_fails_only_its_own_kind() {
    let cluster = &SHARED.cluster;
    let properties: Value = (0..50_001).map(|index| (format!("p{index}"), json!({}))).collect();
    cluster.define(&definition("Giant", &json!({"properties": properties})));
    let status = cluster.admin.get(&cluster.definition_path("giant")).ok()["status"].take();
    let conditions = status["conditions"].as_array().unwrap();
    let established = conditions.iter().find(|condition| condition["type"] == "Established").unwrap();
    assert_eq!(established["status"], "False");
    assert!(established["message"].as_str().unwrap().contains("50000"), "{established}");
    SHARED.object();
    SHARED.assert_memory_is_bounded();
}
