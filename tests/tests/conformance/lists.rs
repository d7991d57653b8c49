//! Selectors, resourceVersions and pages.

use apps_tests::host_before;
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{Side, create_foreign_release, names, scenario, version};

/// Objects `a` to `d`, and what each query selects of them.
pub fn labelled(side: &mut Side) -> Vec<(String, Vec<&'static str>)> {
    side.create("a", json!({"labels": {"tier": "db", "size": "5"}}), json!({}));
    side.create("b", json!({"labels": {"tier": "web", "size": "10", "test.io/empty": ""}}), json!({}));
    side.create("c", json!({"labels": {"tier": "db"}}), json!({}));
    side.create("d", json!({}), json!({}));
    let selections = [
        ("labelSelector=tier", vec!["a", "b", "c"]),
        ("labelSelector=!size", vec!["c", "d"]),
        ("labelSelector=tier=db", vec!["a", "c"]),
        ("labelSelector=tier==db,size", vec!["a"]),
        ("labelSelector=tier!=db", vec!["b", "d"]),
        ("labelSelector=tier in (web, other)", vec!["b"]),
        ("labelSelector=tier notin (web,db)", vec!["d"]),
        ("labelSelector=size>5", vec!["b"]),
        ("labelSelector=size<6", vec!["a"]),
        ("labelSelector=test.io/empty=", vec!["b"]),
        ("labelSelector=!apps.example.io/application.kind", vec!["a", "b", "c", "d"]),
        ("fieldSelector=metadata.name=b", vec!["b"]),
        ("fieldSelector=metadata.name!=b,metadata.name!=c", vec!["a", "d"]),
        ("fieldSelector=metadata.name==c&labelSelector=tier", vec!["c"]),
        ("fieldSelector=metadata.namespace!=other", vec!["a", "b", "c", "d"]),
    ];
    selections.into_iter().map(|(query, selected)| (format!("?{query}"), selected)).collect()
}

/// Waits for a cache to hold everything written so far.
pub fn settle(side: &Side) {
    let fresh = side.client.get(&side.path("")).ok();
    apps_tests::wait_until("the cache", || {
        side.client.get(&side.path("?resourceVersion=0")).ok()["items"] == fresh["items"]
    });
}

#[test]
fn selectors_of_every_form_select() {
    scenario(|side| {
        let selections = labelled(side);
        settle(side);
        for (query, selected) in selections {
            assert_eq!(names(&side.get(&query).ok()), selected, "{query}");
            assert_eq!(names(&side.get(&format!("{query}&resourceVersion=0")).ok()), selected, "{query}");
        }
        for query in ["metadata.name=widget-a", r"metadata.name=a\,b", "metadata.name=", "metadata.namespace=other"] {
            assert_eq!(names(&side.get(&format!("?fieldSelector={query}")).ok()), [""; 0]);
        }
        let everywhere = format!("{}?fieldSelector=metadata.namespace={}", side.kind.all(), side.namespace);
        assert_eq!(names(&side.record("all namespaces", side.client.request("GET", &everywhere)).ok()).len(), 4);
    });
}

#[test]
fn malformed_selectors_and_options_are_refused() {
    scenario(|side| {
        for selector in [",", "a,", "a b", "!a=b", "a in b", "a in (b", "a in (=)", "a>b", "-a", "a=-b", "a=(", "!"] {
            side.get(&format!("?labelSelector={selector}")).expect(400);
        }
        for selector in ["spec.size=small", "metadata.name", "metadata.name=a=b", r"metadata.name=\a"] {
            side.get(&format!("?fieldSelector={selector}")).expect(400);
        }
        let invalid = [
            "resourceVersionMatch=Exact",
            "resourceVersionMatch=Exact&resourceVersion=0",
            "resourceVersionMatch=Newest&resourceVersion=1",
            "resourceVersionMatch=NotOlderThan&resourceVersion=1&continue=x",
            "sendInitialEvents=true",
            "watch=1&sendInitialEvents=true",
            "watch=1&resourceVersionMatch=Exact&resourceVersion=1",
        ];
        for query in invalid {
            side.get(&format!("?{query}")).expect(422);
        }
        for query in ["limit=many", "continue=nonsense", "timeoutSeconds=soon"] {
            side.reworded().get(&format!("?{query}")).expect(400);
        }
        if !host_before(34, "a list with a resourceVersion that is no number") {
            side.reworded().get("?resourceVersion=new").expect(400);
        }
    });
}

