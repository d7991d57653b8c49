//! What the leader needs to follow a fleet's workloads. Flux would take too long to install it, so this writes what Flux
//! would have.

use apps_tests::{Cluster, Kind, definition, wait_until};
use serde_json::{Value, json};

use crate::load::installed;
use crate::report::{figure, figures, mebibytes, processor_seconds, resident_at_rest, seconds};
use crate::rig::{Size, in_parallel, succeed};

const KINDS: [(&str, &str, &str); 3] =
    [("apps", "Deployment", "deployments"), ("", "Service", "services"), ("", "ConfigMap", "configmaps")];

pub fn run(size: &Size) {
    let count = size.scaled(2000);
    let cluster = Cluster::options().reading_all_kinds().start();
    let (kind, namespace, replica) =
        (cluster.define(&definition("Web", &Value::Null)), cluster.namespace(), &cluster.replicas[0]);
    let report = |index: usize, status: Value| {
        let release = Kind::releases().path(&namespace, &format!("web-a{index}"));
        succeed(&cluster.admin.merge_patch(&format!("{release}/status"), &json!({"status": status})));
    };
    in_parallel(8, count, |index| {
        succeed(&cluster.admin.post(&kind.collection(&namespace), &kind.object(&format!("a{index}"), json!({}))));
        report(index, installed(&namespace, &format!("web-a{index}")));
        KINDS.iter().for_each(|kind| create(&cluster, &namespace, &format!("web-a{index}"), *kind));
    });
    let resident = || {
        replica.stop();
        replica.start();
        let metric = |line: &str| replica.admin.get("/metrics").text().lines().any(|it| it == line);
        wait_until("it leads", || metric("apps_leader 1"));
        // The watches' first lists are done when it has come to rest.
        let mut resident = 0.0;
        wait_until("it rests", || {
            processor_seconds([replica.pid()], || resident = resident_at_rest(replica.pid()))[0] < 0.1
        });
        assert!(metric("apps_health_updates_total 0"), "a fleet at rest causes no writes");
        resident
    };
    figures(&format!("following {count} applications"));
    figure("resident memory, with no inventory", &mebibytes(resident()));

    let took = seconds(|| {
        in_parallel(8, count, |index| {
            let entry = |(group, kind, _)| json!({"id": format!("{namespace}_web-a{index}_{group}_{kind}"), "v": "v1"});
            report(index, json!({"inventory": {"entries": KINDS.map(entry)}}));
        });
        let written = format!("apps_health_updates_total {count}\n");
        wait_until("every verdict", || replica.admin.get("/metrics").text().contains(&written));
    });
    figure("from the first inventory to the last verdict", &format!("{took:.1} s"));
    figure(&format!("resident memory, with {} objects followed", KINDS.len() * count), &mebibytes(resident()));
}

/// One that is healthy with no controller.
fn create(cluster: &Cluster, namespace: &str, name: &str, (group, kind, plural): (&str, &str, &str)) {
    let labels = json!({"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": namespace});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "web"}]}});
    let spec = match kind {
        "Deployment" => json!({"paused": true, "selector": {"matchLabels": labels}, "template": template}),
        "Service" => json!({"clusterIP": "None"}),
        _ => Value::Null,
    };
    let api = if group.is_empty() { "api/v1".to_owned() } else { format!("apis/{group}/v1") };
    let object = json!({"metadata": {"name": name, "labels": labels}, "spec": spec});
    succeed(&cluster.admin.post(&format!("/{api}/namespaces/{namespace}/{plural}"), &object));
}
