//! One kind of ours and its native twin, and requests that must end alike on both.

use std::sync::LazyLock;

use apps_tests::{Client, Cluster, Kind, NAME, NAMESPACE, Reply, Tenant, definition, wait_until};
use serde_json::{Value, json};

pub const API_VERSION: &str = "admissionregistration.k8s.io/v1";
pub const MUTATING_API_VERSION: &str = "admissionregistration.k8s.io/v1beta1";

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let served = format!("--runtime-config={MUTATING_API_VERSION}=true");
    // Without the second gate, Kubernetes 1.30 drops those fields of a Pod unchecked.
    let gates = "--feature-gates=MutatingAdmissionPolicy=true,MatchLabelKeysInPodAffinity=true";
    let options = Cluster::options().apiserver_args(&[gates, &served]);
    options.replicas(2).server_args(&["--default-service-account=default"]).start()
});

/// Ours, then the native one.
pub static KINDS: LazyLock<[Kind; 2]> = LazyLock::new(|| {
    let port = json!({
        "type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "port": {"type": "integer"}},
    });
    let schema = json!({"type": "object", "properties": {
        "replicas": {"type": "integer", "maximum": 100, "default": 1},
        "note": {"type": "string"},
        "backup": {"type": "object", "properties": {"keep": {"type": "integer", "default": 7}}},
        "tags": {"type": "array", "items": {"type": "string"}},
        "ports": {"type": "array", "items": port, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    }});
    let mut ours = definition("Cache", &schema);
    ours["spec"]["application"]["scale"] = json!({"specReplicasPath": ".spec.replicas"});
    let mut crd = Cluster::twin_crd("Cache", &schema);
    crd["spec"]["versions"][0]["subresources"]["scale"] =
        json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    CLUSTER.install_crd(&crd);
    let kinds = [CLUSTER.define(&ours), Kind::new(Cluster::TWIN_GROUP, "v1alpha1", "Cache", "caches")];
    // The quota controller would otherwise take 30 s to discover them.
    CLUSTER.controller_manager.restart();
    kinds
});

/// What a client sees, less what differs between any two objects.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub code: u16,
    pub warnings: Vec<String>,
    pub body: Value,
}

impl Outcome {
    pub fn of(reply: &Reply) -> Self {
        let mut body = comparable(&reply.json());
        if reply.code < 300 && !body["spec"].is_object() {
            // What a delete returns is the conformance suite's affair.
            body = Value::Null;
        }
        Self { code: reply.code, warnings: reply.warnings(), body }
    }

    #[track_caller]
    pub fn refused(&self, code: u16, text: &str) {
        assert!(self.code == code && self.message().contains(text), "expected {code} with {text:?}: {self:#?}");
    }

    #[track_caller]
    pub fn ok(&self) -> &Value {
        assert!(self.code < 300, "expected success: {self:#?}");
        &self.body
    }

    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }
}

pub fn comparable(value: &Value) -> Value {
    let text = value.to_string().replace(Cluster::TWIN_GROUP, &CLUSTER.group);
    let mut value: Value = serde_json::from_str(&text).expect("it is still JSON");
    if value["spec"].is_object() {
        value["status"] = Value::Null;
        let is_scale = value["kind"] == "Scale";
        let metadata = value["metadata"].as_object_mut().expect("an object has metadata");
        metadata.retain(|field, _| !(is_scale && field == "managedFields"));
        for field in ["uid", "resourceVersion", "creationTimestamp", "managedFields"] {
            metadata.entry(field).and_modify(|value| *value = "set".into());
        }
    }
    value
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().expect("an object").extend(more.as_object().cloned().expect("an object"));
    base
}

pub fn rule(operations: &[&str], resources: &[&str]) -> Value {
    let groups = KINDS.each_ref().map(|kind| &kind.group);
    json!({"apiGroups": groups, "apiVersions": ["*"], "operations": operations, "resources": resources})
}

/// An object that the rules of one case apply to.
pub fn object(kind: &Kind, case: &str, spec: Value) -> Value {
    let mut object = kind.object(case, spec);
    object["metadata"]["labels"] = json!({"case": case});
    object
}

/// A tenant and a namespace. What a test binds applies to this namespace only, and by default to one case's objects.
pub struct Twins {
    pub tenant: Tenant<'static>,
}

impl Twins {
    pub fn new() -> Self {
        let tenant = CLUSTER.tenant(&KINDS.each_ref());
        KINDS.iter().for_each(|kind| tenant.grant(&["*"], &kind.group, "caches/scale"));
        let account = format!("/api/v1/namespaces/{}/serviceaccounts/default", tenant.namespace);
        wait_until("the account that Flux installs as", || CLUSTER.admin.get(&account).code == 200);
        Self { tenant }
    }

    pub fn namespace(&self) -> &str {
        &self.tenant.namespace
    }

