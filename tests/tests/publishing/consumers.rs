//! The programs that read our documents, each asked to prove that it did.

use std::fs;

use apps_tests::{Cluster, Kind, wait_for, wait_until};
use serde_json::{Value, json};

/// kube-controller-manager type-checks a policy against no more kinds than this.
const KINDS_PER_POLICY: usize = 10;

/// A ValidatingAdmissionPolicy on these kinds. Without a binding it is type-checked and never enforced.
pub fn policy(cluster: &Cluster, kinds: &[Kind], expression: &str) -> Value {
    let plurals: Vec<_> = kinds.iter().map(|kind| &kind.plural).collect();
    let rule = json!({"apiGroups": [kinds[0].group], "apiVersions": [kinds[0].version], "operations": ["CREATE"], "resources": plurals});
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": cluster.sandbox.unique("policy")},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]},
    })
}

/// Waits until the v3 index leads to a document with this kind.
pub fn wait_published(cluster: &Cluster, kind: &Kind) {
    wait_until("the kind is in OpenAPI v3", || {
        let index = cluster.admin.get("/openapi/v3").ok();
        let url = index["paths"][format!("apis/{}", kind.api_version())]["serverRelativeURL"].as_str();
        url.is_some_and(|url| cluster.admin.get(url).text().contains(&format!("/{}\"", kind.plural)))
    });
}

/// Starts a check, and returns what waits for its warnings.
fn start_type_check(cluster: &Cluster, kinds: &[Kind], expression: &str) -> impl FnOnce() -> String {
    let path = cluster.path_of(&cluster.apply(&policy(cluster, kinds, expression)));
    move || {
        let status = wait_for("the policy is type-checked", || {
            assert!(cluster.controller_manager.is_running(), "{}", cluster.controller_manager.log_tail());
            Some(cluster.admin.get(&path).ok()["status"].take()).filter(|status| status["observedGeneration"] == 1)
        });
        let warnings = status["typeChecking"]["expressionWarnings"].as_array().into_iter().flatten();
        warnings.filter_map(|warning| warning["warning"].as_str()).collect()
    }
}

/// What kube-controller-manager has to say about an expression on these kinds.
pub fn type_check(cluster: &Cluster, kinds: &[Kind], expression: &str) -> String {
    wait_published(cluster, &kinds[kinds.len() - 1]);
    start_type_check(cluster, kinds, expression)()
}

/// kube-controller-manager says nothing when it cannot read a schema, so each kind must earn a warning.
pub fn assert_type_checked(cluster: &Cluster, kinds: &[Kind]) {
    wait_published(cluster, &kinds[kinds.len() - 1]);
    let start = |some| (some, start_type_check(cluster, some, "object.spec.noSuchField == 1"));
    for (some, finish) in kinds.chunks(KINDS_PER_POLICY).map(start).collect::<Vec<_>>() {
        let warnings = finish();
        for kind in some {
            let own = warnings.lines().find(|line| line.contains(&format!("Kind={}:", kind.kind)));
            assert!(
                own.is_some_and(|line| line.contains("undefined field 'noSuchField'")),
                "{}: {warnings}",
                kind.kind
            );
        }
    }
    assert!(cluster.controller_manager.is_ready());
}

/// Waits until the cluster's v2 document has these kinds, in the encoding that clients ask for.
pub fn wait_merged(cluster: &Cluster, kinds: &[Kind]) {
    wait_until("the kinds are in the merged OpenAPI v2", || {
        let protobuf = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
        let reply = cluster.admin.request("GET", "/openapi/v2").header("Accept", protobuf).send();
        assert_eq!(reply.code, 200, "{}", cluster.apiserver.log_tail());
        assert!(reply.header("Content-Type").is_some_and(|it| it.contains("protobuf")));
        let text = String::from_utf8_lossy(&reply.body);
        kinds.iter().all(|kind| text.contains(&format!("io.example.apps.v1alpha1.{}List", kind.kind)))
    });
}

/// A `List` makes kubectl and Helm parse the whole of the merged v2.
fn assert_unrelated_list_applies(cluster: &Cluster) {
    let list = |name: &str| {
        let item = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        json!({"apiVersion": "v1", "kind": "List", "items": [item]}).to_string()
    };
    let namespace = cluster.namespace();
    cluster.kubectl(&["apply", "-n", &namespace, "-f-"]).stdin(list("by-kubectl")).ok();

    let chart = cluster.sandbox.folder().join(&namespace);
    fs::create_dir_all(chart.join("templates")).expect("the sandbox is writable");
    for (file, text) in [
        ("Chart.yaml", "{apiVersion: v2, name: list, version: 1.0.0}".into()),
        ("templates/list.yaml", list("by-helm")),
    ] {
        fs::write(chart.join(file), text).expect("the sandbox is writable");
    }
    cluster.helm(&["install", "-n", &namespace, "list"]).args(&[chart]).ok();
    for name in ["by-kubectl", "by-helm"] {
        cluster.admin.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}")).ok();
    }
}

pub fn assert_cluster_is_unharmed(cluster: &Cluster, kinds: &[Kind]) {
    wait_merged(cluster, kinds);
    assert_unrelated_list_applies(cluster);
    std::thread::scope(|scope| {
        scope.spawn(|| assert_type_checked(cluster, kinds));
        for kind in kinds {
            let explained = cluster.kubectl(&["explain", &kind.resource(), "--recursive"]).ok();
            assert!(
                ["  metadata\t", "  spec\t", "  status\t"].iter().all(|field| explained.contains(field)),
                "{explained}"
            );
        }
    });
    cluster.kubectl(&["explain", &kinds[0].resource(), "--recursive", "--output=plaintext-openapiv2"]).ok();
}
