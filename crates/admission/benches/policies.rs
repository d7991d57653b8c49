//! What admission adds to a write, with nothing bound and with ten policies, loaded from a real control plane.

use std::sync::Arc;
use std::time::Instant;

use apps_admission::{AccessCheck, Admission, Authorizer, Decision, Operation, Request};
use apps_machinery::{ApiError, Resource};
use apps_tests::{Cluster, read_yaml, wait_until};
use futures::future::BoxFuture;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::config::Kubeconfig;
use serde_json::{Value, json};

const GROUP: &str = "apps.example.io";
const WRITES: usize = 20_000;

/// None of the policies asks it.
struct DenyAll;

impl Authorizer for DenyAll {
    fn authorize<'a>(&'a self, _: &'a UserInfo, _: &'a AccessCheck) -> BoxFuture<'a, Decision> {
        Box::pin(async { Decision::default() })
    }
}

fn database(replicas: u32) -> Value {
    json!({
        "apiVersion": format!("{GROUP}/v1alpha1"), "kind": "Postgres",
        "metadata": {"name": "orders", "namespace": "tenant", "labels": {"team": "shop", "cost-center": "42"}},
        "spec": {
            "replicas": replicas, "size": "20Gi", "storageClass": "fast", "image": "mirror.example.com/postgres:17.2",
            "external": true, "allowedRanges": ["10.1.0.0/16", "10.2.0.0/16"], "backup": {"enabled": true},
            "resources": {"cpu": "500m", "memory": "2Gi"},
            "users": {"app": {"password": "correct horse battery"}, "reports": {"password": "staple paper clip"}},
        },
    })
}

fn bind_policies(cluster: &Cluster) {
    let api_version = "admissionregistration.k8s.io/v1";
    let policies = read_yaml("crates/admission/benches/policies.yaml");
    for (index, mut spec) in policies.as_array().into_iter().flatten().cloned().enumerate() {
        let name = format!("policy-{index}");
        let rule = json!({"apiGroups": [GROUP], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
        spec["matchConstraints"] = json!({"resourceRules": [rule]});
        let binding = json!({
            "policyName": name, "validationActions": ["Warn"],
            "matchResources": {"namespaceSelector": {"matchLabels": {"tier": "production"}}},
            "paramRef": {"name": "limits", "parameterNotFoundAction": "Deny"},
        });
        for (kind, spec) in [("ValidatingAdmissionPolicy", spec), ("ValidatingAdmissionPolicyBinding", binding)] {
            cluster.apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}));
        }
    }
}

/// Both phases of an update. Returns how many validations failed.
async fn update(admission: &Admission, resource: &Resource, old: &Value, new: &Value) -> Result<usize, ApiError> {
    let groups = Some(vec!["tenants".to_owned(), "system:authenticated".to_owned()]);
    let request = Request {
        resource,
        subresource: None,
        namespace: "tenant",
        name: "orders",
        operation: Operation::Update,
        old: Some(old),
        dry_run: false,
        user: &UserInfo { username: Some("tenant".to_owned()), groups, ..UserInfo::default() },
        options: &|| json!({}),
    };
    let mut warnings = Vec::new();
    admission.mutate(&request, None, &mut warnings).await?;
    admission.validate(&request, Some(new), &mut warnings).await.map(|()| warnings.len())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::options().replicas(0).start();
    cluster.apply_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: tenant, labels: {tier: production}}}");
    cluster.apply_yaml(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: tenant}, data: {maxReplicas: '5'}}",
    );
    let runtime = tokio::runtime::Runtime::new()?;
    let _context = runtime.enter();
    let client = kube::Client::try_from(Kubeconfig::read_from(&cluster.kubeconfig)?)?;
    let admission = Admission::start(&client, GROUP, Arc::new(DenyAll), &mut Default::default());
    let resource = Resource {
        group: GROUP.into(),
        version: "v1alpha1".into(),
        kind: "Postgres".into(),
        plural: "postgreses".into(),
    };
    let (old, new) = (database(2), database(3));

    let measure = |what: &str| {
        let mut times: Vec<_> = (0..WRITES)
            .map(|_| {
                let start = Instant::now();
                assert_eq!(runtime.block_on(update(&admission, &resource, &old, &new)), Ok(0));
                start.elapsed()
            })
            .collect();
        times.sort();
        println!("{what}: median {:.1?}, 99th percentile {:.1?}", times[WRITES / 2], times[WRITES * 99 / 100]);
    };
    wait_until("admission to load", || admission.is_ready());
    measure("admission with nothing bound");

    bind_policies(&cluster);
    // An empty object fails each of the twelve validations.
    wait_until("all policies", || runtime.block_on(update(&admission, &resource, &old, &json!({}))) == Ok(12));
    measure("admission with ten policies");
    Ok(())
}
