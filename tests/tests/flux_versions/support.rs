//! A chart with versions, its definition, and its applications in one tenant's namespace.

use std::sync::LazyLock;

use apps_tests::{Access, ChartRepository, Cluster, INSTALLER, Kind, Reply, Tenant, condition, definition, wait_until};
use serde_json::{Value, json};

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::options().flux().start());

pub const PIN: &str = "apps.example.io/chart-version";
pub const BROKEN: &str = r#"{{ fail "no luck" }}"#;

/// A template that shows the chart's version and the value `key`, and fails without that.
pub fn showing(key: &str) -> String {
    let data =
        format!("{{version: '{{{{ .Chart.Version }}}}', value: '{{{{ required \"no {key}\" .Values.{key} }}}}'}}");
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{{{{ .Release.Name }}}}'}}, data: {data}}}")
}

/// The part of a definition's `spec` for an API of these string fields.
pub fn api(fields: &Value) -> Value {
    json!({"application": {"openAPISchema": json!({"type": "object", "properties": fields}).to_string()}})
}

pub struct Product<'a> {
    pub cluster: &'a Cluster,
    pub kind: Kind,
    pub tenant: Tenant<'a>,
    pub repository: ChartRepository,
}

impl<'a> Product<'a> {
    /// A kind at 1.0.0, which shows the value `level`.
    pub fn new(cluster: &'a Cluster, kind: &str, patch: &Value) -> Self {
        let repository = ChartRepository::classic(&cluster.sandbox, Access::Public);
        repository.publish("app", "1.0.0", &[("templates/all.yaml", &showing("level"))]);
        let kind = define(cluster, kind, &repository, "1.0.0", patch);
        let tenant = cluster.tenant(&[&kind]);
        cluster.installer(&tenant.namespace);
        Self { cluster, kind, tenant, repository }
    }

    /// Publishes a version, and applies its definition with a patch of `spec`.
    pub fn release(&self, version: &str, template: &str, patch: &Value) {
        self.repository.publish("app", version, &[("templates/all.yaml", template)]);
        self.apply(version, patch);
    }

    pub fn apply(&self, version: &str, patch: &Value) {
        define(self.cluster, &self.kind.kind, &self.repository, version, patch);
    }

    pub fn definition_path(&self) -> String {
        self.cluster.definition_path(&self.kind.kind.to_lowercase())
    }

    /// Waits until `RolledOut` has this reason for the present generation, and returns the definition.
    #[track_caller]
    pub fn wait_rollout(&self, reason: &str) -> Value {
        self.cluster.admin.wait_object(&self.definition_path(), reason, |definition| {
            let rolled_out = condition(definition, "RolledOut");
            rolled_out["reason"] == reason && rolled_out["observedGeneration"] == definition["metadata"]["generation"]
        })
    }

    /// Runs the command that `RolledOut` ends with, once it has this reason.
    pub fn follow_advice(&self, reason: &str) {
        let definition = self.wait_rollout(reason);
        let (_, arguments) =
            condition(&definition, "RolledOut")["message"].as_str().unwrap().rsplit_once("kubectl ").unwrap();
        self.cluster.kubectl(&Vec::from_iter(arguments.split(' '))).ok();
    }

    pub fn path(&self, name: &str) -> String {
        self.kind.path(&self.tenant.namespace, name)
    }

    pub fn create(&self, name: &str, patch: &Value) -> Reply {
        let mut object = self.kind.object(name, json!({}));
        json_patch::merge(&mut object, patch);
        self.tenant.client.post(&self.kind.collection(&self.tenant.namespace), &object)
    }

    /// Creates these with the level `info`, and waits until all are ready.
    pub fn install(&self, names: &[impl AsRef<str>]) {
        names.iter().for_each(|name| drop(self.create(name.as_ref(), &json!({"spec": {"level": "info"}})).expect(201)));
        self.wait_all_ready();
    }

    pub fn wait_all_ready(&self) {
        let is_ready = |it: &Value| {
            let ready = condition(it, "Ready");
            ready["status"] == "True" && ready["observedGeneration"] == it["metadata"]["generation"]
        };
        wait_until("all to be ready", || self.objects().iter().all(is_ready));
    }

    pub fn objects(&self) -> Vec<Value> {
        items(&self.tenant.client.get(&self.kind.collection(&self.tenant.namespace)))
    }

    pub fn patch(&self, name: &str, patch: &Value) -> Reply {
        self.tenant.client.merge_patch(&self.path(name), patch)
    }

    pub fn pin(&self, name: &str, version: Option<&str>) -> Reply {
        self.patch(name, &json!({"metadata": {"annotations": {PIN: version}}}))
    }

    /// Waits until `UpToDate` has this reason, and returns its message.
    #[track_caller]
    pub fn wait_up_to_date(&self, name: &str, reason: &str) -> String {
        let object = self
            .tenant
            .client
            .wait_object(&self.path(name), reason, |it| condition(it, "UpToDate")["reason"] == reason);
        condition(&object, "UpToDate")["message"].as_str().unwrap().to_owned()
    }

    /// Waits until Helm has installed this version of the chart with this value.
    #[track_caller]
    pub fn wait_installed(&self, name: &str, version: &str, value: &str) {
        let path =
            format!("/api/v1/namespaces/{}/configmaps/{}-{name}", self.tenant.namespace, self.kind.kind.to_lowercase());
        let expected = json!({"version": version, "value": value});
        self.cluster.admin.wait_object(&path, &expected.to_string(), |it| it["data"] == expected);
    }

    pub fn releases_path(&self) -> String {
        Kind::releases().collection(&self.tenant.namespace)
    }

    /// The objects whose releases have this version of the chart.
    pub fn on(&self, version: &str) -> Vec<String> {
        let releases = items(&self.cluster.admin.get(&self.releases_path()));
        releases.iter().filter(|release| has_version(release, version)).map(object_name).collect()
    }
}

pub fn has_version(release: &Value, version: &str) -> bool {
    let source = release["spec"]["chartRef"]["name"].as_str().unwrap();
    source.starts_with(&format!("app-{}-", version.replace('.', "-")))
}

pub fn object_name(release: &Value) -> String {
    release["metadata"]["labels"]["apps.example.io/application.name"].as_str().unwrap().to_owned()
}

pub fn items(list: &Reply) -> Vec<Value> {
    serde_json::from_value(list.ok()["items"].take()).unwrap()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

fn define(cluster: &Cluster, kind: &str, repository: &ChartRepository, version: &str, patch: &Value) -> Kind {
    let mut definition = definition(kind, &Value::Null);
    let chart = json!({"repository": repository.url, "name": "app", "version": version});
    let template = json!({"serviceAccountName": INSTALLER, "upgrade": {"strategy": {"retryInterval": "2s"}}});
    json_patch::merge(
        &mut definition["spec"],
        &json!({"release": {"chartRef": null, "chart": chart, "template": template}}),
    );
    json_patch::merge(&mut definition["spec"], patch);
    cluster.define(&definition)
}