#[test]
fn a_read_can_name_a_resource_version() {
    scenario(|side| {
        let old = side.create("a", json!({}), json!({}));
        let then = side.now();
        let new = side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        let newest = side.create("b", json!({}), json!({}));
        let exact = side.get(&format!("?resourceVersion={then}&resourceVersionMatch=Exact")).ok();
        assert_eq!((&exact["items"], version(&exact)), (&json!([old]), then.as_str()));
        assert_eq!(side.get(&format!("?resourceVersion={then}&limit=5")).ok()["items"], exact["items"]);
        for matching in ["", "&resourceVersionMatch=NotOlderThan"] {
            assert_eq!(
                side.get(&format!("?resourceVersion={}{matching}", version(&newest))).ok()["items"],
                json!([new, newest])
            );
        }
        assert_eq!(side.get(&format!("/a?resourceVersion={}", version(&new))).ok(), new);
        side.reworded().get("?resourceVersion=999999999&resourceVersionMatch=NotOlderThan").expect(504);
    });
}

/// The names on each page, with `between` run after the first.
fn pages(side: &mut Side, query: &str, between: impl FnOnce(&mut Side)) -> Vec<String> {
    let mut page = side.get(query).ok();
    let (snapshot, mut pages) = (version(&page).to_owned(), vec![names(&page).concat()]);
    between(side);
    while let Some(token) = page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
        page = side.get(&format!("{query}&continue={token}")).ok();
        assert_eq!(version(&page), snapshot);
        pages.push(names(&page).concat());
    }
    pages
}

#[test]
fn pages_come_from_one_snapshot_among_unrelated_releases() {
    scenario(|side| {
        for (index, name) in ["a", "b", "c", "d", "e"].into_iter().enumerate() {
            side.create(name, json!({"labels": {"odd": (index % 2).to_string()}}), json!({}));
            create_foreign_release(side, &FIXTURE.cluster.sandbox.unique(&format!("widget-{name}")));
        }
        assert_eq!(pages(side, "?limit=5", |_| ()), ["abcde"]);
        assert_eq!(pages(side, "?limit=2&labelSelector=odd=0", |_| ()), ["ac", "e"]);
        let disturbed = pages(side, "?limit=2", |side| {
            side.delete("/c").ok();
            side.merge("/d", json!({"spec": {"replicas": 2}})).ok();
            side.create("dd", json!({}), Value::Null);
        });
        assert_eq!(disturbed, ["ab", "cd", "e"]);
    });
}

#[test]
fn pages_are_filled_whatever_the_selector() {
    let long = "k".repeat(63);
    scenario(|side| {
        for name in ["a", "b", "c", "d", "e"] {
            side.create(name, json!({"labels": {&long: name}}), json!({}));
        }
        assert_eq!(pages(side, &format!("?limit=2&labelSelector={long} notin (a,c)"), |_| ()), ["bd", "e"]);
        assert_eq!(pages(side, "?limit=3&fieldSelector=metadata.name!=b", |_| ()), ["acd", "e"]);
    });
}

/// With this many beyond a page, each page is proved by itself.
#[test]
fn pages_of_a_long_list_are_full_and_from_one_snapshot() {
    let long = "k".repeat(63);
    scenario(|side| {
        for index in 0..90 {
            let labels = json!({"odd": (index % 2).to_string(), &long: (index % 3).to_string()});
            side.create(&format!("n{index:02}"), json!({"labels": labels}), json!({}));
        }
        create_foreign_release(side, &FIXTURE.cluster.sandbox.unique("widget-z"));
        let sizes = |pages: Vec<String>| Vec::from_iter(pages.iter().map(|page| page.len() / "n00".len()));
        assert_eq!(sizes(pages(side, "?limit=30", |_| ())), [30, 30, 30]);
        assert_eq!(sizes(pages(side, "?limit=10&labelSelector=odd=1", |_| ())), [10, 10, 10, 10, 5]);
        assert_eq!(sizes(pages(side, &format!("?limit=8&labelSelector={long}=2"), |_| ())), [8, 8, 8, 6]);
        assert_eq!(sizes(pages(side, "?limit=20&fieldSelector=metadata.name!=n25", |_| ())), [20, 20, 20, 20, 9]);
        let disturbed = pages(side, "?limit=20", |side| {
            side.delete("/n50").ok();
            side.merge("/n70", json!({"spec": {"replicas": 2}})).ok();
            side.create("n45-new", json!({}), Value::Null);
        });
        assert_eq!(disturbed.concat(), String::from_iter((0..90).map(|index| format!("n{index:02}"))));
    });
}
