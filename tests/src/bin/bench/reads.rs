//! Lists and gets.

use std::io::Read;

use apps_tests::{Client, Kind};

use crate::report::{comparison, seconds};
use crate::rig::{Rig, Sides, database, in_parallel, succeed};

pub const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const METADATA: &str = "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io";

pub fn lists(rig: &Rig) {
    comparison(&format!("lists of {} objects", rig.objects));
    let all = |kind: &Kind, query: &str| format!("{}?{query}", kind.collection(&rig.namespace));

    let consistent = |load: &str| {
        rig.touch_a_release();
        list(rig, &format!("all, consistent, {load}"), &rig.sides, rig.admin(), |kind| all(kind, ""));

        rig.compare_runs(&format!("Table in pages of 500, consistent, {load}"), &rig.sides, |kind| {
            seconds(|| pages(rig, &all(kind, "limit=500")))
        });
        rig.compare_runs(&format!("`kubectl get`, the whole command, {load}"), &rig.sides, |kind| {
            seconds(|| drop(rig.cluster.kubectl(&["get", &kind.resource(), "-n", &rig.namespace]).ok()))
        });
    };
    consistent("idle");
    rig.while_busy(|| {
        consistent("busy");
        rig.compare("all, consistent, busy, for 8 clients at once", &rig.sides, |kind| {
            seconds(|| in_parallel(8, 8, |_| rig.admin().request("GET", &all(kind, "")).discard()))
        });
        let gzip = rig.admin().with_header("Accept-Encoding", "gzip");
        list(rig, "all, consistent, busy, gzip", &rig.sides, &gzip, |kind| all(kind, ""));
    });

    // On a busy cluster a short list mostly waits for kube-apiserver's next progress request, on either side.
    let few = rig.cluster.namespace();
    rig.fill(&rig.sides, 4, |index| (few.clone(), database(index)));

    rig.touch_a_release();
    after_a_write(rig, "the first page of 500", |kind| all(kind, "limit=500"));
    after_a_write(rig, "limit=1", |kind| all(kind, "limit=1"));
    after_a_write(rig, "a label that 1% have", |kind| all(kind, "labelSelector=team=team-1"));
    after_a_write(rig, "another namespace, of 4", |kind| kind.collection(&few));

    list(rig, "all at resourceVersion=0", &rig.sides, rig.admin(), |kind| all(kind, "resourceVersion=0"));
    rig.compare_runs("initial events of a watch", &rig.sides, |kind| {
        let path = all(kind, "watch=true&resourceVersion=0");
        seconds(|| count_lines(rig.admin().watch(&path).into_reader(), rig.objects))
    });
    let gzip = rig.admin().with_header("Accept-Encoding", "gzip");
    list(rig, "all at resourceVersion=0, gzip", &rig.sides, &gzip, |kind| all(kind, "resourceVersion=0"));
    list(rig, "metadata at resourceVersion=0", &rig.sides, &rig.admin().with_header("Accept", METADATA), |kind| {
        all(kind, "resourceVersion=0")
    });
    rig.compare_requests("another namespace, of 4, at resourceVersion=0", &rig.sides, rig.scaled(50), |kind, _| {
        rig.admin().get(&format!("{}?resourceVersion=0", kind.collection(&few)))
    });
}

/// A consistent list on a host that has moved on since the last.
fn after_a_write(rig: &Rig, what: &str, path: impl Fn(&Kind) -> String) {
    rig.compare_runs(&format!("{what}, consistent, after one unrelated write"), &rig.sides, |kind| {
        rig.move_on();
        seconds(|| rig.admin().request("GET", &path(kind)).discard())
    });
}

pub fn list(rig: &Rig, case: &str, sides: &Sides, client: &Client, path: impl Fn(&Kind) -> String) {
    rig.compare_runs(case, sides, |kind| seconds(|| client.request("GET", &path(kind)).discard()));
}

/// Reads every page. Parsing them would time the client, so it only looks for the token.
fn pages(rig: &Rig, path: &str) {
    let mut token = String::new();
    loop {
        let page = rig.admin().request("GET", &format!("{path}&continue={token}")).header("Accept", TABLE).send();
        succeed(&page);
        let head = String::from_utf8_lossy(&page.body[..page.body.len().min(4096)]);
        match head.split_once(r#""continue":""#).and_then(|(_, rest)| rest.split('"').next()) {
            Some(next) if !next.is_empty() => token = next.to_owned(),
            _ => return,
        }
    }
}

fn count_lines(stream: impl Read, lines: usize) {
    use std::io::BufRead;
    let mut stream = std::io::BufReader::with_capacity(1 << 16, stream);
    for _ in 0..lines {
        assert!(stream.skip_until(b'\n').expect("the watch goes on") > 0, "the watch ended early");
    }
}

pub fn gets(rig: &Rig) {
    comparison("gets of random objects");
    let random = |kind: &Kind| kind.path(&rig.namespace, &format!("db-{}", fastrand::usize(..rig.objects)));
    let many = |case: &str, client: &Client, query: &str| {
        let count = rig.scaled(1500);
        rig.compare(&format!("{case}, 16 connections, for each get"), &rig.sides, |kind| {
            seconds(|| in_parallel(16, count, |_| succeed(&client.get(&(random(kind) + query))))) / count as f64
        });
    };
    let consistent = |load: &str| {
        rig.compare_requests(&format!("one at a time, {load}"), &rig.sides, rig.scaled(200), |kind, _| {
            rig.admin().get(&random(kind))
        });
        many(&format!("consistent, {load}"), rig.admin(), "");
    };
    consistent("idle");
    rig.while_busy(|| consistent("busy"));
    many("at resourceVersion=0", rig.admin(), "?resourceVersion=0");

    // Unlike an administrator, a tenant costs a SubjectAccessReview for each object, once in ten seconds.
    let tenant = rig.cluster.tenant_of(&rig.namespace, &rig.sides.each_ref());
    rig.compare_requests("one at a time, as a tenant", &rig.sides, rig.scaled(100), |kind, _| {
        tenant.client.get(&random(kind))
    });
    rig.compare_requests("one at a time, as a tenant, the same object", &rig.sides, rig.scaled(200), |kind, _| {
        tenant.client.get(&kind.path(&rig.namespace, "db-0"))
    });
}
