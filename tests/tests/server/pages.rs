//! Consistent lists and their pages, with the read barrier and without.

use apps_tests::{Cluster, Kind, NAMESPACE, definition, wait_until};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::{CLUSTER, STORE};

#[test]
fn small_pages_of_a_large_list_are_one_snapshot() {
    let (admin, namespace) = (&CLUSTER.admin, CLUSTER.namespace());
    let collection = STORE.collection(&namespace);
    let objects: Vec<_> =
        (0..40).map(|index| admin.post(&collection, &STORE.object(&format!("n{index:02}"), json!({}))).ok()).collect();
    wait_until("the cache has them", || {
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
        let release = Kind::releases().path(&namespace, &format!("store-{}", names[index]));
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

    token["after"] = "a".into();
    let items = go_on(&token).ok()["items"].take();
    assert_eq!(Vec::from_iter(items.as_array().unwrap().iter().map(|it| &it["metadata"]["namespace"])), [&mine; 3]);
    for forgery in [json!({"rv": 0}), json!({"rv": "x&labelSelector="}), json!({"after": null})] {
        let mut token = token.clone();
        json_patch::merge(&mut token, &forgery);
        let refusal = go_on(&token).expect(400);
        assert!(refusal["message"].as_str().unwrap().starts_with("invalid continue token"), "{forgery}: {refusal}");
    }
}

/// Pages through 20 objects on two replicas in turn, and returns how many releases kube-apiserver listed for that.
fn releases_listed_for_pages(cluster: &Cluster) -> f64 {
    let (kind, admin) = (cluster.define(&definition("Page", &Value::Null)), &cluster.admin);
    let collection = kind.collection(&cluster.namespace());
    let objects =
        Vec::from_iter((0..20).map(|n| admin.post(&collection, &kind.object(&format!("n{n:02}"), json!({}))).ok()));
    for replica in &cluster.replicas {
        wait_until("the cache has them", || {
            replica.admin.get(&format!("{collection}?resourceVersion=0")).ok()["items"][19].is_object()
        });
        // The first barrier creates its release, and may take too long on a busy machine.
        replica.admin.get(&collection).ok();
    }
    let listed = || -> f64 {
        let metrics = admin.get("/metrics").text();
        let counts = metrics
            .lines()
            .filter(|line| line.contains("list_returned_objects_total{") && line.contains("helmreleases"));
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    // The garbage collector lists the releases too, when it starts.
    cluster.controller_manager.kill();
    // Moves the host's revision past the caches'.
    cluster.namespace();

    let (before, mut token) = (listed(), String::new());
    for (index, replica) in cluster.replicas.iter().cycle().take(4).enumerate() {
        let page = replica.admin.get(&format!("{collection}?limit=5&continue={token}")).ok();
        assert_eq!(page["items"], json!(objects[5 * index..][..5]));
        assert_eq!(page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0), 15 - 5 * index as u64);
        token = page["metadata"]["continue"].as_str().unwrap().to_owned();
    }
    listed() - before
}

#[test]
fn with_the_barrier_the_host_lists_nothing_and_a_damaged_barrier_is_repaired() {
    let cluster = Cluster::options().replicas(2).start();
    assert_eq!(releases_listed_for_pages(&cluster), 0.0);

    let (admin, barrier) = (&cluster.admin, Kind::releases().path(NAMESPACE, "read-barrier.apps.example.io"));
    let is_whole = || {
        admin.get("/apis/apps.example.io/v1alpha1/pages").ok();
        let release = admin.get(&barrier).json();
        release["metadata"]["labels"].is_object() && release["spec"]["suspend"] == true
    };
    admin.merge_patch(&barrier, &json!({"metadata": {"labels": null}})).ok();
    wait_until("its labels to be back", is_whole);
    admin.delete(&barrier).ok();
    wait_until("it to be back", is_whole);
}

#[test]
fn without_the_barrier_the_host_lists_once_for_all_pages() {
    let cluster = Cluster::options().replicas(2).server_args(&["--read-barrier=false"]).start();
    assert_eq!(releases_listed_for_pages(&cluster), 20.0);
    assert_eq!(cluster.admin.get(&Kind::releases().collection(NAMESPACE)).ok()["items"], json!([]));
}
