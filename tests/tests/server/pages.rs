//! Large lists, where the server saves the host work.

use apps_tests::{Cluster, definition};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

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

/// With so many, the host is asked for its revision first, and then for slices of the list.
#[test]
fn a_large_list_is_whole_and_sees_a_write_to_a_release_however_soon_it_comes() {
    let (admin, namespace, count) = (&CLUSTER.admin, CLUSTER.namespace(), 1100);
    let (collection, names) = (STORE.collection(&namespace), Vec::from_iter((0..count).map(|n| format!("n{n:04}"))));
    std::thread::scope(|scope| {
        for names in names.chunks(count / 4) {
            scope.spawn(|| {
                names.iter().for_each(|name| drop(admin.post(&collection, &STORE.object(name, json!({}))).ok()))
            });
        }
    });
    let names_in = |list: &Value| {
        Vec::from_iter(list["items"].as_array().unwrap().iter().map(|it| it["metadata"]["name"].clone()))
    };
    for (size, index) in (2..).zip([0, 549, 550, count - 1]) {
        let release = apps_tests::Kind::releases().path(&namespace, &format!("store-{}", names[index]));
        admin.merge_patch(&release, &json!({"spec": {"values": {"size": size}}})).ok();
        for _again in 0..2 {
            let list = admin.get(&collection).ok();
            assert_eq!(names_in(&list), names);
            assert_eq!(list["items"][index]["spec"]["size"], size);
            CLUSTER.namespace();
        }
    }

    let first = admin.get(&format!("{collection}?limit=1001")).ok();
    let rest = admin.get(&format!("{collection}?continue={}", first["metadata"]["continue"].as_str().unwrap())).ok();
    assert_eq!([names_in(&first), names_in(&rest)], [&names[..1001], &names[1001..]]);
}

#[test]
fn a_token_that_was_tampered_with_is_refused_or_stays_in_its_namespace() {
    let (admin, [mine, theirs]) = (&CLUSTER.admin, [(); 2].map(|()| CLUSTER.namespace()));
    for (namespace, count) in [(&mine, 3), (&theirs, 40)] {
        for index in 0..count {
            admin.post(&STORE.collection(namespace), &STORE.object(&format!("n{index:02}"), json!({}))).expect(201);
        }
    }
    let page = admin.get(&format!("{}?limit=1", STORE.collection(&theirs))).ok();
    let token = BASE64_URL_SAFE_NO_PAD.decode(page["metadata"]["continue"].as_str().unwrap()).unwrap();
    let mut token: Value = serde_json::from_slice(&token).unwrap();
    let go_on = |token: &Value| {
        admin.get(&format!("{}?continue={}", STORE.collection(&mine), BASE64_URL_SAFE_NO_PAD.encode(token.to_string())))
    };

    // No replica has this revision, so the host is asked.
    json_patch::merge(&mut token, &json!({"rv": 1, "after": "a"}));
    let items = go_on(&token).ok()["items"].take();
    assert_eq!(Vec::from_iter(items.as_array().unwrap().iter().map(|it| &it["metadata"]["namespace"])), [&mine; 2]);
    let forgeries = ["nonsense", "x&labelSelector=", "\r\n"].map(|from| json!({"from": from}));
    for forgery in forgeries.into_iter().chain([json!({"limit": 0}), json!({"rv": 0, "from": null})]) {
        let mut token = token.clone();
        json_patch::merge(&mut token, &forgery);
        let refusal = go_on(&token).expect(400);
        assert!(refusal["message"].as_str().unwrap().starts_with("invalid continue token"), "{forgery}: {refusal}");
    }
}

/// On a cluster of its own, to count what kube-apiserver lists.
#[test]
fn the_host_proves_only_the_pages_that_are_read_and_a_few_ahead() {
    let cluster = Cluster::options().replicas(2).start();
    let (kind, admin) = (cluster.define(&definition("Page", &Value::Null)), &cluster.admin);
    let collection = kind.collection(&cluster.namespace());
    for index in 0..100 {
        admin.post(&collection, &kind.object(&format!("n{index:02}"), json!({}))).expect(201);
    }
    for replica in &cluster.replicas {
        apps_tests::wait_until("the cache has them", || {
            replica.admin.get(&format!("{collection}?resourceVersion=0")).ok()["items"][99].is_object()
        });
    }
    let listed = || -> f64 {
        let metrics = admin.get("/metrics").text();
        let counts = metrics.lines().filter(|line| line.contains("list_returned_objects_total{"));
        counts
            .filter(|line| line.contains("helmreleases"))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    };
    // Moves the host's revision past the caches'.
    cluster.namespace();

    let before = listed();
    let first = cluster.replicas[0].admin.get(&format!("{collection}?limit=5")).ok();
    assert_eq!(listed() - before, 5.0);
    let token = first["metadata"]["continue"].as_str().unwrap();
    let second = cluster.replicas[1].admin.get(&format!("{collection}?limit=5&continue={token}")).ok();
    assert_eq!(second["items"][0]["metadata"]["name"], "n05");
    assert_eq!(second["metadata"]["remainingItemCount"], 90);
    assert!(listed() - before <= 20.0);
}
