//! `import resource` and `import crd`.

use apps_tests::Cluster;
use serde_json::{Value, json};

use crate::support::*;

fn import_from(what: &str, source: &str, kind: &str) -> apps_tests::Run {
    online(&["import", what, source, "--kind", kind, "-o", "json"]).args(&TARGET)
}

#[test]
fn a_kind_from_deployments_takes_what_kubectl_creates_and_defaults_the_protocol() {
    let definition = import_from("resource", "deployments.apps", "Workload").json();
    let (workloads, namespace) = (CLUSTER.define(&definition), CLUSTER.namespace());
    let create = ["create", "deployment", "web", "--image=web", "--port=8080", "--dry-run=client", "-o", "json"];
    let spec = CLUSTER.kubectl(&create).json()["spec"].take();
    let post =
        |spec: &Value| CLUSTER.admin.post(&workloads.collection(&namespace), &workloads.object("web", spec.clone()));

    for (pointer, wrong, says) in [
        (
            "/template/spec",
            json!({"tolerations": [{"key": "gpu:NoSchedule"}]}),
            "spec.template.spec.tolerations[0].key",
        ),
        ("/template/spec", json!({"nodeSelector": {"a b": "c"}}), "spec.template.spec.nodeSelector"),
        (
            "/template/spec",
            json!({"containers": [{"image": "web"}]}),
            "spec.template.spec.containers[0].name: Required",
        ),
        ("/template/spec/containers/0", json!({"ports": [{"containerPort": 1}, {"containerPort": 1}]}), "Duplicate"),
        ("/strategy", json!({"rollingUpdate": {"maxSurge": true}}), "spec.strategy.rollingUpdate.maxSurge"),
        ("", json!({"replica": 1}), "replica"),
    ] {
        let mut broken = spec.clone();
        broken.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(wrong.as_object().unwrap().clone());
        assert_says(&post(&broken).refused(422), &[says]);
    }

    post(&spec).expect(201);
    let container =
        &CLUSTER.admin.get(&workloads.path(&namespace, "web")).ok()["spec"]["template"]["spec"]["containers"][0];
    let expected =
        json!({"name": "web", "image": "web", "resources": {}, "ports": [{"containerPort": 8080, "protocol": "TCP"}]});
    assert_eq!(container, &expected);
    let explained = CLUSTER.kubectl(&["explain", "workloads.spec.template.spec.containers.ports.protocol"]).ok();
    assert_says(&explained, &["UDP"]);
}

#[test]
fn a_resource_is_named_as_kubectl_names_it() {
    let services = import_from("resource", "services", "Endpoint").ok();
    for name in ["svc", "Service", "services.v1"] {
        assert!(import_from("resource", name, "Endpoint").ok() == services, "{name}");
    }
    let budgets = import_from("resource", "poddisruptionbudgets.v1.policy", "Budget").json();
    assert!(schema_of(&budgets, "openAPISchema")["properties"]["minAvailable"].is_object());
    assert_says(
        &import_from("resource", "nothings.apps", "A").output().expect(2).stderr,
        &["no resource nothings.apps"],
    );
    assert_says(&import_from("resource", "configmaps", "A").output().expect(1).stderr, &["no spec for ConfigMap"]);
}

fn crd(kind: &str) -> Value {
    let text = json!({"type": "string"});
    let toleration = json!({"key": text, "operator": text, "effect": text, "tolerationSeconds": {"type": "integer"}});
    let mut crd = Cluster::twin_crd(
        kind,
        &json!({
            "type": "object",
            "properties": {
                "size": {"type": "integer", "default": 3, "x-kubernetes-validations": [{"rule": "self >= oldSelf"}]},
                "zones": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
                "pools.v1": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "object", "properties": toleration}}},
            },
        }),
    );
    let version = &mut crd["spec"]["versions"][0];
    version["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] =
        json!([{"rule": "self.metadata.name != 'reserved'"}, {"rule": "!has(self.status) || true"}]);
    version["subresources"]["scale"] = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    version["additionalPrinterColumns"] = json!([
        {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
        {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    ]);
    crd
}

#[test]
fn a_crd_brings_its_defaults_list_types_rules_and_columns() {
    CLUSTER.install_crd(&crd("Queue"));
    let imported = import_from("crd", "queues.native.example.io", "Broker").output().expect(0);
    assert_says(&imported.stderr, &["left out a rule that reads the status"]);
    assert_eq!(import_from("crd", "-", "Broker").stdin(crd("Queue").to_string()).ok(), imported.stdout);

    let (brokers, namespace) = (CLUSTER.define(&serde_json::from_str(&imported.stdout).unwrap()), CLUSTER.namespace());
    let post = |name, spec| CLUSTER.admin.post(&brokers.collection(&namespace), &brokers.object(name, spec));
    assert_eq!(post("a", json!({})).expect(201)["spec"], json!({"size": 3}));
    CLUSTER.admin.merge_patch(&brokers.path(&namespace, "a"), &json!({"spec": {"size": 2}})).expect(422);
    post("reserved", json!({})).expect(422);
    post("b", json!({"zones": ["x", "x"]})).expect(422);
    post("b", json!({"pools.v1": {"gpu": [{"effect": "Never"}]}})).expect(422);
    CLUSTER.kubectl(&["scale", "broker/a", "--replicas=5", "-n", &namespace]).ok();
    let table = CLUSTER.kubectl(&["get", "brokers", "-n", &namespace]).ok();
    assert!(table.contains("SIZE") && !table.contains("PHASE"), "{table}");
}

#[test]
fn known_map_keys_get_their_default_and_the_rest_a_warning() {
    let list = |keys: [&str; 2]| {
        json!({
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys,
            "items": {"type": "object", "required": [keys[0]], "properties": {keys[0]: {"type": "integer"}, keys[1]: {"type": "string"}}},
        })
    };
    let spec =
        json!({"type": "object", "properties": {"ports": list(["port", "protocol"]), "disks": list(["slot", "bus"])}});
    let source = file(Cluster::twin_crd("Box", &spec).to_string());
    let output = offline(&["import", "crd", &source, "--kind=App", "-o=json"]).args(&TARGET).output().expect(0);
    let hints = &serde_json::from_str::<Value>(&output.stdout).unwrap()["spec"]["application"]["hints"];
    assert_eq!(hints, &json!([{"path": ".ports[*].protocol", "schema": {"default": "TCP"}}]));
    assert_says(&output.stderr, &["/properties/disks", "atomic"]);
    assert!(!output.stderr.contains("/properties/ports"), "{}", output.stderr);
}

#[test]
fn among_several_crds_the_kind_chooses() {
    let source = file(format!("{}\n---\n{}", Cluster::twin_crd("Other", &json!({"type": "object"})), crd("Queue")));
    let run = |args: &[&str]| offline(&["import", "crd", &source]).args(&TARGET).args(args).output();
    assert_says(&run(&["--kind=Queue"]).expect(0).stdout, &["zones"]);
    assert_says(&run(&["--kind=App"]).expect(2).stderr, &["Other, Queue"]);
    assert_says(&run(&["--kind=Queue", "--version=v9"]).expect(2).stderr, &["only v1alpha1"]);
}
