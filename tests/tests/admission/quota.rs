//! Object counts in ResourceQuotas, and the namespace's life.

use serde_json::{Value, json};

use crate::twins::{CLUSTER, KINDS, Twins, object, with};

impl Twins {
    fn quota(&self, name: &str, limit: u32, more: Value) {
        let hard: Value = KINDS.iter().map(|kind| (format!("count/{}", kind.resource()), limit.to_string())).collect();
        let metadata = json!({"name": name, "namespace": self.namespace()});
        let spec = with(json!({"hard": hard}), more);
        CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec}));
    }

    fn used(&self, name: &str) -> [Value; 2] {
        let quota = CLUSTER.admin.get(&format!("/api/v1/namespaces/{}/resourcequotas/{name}", self.namespace())).ok();
        KINDS.each_ref().map(|kind| quota["status"]["used"][format!("count/{}", kind.resource())].clone())
    }

    /// A quota of none shows when every server has seen it. Then it is raised.
    fn enforce_quota(&self, name: &str, limit: u32) {
        self.quota(name, 0, json!({}));
        self.wait("probe", json!({}), |outcome| outcome.message().contains(&format!("exceeded quota: {name}")));
        self.quota(name, limit, json!({}));
        self.wait("probe", json!({}), |outcome| outcome.code == 201);
    }
}

#[test]
fn a_count_is_enforced_and_freed_by_a_delete() {
    let twins = Twins::new();
    twins.quota("scoped", 0, json!({"scopes": ["NotTerminating"]}));
    twins.enforce_quota("loose", 10);
    twins.enforce_quota("tight", 2);
    twins.dry_run("a", json!({})).ok();
    twins.create("a", json!({"replicas": 101})).refused(422, "replicas");
    assert_eq!(twins.used("tight"), ["0", "0"]);

    twins.create("a", json!({})).ok();
    twins.create("b", json!({})).ok();
    twins.create("c", json!({})).refused(403, "exceeded quota: tight, requested: count/caches.apps.example.io=1");
    let path = |kind: &apps_tests::Kind, name| kind.path(twins.namespace(), name);
    twins
        .same(|client, kind| client.apply(&path(kind, "c"), "test", &object(kind, "c", json!({}))))
        .refused(403, "exceeded");
    twins.same(|client, kind| client.merge_patch(&path(kind, "a"), &json!({"spec": {"replicas": 2}}))).ok();
    assert_eq!([twins.used("loose"), twins.used("tight")], [["2", "2"], ["2", "2"]]);

    twins.same(|client, kind| client.delete(&path(kind, "a"))).ok();
    twins.wait("c", json!({}), |outcome| outcome.code == 201);
}

#[test]
fn a_count_is_exact_under_concurrent_creates_through_two_replicas() {
    let (twins, kind) = (Twins::new(), &KINDS[0]);
    twins.enforce_quota("few", 7);
    let collection = kind.collection(twins.namespace());
    let create = |index: usize| {
        CLUSTER.replicas[index % 2].admin.post(&collection, &object(kind, &format!("c{index}"), json!({}))).code
    };
    let mut codes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..24).map(|index| scope.spawn(move || create(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("it has a reply")).collect()
    });
    codes.sort_unstable();
    assert_eq!(codes, [[201; 7].as_slice(), &[403; 17]].concat());
    assert_eq!(CLUSTER.admin.get(&collection).ok()["items"].as_array().map(Vec::len), Some(7));
    assert_eq!(twins.used("few")[0], "7");
}

#[test]
fn a_missing_or_terminating_namespace_refuses_creates() {
    let twins = Twins::new();
    let create = |namespace: &str| {
        twins.same(|_, kind| CLUSTER.admin.post(&kind.collection(namespace), &object(kind, "a", json!({}))))
    };
    create("nowhere").refused(404, "namespaces \"nowhere\" not found");

    let held = json!({"metadata": {"name": "held", "finalizers": ["example.io/hold"]}});
    let namespace = format!("/api/v1/namespaces/{}", twins.namespace());
    CLUSTER.admin.post(&format!("{namespace}/configmaps"), &held).ok();
    CLUSTER.admin.delete(&namespace).ok();
    twins.wait("a", json!({}), |outcome| outcome.message().starts_with("caches.") && outcome.code == 403);
    let refusal = create(twins.namespace());
    refusal.refused(403, "because it is being terminated");
    assert_eq!(refusal.body["details"]["causes"][0]["reason"], "NamespaceTerminating");
}
