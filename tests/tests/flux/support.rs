//! The cluster that the tests share, and an application on it as its tenant sees it.

use std::sync::LazyLock;

use apps_tests::{Access, ChartRepository, Cluster, INSTALLER, Kind, Tenant, definition, examples};
use serde_json::{Value, json};

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::options().flux().start());

/// A public registry, which has the example charts.
pub static REGISTRY: LazyLock<ChartRepository> = LazyLock::new(|| {
    let registry = ChartRepository::oci(&CLUSTER.sandbox, Access::Public);
    examples::publish(&registry);
    registry
});

/// The example kinds.
pub static CACHE: LazyLock<Kind> = LazyLock::new(|| define_example("cache"));
pub static WEBSITE: LazyLock<Kind> = LazyLock::new(|| define_example("website"));

fn define_example(name: &str) -> Kind {
    CLUSTER.define(examples::definitions(&REGISTRY.url).iter().find(|it| it["metadata"]["name"] == name).unwrap())
}

/// A definition without a schema, of a chart that [`ChartRepository::publish`] returned, installed as the installer.
pub fn definition_of(kind: &str, chart: &Value) -> Value {
    let mut definition = definition(kind, &Value::Null);
    let release = json!({"chartRef": null, "chart": chart, "template": {"serviceAccountName": INSTALLER}});
    json_patch::merge(&mut definition["spec"]["release"], &release);
    definition
}

/// An application called `a`, in a new namespace with an installer, of a tenant who has rights on its kind alone.
pub struct App<'a> {
    pub tenant: Tenant<'a>,
    pub path: String,
    cluster: &'a Cluster,
}

impl<'a> App<'a> {
    /// On the shared cluster. It does not wait.
    pub fn create(kind: &Kind, spec: Value) -> Self {
        Self::create_on(&CLUSTER, kind, spec)
    }

    pub fn create_on(cluster: &'a Cluster, kind: &Kind, spec: Value) -> Self {
        let tenant = cluster.tenant(&[kind]);
        cluster.installer(&tenant.namespace);
        tenant.client.post(&kind.collection(&tenant.namespace), &kind.object("a", spec)).expect(201);
        Self { path: kind.path(&tenant.namespace, "a"), tenant, cluster }
    }

    /// Waits until `Ready` has this status at the present generation, and returns the object.
    #[track_caller]
    pub fn wait_ready(&self, status: &str) -> Value {
        self.tenant.client.wait_condition(&self.path, "Ready", status)
    }

    #[track_caller]
    pub fn patch(&self, patch: &Value) -> Value {
        self.tenant.client.merge_patch(&self.path, patch).ok()
    }

    /// Sets one of the annotations in `apps.example.io`.
    #[track_caller]
    pub fn annotate(&self, name: &str, value: &str) -> Value {
        self.patch(&json!({"metadata": {"annotations": {format!("apps.example.io/{name}"): value}}}))
    }

    /// What an administrator sees of a resource in its namespace. `api` is `api/v1` or `apis/<group>/<version>`.
    pub fn list(&self, api: &str, resource: &str) -> Vec<Value> {
        let list = self.cluster.admin.get(&format!("/{api}/namespaces/{}/{resource}", self.tenant.namespace)).ok();
        list["items"].as_array().unwrap().clone()
    }

    /// Waits until its namespace has exactly so many pods, all ready, and returns them.
    #[track_caller]
    pub fn wait_pods(&self, count: usize) -> Vec<Value> {
        apps_tests::wait_for(&format!("{count} ready pods in {}", self.tenant.namespace), || {
            let pods = self.list("api/v1", "pods");
            let ready = pods.iter().all(|pod| apps_tests::condition(pod, "Ready")["status"] == "True");
            (ready && pods.len() == count).then_some(pods)
        })
    }

    /// How many revisions Helm has on record.
    pub fn revisions(&self) -> usize {
        self.list("api/v1", "secrets?labelSelector=owner=helm").len()
    }
}
