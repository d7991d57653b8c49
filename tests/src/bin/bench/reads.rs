//! Lists and gets, on a busy cluster.

use std::io::Read;
use std::time::Duration;

use apps_tests::{Client, Kind};

use crate::report::{comparison, seconds};
use crate::rig::{Rig, Sides, database, in_parallel, succeed};

pub const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

pub fn lists(rig: &Rig) {
    comparison(&format!("lists of {} objects, busy", rig.objects));
    let all = |kind: &Kind, query: &str| format!("{}?{query}", kind.collection(&rig.namespace));
    let case = |case: &str, query: &str| list(rig, case, &rig.sides, |kind| all(kind, query));
    // client-go, and so kubectl, asks for gzip.
    for (encoding, with) in [("identity", ""), ("gzip", ", gzip")] {
        let client = rig.tenant.with_header("Accept-Encoding", encoding);
        for (case, query) in [("all, consistent", ""), ("all at resourceVersion=0", "resourceVersion=0")] {
            rig.compare_runs(&format!("{case}{with}"), &rig.sides, |kind| {
                seconds(|| client.request("GET", &all(kind, query)).discard())
            });
        }
        rig.compare_runs(&format!("Table in pages of 500, consistent{with}"), &rig.sides, |kind| {
            seconds(|| pages(&client, &all(kind, "limit=500")))
        });
    }
    rig.compare("`kubectl get`, the whole command", &rig.sides, |kind| {
        seconds(|| drop(rig.cluster.kubectl(&["get", &kind.resource(), "-n", &rig.namespace]).ok()))
    });
    rig.compare("all, consistent, for 4 clients at once", &rig.sides, |kind| {
        seconds(|| in_parallel(4, 4, |_| rig.tenant.request("GET", &all(kind, "")).discard()))
    });
    case("the first page of 500, consistent", "limit=500");
    case("a label that 1% have, consistent", "labelSelector=team=team-1");
    let few = rig.cluster.namespace();
    rig.fill(&rig.sides, 4, |index| (few.clone(), database(index)));
    list(rig, "another namespace, of 4, consistent", &rig.sides, |kind| kind.collection(&few));
    rig.compare("initial events of a watch", &rig.sides, |kind| {
        let path = all(kind, "watch=true&resourceVersion=0");
        seconds(|| count_lines(rig.tenant.watch(&path).into_reader(), rig.objects))
    });
    kinds_in_turn(rig);
}

/// As `kubectl get` does for a category, in an empty namespace. Each list of ours takes a read barrier, of which the server
/// writes 20 a second after a burst of 200, so this is measured within that rate and past it.
fn kinds_in_turn(rig: &Rig) {
    let (namespace, count) = (rig.cluster.namespace(), rig.kinds[1].len());
    let in_turn = |side: &Kind| {
        let kinds = &rig.kinds[usize::from(*side == rig.sides[1])];
        seconds(|| kinds.iter().for_each(|kind| succeed(&rig.tenant.get(&kind.collection(&namespace)))))
    };
    rig.compare(&format!("{count} kinds listed in turn"), &rig.sides, |side| {
        // A round is a turn of each side.
        std::thread::sleep(Duration::from_secs_f64(count as f64 / 20.0 / 2.0));
        in_turn(side)
    });
    for _ in 0..rig.scaled(10) {
        in_turn(&rig.sides[1]);
    }
    rig.compare_runs(&format!("{count} kinds listed in turn, again and again"), &rig.sides, in_turn);
}

pub fn list(rig: &Rig, case: &str, sides: &Sides, path: impl Fn(&Kind) -> String) {
    rig.compare_runs(case, sides, |kind| seconds(|| rig.tenant.request("GET", &path(kind)).discard()));
}

/// Reads every page. Parsing them would time the client, so it only looks for the token.
fn pages(client: &Client, path: &str) {
    let mut token = String::new();
    loop {
        let page = client.request("GET", &format!("{path}&continue={token}")).header("Accept", TABLE).send();
        succeed(&page);
        let (body, mut head): (Box<dyn Read>, _) = match page.header("content-encoding") {
            Some(_) => (Box::new(flate2::bufread::GzDecoder::new(&*page.body)), Vec::new()),
            None => (Box::new(&*page.body), Vec::new()),
        };
        body.take(4096).read_to_end(&mut head).expect("the page is readable");
        let head = String::from_utf8_lossy(&head);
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
    comparison("gets of random objects, busy");
    let random = |kind: &Kind| kind.path(&rig.namespace, &format!("db-{}", fastrand::usize(..rig.objects)));
    let many = |case: &str, query: &str| {
        let count = rig.scaled(500);
        rig.compare(&format!("{case}, 16 connections, for each get"), &rig.sides, |kind| {
            seconds(|| in_parallel(16, count, |_| succeed(&rig.tenant.get(&(random(kind) + query))))) / count as f64
        });
    };
    many("consistent", "");
    many("at resourceVersion=0", "?resourceVersion=0");
}
