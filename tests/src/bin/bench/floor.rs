//! A tenant's single requests, against what kube-apiserver takes for its part of them, which no server in our place could
//! save: the hop to us, the access review for a named object, and the request for the release.

use std::collections::BTreeMap;

use apps_tests::{Client, Kind, NAME, NAMESPACE, Request};
use serde_json::{Value, json};

use crate::reads::TABLE;
use crate::report::{median, seconds, time};
use crate::rig::{Rig, database, succeed};

const VERBS: [&str; 5] = ["create", "get", "merge patch", "apply", "delete"];

/// Seconds, by what was measured.
#[derive(Default)]
struct Samples(BTreeMap<(&'static str, &'static str), Vec<f64>>);

pub fn run(rig: &Rig) {
    let (mut samples, server) =
        (Samples::default(), rig.cluster.anonymous.with_token(&rig.cluster.token(NAMESPACE, NAME)));
    (0..rig.rounds).for_each(|_| round(rig, &server, &mut samples));

    println!(
        "\n| a tenant's requests, busy | native | ours | hop + review + release | ours ÷ that | the server's CPU |"
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for verb in VERBS {
        let of = |what| samples.0.get(&(verb, what)).map_or(0.0, |all| median(all.iter().copied()));
        let floor = ["hop", "review", "release"].map(of);
        let parts = floor.map(|part| format!("{:.2}", 1e3 * part)).join(" + ");
        let [native, ours, own] = ["native", "ours", "own"].map(|what| time(of(what)));
        println!("| {verb} | {native} | {ours} | {parts} ms | {:.2} | {own} |", of("ours") / floor.iter().sum::<f64>());
    }
}

/// In a new namespace, a third of the objects take turns with a third that are written as releases, so that kube-apiserver's
/// garbage collection falls on all alike. The last third shows the server's CPU time, with all that a write sets off.
fn round(rig: &Rig, server: &Client, samples: &mut Samples) {
    let (namespace, count) = (rig.cluster.namespace(), rig.scaled(30));
    let cached = rig.sides[1].path(&rig.namespace, &format!("db-{}?resourceVersion=0", rig.objects - 1));
    let attributes =
        json!({"verb": "get", "namespace": namespace, "group": rig.cluster.group, "resource": "postgreses"});
    let review = json!({"spec": {"user": "tenant", "resourceAttributes": attributes}});
    for verb in VERBS {
        let request = |side: usize, index| on_object(&rig.tenant, verb, &rig.sides[side], &namespace, index);
        let [spent, ..] = rig.processor_seconds(|| (0..count).for_each(|index| succeed(&request(1, index).send())));
        samples.0.entry((verb, "own")).or_default().push(spent / count as f64);
        for index in count..2 * count {
            let mut turn = vec![
                ("native", request(0, index)),
                ("ours", request(1, index)),
                ("hop", rig.tenant.request("GET", &cached)),
                ("release", on_release(server, verb, &namespace, 0, count + index)),
            ];
            let review = server.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews").json(&review);
            turn.extend((verb != "create").then_some(("review", review)));
            fastrand::shuffle(&mut turn);
            for (what, request) in turn {
                // What the write before has set off is not this one's.
                std::thread::sleep(std::time::Duration::from_millis(4));
                samples.0.entry((verb, what)).or_default().push(seconds(|| succeed(&request.send())));
            }
        }
        if verb == "create" {
            rig.install(&namespace, 3 * count);
        }
    }
}

fn size() -> Value {
    format!("{}Gi", fastrand::u32(..)).into()
}

fn on_object(client: &Client, verb: &str, kind: &Kind, namespace: &str, index: usize) -> Request {
    let name = format!("db-{index}");
    let (path, mut object) = (kind.path(namespace, &name), kind.object(&name, database(index)));
    object["spec"]["size"] = size();
    let patch = |query: &str, media_type, body: Value| {
        client.request("PATCH", &(path.clone() + query)).body(media_type, body.to_string())
    };
    match verb {
        "create" => client.request("POST", &kind.collection(namespace)).json(&object),
        "get" => client.request("GET", &path),
        "merge patch" => patch("", "application/merge-patch+json", json!({"spec": {"size": size()}})),
        "apply" => patch("?fieldManager=bench&force=true", "application/apply-patch+yaml", object),
        _ => client.request("DELETE", &path),
    }
}

/// What the server would ask for the object `index`. A new release is a copy of that of the object `like`.
fn on_release(server: &Client, verb: &str, namespace: &str, like: usize, index: usize) -> Request {
    let path = |index| Kind::releases().path(namespace, &format!("postgres-db-{index}"));
    let write = |method, path: String, from: String, metadata: Value| {
        let mut release = server.get(&from).ok();
        json_patch::merge(&mut release, &json!({"metadata": {"managedFields": null}, "status": null}));
        json_patch::merge(&mut release, &json!({"metadata": metadata, "spec": {"values": {"size": size()}}}));
        server.request(method, &format!("{path}?fieldManager={NAME}&fieldValidation=Ignore")).json(&release)
    };
    let renamed = json!({"name": format!("postgres-db-{index}"), "resourceVersion": null});
    match verb {
        "create" => write("POST", Kind::releases().collection(namespace), path(like), renamed),
        "get" => server.request("GET", &(path(index) + "?includeObject=None")).header("Accept", TABLE),
        "delete" => server.request("DELETE", &path(index)),
        _ => write("PUT", path(index), path(index), json!({})),
    }
}