    pub fn selectors(&self, case: &str) -> Value {
        json!({
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace()}},
            "objectSelector": {"matchLabels": {"case": case}},
        })
    }

    pub fn install(&self, api_version: &str, kind: &str, case: &str, fields: Value) {
        let name = format!("{}-{case}", self.namespace());
        CLUSTER.apply(&with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), fields));
    }

    /// A policy and its binding. `phase` is `Validating` or `Mutating`.
    pub fn bind(&self, phase: &str, case: &str, mut policy: Value, binding: Value) {
        let api_version = if phase == "Mutating" { MUTATING_API_VERSION } else { API_VERSION };
        let operations: &[&str] = if phase == "Mutating" { &["CREATE", "UPDATE"] } else { &["*"] };
        let constraints = with(self.selectors(case), json!({"resourceRules": [rule(operations, &["caches"])]}));
        policy["matchConstraints"] = with(constraints, policy.get("matchConstraints").cloned().unwrap_or(json!({})));
        let binding = with(json!({"policyName": format!("{}-{case}", self.namespace())}), binding);
        self.install(api_version, &format!("{phase}AdmissionPolicy"), case, json!({"spec": policy}));
        self.install(api_version, &format!("{phase}AdmissionPolicyBinding"), case, json!({"spec": binding}));
    }

    /// Lets the server read a kind everywhere, for policies' parameters.
    pub fn grant_server(&self, group: &str, resource: &str) {
        let api_version = "rbac.authorization.k8s.io/v1";
        let rules = json!({"rules": [{"apiGroups": [group], "resources": [resource], "verbs": ["list", "watch"]}]});
        self.install(api_version, "ClusterRole", resource, rules);
        let binding = json!({
            "roleRef": {"kind": "ClusterRole", "name": format!("{}-{resource}", self.namespace())},
            "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
        });
        self.install(api_version, "ClusterRoleBinding", resource, binding);
        CLUSTER.wait_allowed(&format!("system:serviceaccount:{NAMESPACE}:{NAME}"), "watch", "", group, resource);
    }

    /// Waits until kube-apiserver and every replica answer a dry-run create of this case as `done` wants.
    pub fn wait(&self, case: &str, spec: Value, done: impl Fn(&Outcome) -> bool) {
        let replicas = CLUSTER.replicas.iter().map(|replica| (&replica.admin, &KINDS[0]));
        for (client, kind) in replicas.chain([(&CLUSTER.admin, &KINDS[1])]) {
            let path = format!("{}?dryRun=All", kind.collection(self.namespace()));
            let what = format!("{case} to take effect on {}", kind.resource());
            wait_until(&what, || done(&Outcome::of(&client.post(&path, &object(kind, case, spec.clone())))));
        }
    }

    pub fn each(&self, request: impl Fn(&Client, &Kind) -> Reply) -> [Outcome; 2] {
        KINDS.each_ref().map(|kind| Outcome::of(&request(&self.tenant.client, kind)))
    }

    #[track_caller]
    pub fn same(&self, request: impl Fn(&Client, &Kind) -> Reply) -> Outcome {
        let [ours, native] = self.each(request);
        assert!(ours == native, "ours: {ours:#?}\nnative: {native:#?}");
        ours
    }

    pub fn post(&self, kind: &Kind, query: &str, case: &str, spec: &Value) -> Reply {
        self.tenant
            .client
            .post(&format!("{}{query}", kind.collection(self.namespace())), &object(kind, case, spec.clone()))
    }

    #[track_caller]
    pub fn create(&self, case: &str, spec: Value) -> Outcome {
        self.same(|_, kind| self.post(kind, "", case, &spec))
    }

    #[track_caller]
    pub fn dry_run(&self, case: &str, spec: Value) -> Outcome {
        self.same(|_, kind| self.post(kind, "?dryRun=All", case, &spec))
    }

    /// Makes a write of each sort that sets `replicas`, to an object of this case that exists, and one by that name
    /// with `-new`. Then deletes. Returns each outcome by the name of its verb.
    pub fn every_verb(&self, case: &str, replicas: u32) -> Vec<(&'static str, Outcome)> {
        let spec = json!({"replicas": replicas});
        let path = |kind: &Kind| kind.path(self.namespace(), case);
        let named = |kind: &Kind, suffix: &str| {
            let mut object = object(kind, case, spec.clone());
            object["metadata"]["name"] = format!("{case}{suffix}").into();
            object
        };
        type Verb<'a> = &'a dyn Fn(&Client, &Kind) -> Reply;
        let verbs: [(&str, Verb); 8] = [
            ("create", &|client, kind| client.post(&kind.collection(self.namespace()), &named(kind, "-new"))),
            ("create by apply", &|client, kind| {
                client.apply(&(path(kind) + "-applied"), "test", &named(kind, "-applied"))
            }),
            ("update", &|client, kind| {
                client.put(&path(kind), &with(client.get(&path(kind)).ok(), json!({"spec": spec})))
            }),
            ("patch", &|client, kind| client.merge_patch(&path(kind), &json!({"spec": {"replicas": replicas + 1}}))),
            ("apply", &|client, kind| client.apply(&(path(kind) + "?force=true"), "test", &named(kind, ""))),
            ("scale", &|client, kind| {
                client.merge_patch(&(path(kind) + "/scale"), &json!({"spec": {"replicas": replicas + 2}}))
            }),
            ("delete", &|client, kind| client.delete(&path(kind))),
            ("deletecollection", &|client, kind| {
                client.delete(&format!(
                    "{}?fieldSelector=metadata.name!={case}-applied",
                    kind.collection(self.namespace())
                ))
            }),
        ];
        verbs.into_iter().map(|(verb, request)| (verb, self.same(request))).collect()
    }
}
