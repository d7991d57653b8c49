//! Other shapes of data: large values, many namespaces, and a chart's own schema.

use apps_tests::{Cluster, Kind, corpus, definition};
use serde_json::{Value, json};

use crate::reads::list;
use crate::report::comparison;
use crate::rig::{Rig, Sides, database, own_schema};
use crate::writes::verbs;

fn sides(cluster: &Cluster, kind: &str) -> Sides {
    [cluster.twin(kind, &own_schema()), cluster.define(&definition(kind, &own_schema()))]
}

/// About 200 KB, in 1,600 map entries.
fn large(index: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let mut text = |length| std::iter::repeat_with(|| random.alphanumeric()).take(length).collect::<String>();
    let users: Value = (0..1600).map(|user| (format!("user{user}"), json!({"password": text(100)}))).collect();
    json!({"users": users})
}

pub fn run(rig: &Rig) {
    let (cluster, tenant) = (&rig.cluster, &rig.tenant);
    comparison("other shapes");

    let (sides_of_large, count, namespace) = (sides(cluster, "Large"), rig.scaled(20), cluster.namespace());
    rig.fill(&sides_of_large, count, |index| (namespace.clone(), large(index)));
    list(rig, &format!("list of {count} objects of 200 KB"), &sides_of_large, |kind| kind.collection(&namespace));
    rig.compare_requests("get, 200 KB", &sides_of_large, count, |kind, index| {
        tenant.get(&kind.path(&namespace, &format!("db-{index}")))
    });
    verbs(rig, "200 KB", &sides_of_large, 1, large);

    let spread = sides(cluster, "Spread");
    let namespaces: Vec<_> = (0..rig.scaled(250)).map(|_| cluster.namespace()).collect();
    rig.fill(&spread, namespaces.len() * 4, |index| (namespaces[index / 4].clone(), database(index)));
    list(rig, &format!("list across {} namespaces of 4", namespaces.len()), &spread, Kind::all);

    // No CRD takes a chart's schema, so the native side checks nothing.
    let mut chart = definition("Chart", &Value::Null);
    let (schema, values) =
        match corpus::configured().and_then(|_| corpus::charts().into_iter().find(|chart| chart.name == "redis")) {
            Some(chart) => (chart.schema, chart.values),
            None => (own_schema().to_string(), "replicas: 1".to_owned()),
        };
    json_patch::merge(&mut chart["spec"]["application"], &json!({"valuesSchema": schema, "chartValues": values}));
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = |index: usize| json!({"architecture": "standalone", "auth": {"password": format!("secret-{index}")}, "replica": {"replicaCount": 2}});
    verbs(rig, "a chart's schema", &[cluster.twin("Chart", &open), cluster.define(&chart)], rig.scaled(20), spec);
}
