//! One cluster with the same kind served twice.

use std::sync::LazyLock;

use apps_tests::{Cluster, Kind, definition};
use serde_json::{Value, json};

use crate::side::with;

pub struct Fixture {
    pub cluster: Cluster,
    pub ours: Kind,
    pub native: Kind,
}

pub static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let cluster = Cluster::options().replicas(2).apiserver_args(&["--feature-gates=WatchList=true"]).start();
    let (ours, native) = define_twins(&cluster, "Widget", &schema());
    // The garbage collector looks for new kinds only twice a minute.
    cluster.controller_manager.restart();
    Fixture { cluster, ours, native }
});

/// Every list and map type, defaults at each level, and one rule.
pub fn schema() -> Value {
    let string = json!({"type": "string"});
    let set = json!({"type": "array", "items": string, "x-kubernetes-list-type": "set"});
    let port = json!({
        "type": "object",
        "required": ["port"],
        "properties": {"port": {"type": "integer"}, "protocol": {"type": "string", "default": "TCP"}, "name": string},
    });
    let keys = ["port", "protocol"];
    let user = json!({"type": "object", "properties": {"password": string, "roles": set}});
    let backup = json!({"enabled": {"type": "boolean", "default": false}, "schedule": string});
    let immutable = json!([{"rule": "self == oldSelf", "message": "is immutable"}]);
    json!({
        "type": "object",
        "properties": {
            "replicas": {"type": "integer", "minimum": 0, "default": 1},
            "size": {"type": "string", "enum": ["small", "large"]},
            "engine": {"type": "string", "x-kubernetes-validations": immutable},
            "ratio": {"type": "number"},
            "note": {"type": "string", "nullable": true},
            "limit": {"x-kubernetes-int-or-string": true},
            "tags": set,
            "args": {"type": "array", "items": string},
            "ports": {"type": "array", "items": port, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys},
            "users": {"type": "object", "additionalProperties": user},
            "backup": {"type": "object", "properties": backup},
            "placement": {"type": "object", "additionalProperties": string, "x-kubernetes-map-type": "atomic"},
            "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        },
    })
}

/// Defines or redefines `kind` on both sides, and returns ours and the native one.
pub fn define_twins(cluster: &Cluster, kind: &str, schema: &Value) -> (Kind, Kind) {
    let short_names = json!([kind[..3].to_lowercase()]);
    let columns = json!([
        {"name": "Replicas", "type": "integer", "jsonPath": ".spec.replicas"},
        {"name": "Web", "type": "string", "jsonPath": ".spec.ports[?(@.port==80)].name", "description": "Port 80."},
        {"name": "Tags", "type": "string", "jsonPath": ".spec.tags", "priority": 1},
        {"name": "Ratio", "type": "number", "jsonPath": ".spec.ratio"},
        {"name": "Backup", "type": "boolean", "jsonPath": ".spec.backup.enabled"},
    ]);

    let mut ours = definition(kind, schema);
    let application = &mut ours["spec"]["application"];
    application["shortNames"] = short_names;
    application["categories"] = json!(["gadgets"]);
    application["printerColumns"] = columns.clone();
    application["scale"] = json!({"specReplicasPath": ".spec.replicas"});
    if env!("CARGO_CRATE_NAME") == "conformance_computed" {
        // Most changes to `spec` then change no value, and the chart has none of its fields.
        let values = json!({"count": "${spec.?replicas}", "large": "${spec.?size == optional.of('large')}", "name": "${release.name}"});
        json_patch::merge(&mut ours["spec"]["release"], &json!({"mergeSpec": false, "values": values}));
    }

    // The top level of our `spec` is open.
    let mut crd = Cluster::twin_crd(kind, &with(schema, "/x-kubernetes-preserve-unknown-fields", true));
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = columns;
    version["subresources"]["scale"] =
        json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});

    cluster.install_crd(&crd);

    let ours = cluster.define(&ours);
    let native = Kind { group: Cluster::TWIN_GROUP.into(), ..ours.clone() };
    (ours, native)
}
