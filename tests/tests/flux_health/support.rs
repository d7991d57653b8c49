//! A chart that installs whatever its values list, and applications of it.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use apps_tests::{Access, ChartRepository, Cluster, INSTALLER, Kind, Run, Tenant, Watch, built, condition, definition};
use serde_json::{Value, json};

/// How soon a cause must show, once it is in the cluster.
pub const PROMPTLY: Duration = Duration::from_secs(5);

pub struct Platform {
    pub cluster: Cluster,
    /// The kind `Stack`, of that chart.
    pub stack: Kind,
    chart: Value,
    _repository: ChartRepository,
}

pub static SHARED: LazyLock<Platform> = LazyLock::new(Platform::start);

impl Platform {
    pub fn start() -> Self {
        let cluster = Cluster::options().flux().start();
        let repository = ChartRepository::classic(&cluster.sandbox, Access::Public);
        let template = "{{ range .Values.objects }}\n---\n{{ toJson . }}\n{{ end }}";
        let chart = repository.publish("stack", "1.0.0", &[("templates/all.yaml", template)]);
        let mut platform = Self { cluster, stack: Kind::releases(), chart, _repository: repository };
        platform.stack = platform.define("Stack", &json!({}));
        platform
    }

    /// A kind of the chart, after a patch of the definition's `spec`.
    pub fn define(&self, kind: &str, patch: &Value) -> Kind {
        let mut definition = definition(kind, &Value::Null);
        let release = json!({"chartRef": null, "chart": self.chart, "template": {"serviceAccountName": INSTALLER}});
        json_patch::merge(&mut definition["spec"]["release"], &release);
        json_patch::merge(&mut definition["spec"], patch);
        self.cluster.define(&definition)
    }

    /// The application `a`, not created yet, of a new tenant who has rights on its kind and subresources alone.
    pub fn prepare(&self, kind: &Kind) -> App<'_> {
        let tenant = self.cluster.tenant(&[kind]);
        for subresource in ["resources", "log"] {
            tenant.grant(&["get"], &kind.group, &format!("{}/{subresource}", kind.plural));
        }
        self.cluster.installer(&tenant.namespace);
        let (path, namespace) = (kind.path(&tenant.namespace, "a"), tenant.namespace.clone());
        App { path, namespace, kind: kind.clone(), tenant, cluster: &self.cluster }
    }

    pub fn create(&self, objects: &[Value]) -> App<'_> {
        self.prepare(&self.stack).create(objects)
    }

    pub fn ready(&self, objects: &[Value]) -> App<'_> {
        let app = self.create(objects);
        app.wait_ready();
        app
    }
}

pub struct App<'a> {
    pub tenant: Tenant<'a>,
    pub namespace: String,
    pub path: String,
    pub kind: Kind,
    pub cluster: &'a Cluster,
}

impl App<'_> {
    pub fn create(self, objects: &[Value]) -> Self {
        self.create_another("a", objects);
        self
    }

    /// Returns its path.
    pub fn create_another(&self, name: &str, objects: &[Value]) -> String {
        let object = self.kind.object(name, json!({"objects": objects}));
        self.tenant.client.post(&self.kind.collection(&self.namespace), &object).expect(201);
        self.kind.path(&self.namespace, name)
    }

    pub fn set(&self, objects: &[Value]) -> Value {
        self.tenant.client.merge_patch(&self.path, &json!({"spec": {"objects": objects}})).ok()
    }

    pub fn annotate(&self, name: &str, value: &str) {
        let annotations = json!({format!("apps.example.io/{name}"): value});
        self.tenant.client.merge_patch(&self.path, &json!({"metadata": {"annotations": annotations}})).ok();
    }

    #[track_caller]
    pub fn wait_ready(&self) -> Value {
        self.tenant.client.wait_condition(&self.path, "Ready", "True")
    }

    /// Waits until it is not ready, and `Ready` says all these words. Returns the object.
    #[track_caller]
    pub fn wait_cause(&self, words: &[&str]) -> Value {
        self.tenant.client.wait_object(&self.path, &format!("{words:?}"), |object| says(object, words))
    }

    pub fn watch(&self) -> Watch {
        self.tenant.client.watch(&format!("{}?watch=true", self.kind.collection(&self.namespace)))
    }

    /// Asserts that a watcher is told `words` promptly after the host's `resource` first holds `evidence`.
    #[track_caller]
    pub fn assert_shows(&self, resource: &str, evidence: &str, words: &[&str]) {
        let mut watch = self.watch();
        apps_tests::wait_until(evidence, || self.cluster.admin.get(&self.at(resource)).text().contains(evidence));
        let began = Instant::now();
        self.wait_cause(words);
        watch.until(|event| says(&event.object, words));
        assert!(began.elapsed() < PROMPTLY, "{words:?} took {:?}", began.elapsed());
    }

    /// The path of something in its namespace, such as `pods` or `apps/deployments/web`.
    pub fn at(&self, resource: &str) -> String {
        match resource.split_once('/').filter(|(group, _)| matches!(*group, "apps" | "batch") || group.contains('.')) {
            Some((group, rest)) => format!("/apis/{group}/v1/namespaces/{}/{rest}", self.namespace),
            None => format!("/api/v1/namespaces/{}/{resource}", self.namespace),
        }
    }

    /// As an administrator sees them.
    pub fn list(&self, resource: &str) -> Vec<Value> {
        self.cluster.admin.get(&self.at(resource)).ok()["items"].as_array().unwrap().clone()
    }

    pub fn pod_names(&self) -> Vec<String> {
        self.list("pods").iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn release_path(&self) -> String {
        Kind::releases().path(&self.namespace, &format!("{}-a", self.kind.kind.to_lowercase()))
    }

    pub fn release(&self) -> Value {
        self.cluster.admin.get(&self.release_path()).ok()
    }

    /// How many revisions Helm has on record in its namespace.
    pub fn revisions(&self) -> usize {
        self.list("secrets?labelSelector=owner=helm").len()
    }

    #[track_caller]
    pub fn resources(&self) -> Value {
        self.tenant.client.get(&format!("{}/resources", self.path)).ok()
    }

    /// Each item of its tree as `<depth> <kind> <health>`.
    pub fn tree(&self) -> Vec<String> {
        let line = |item: &Value| format!("{} {} {}", item["depth"], item["kind"], item["health"]).replace('"', "");
        self.resources()["items"].as_array().unwrap().iter().map(line).collect()
    }

    /// `kubectl app`, as its tenant.
    pub fn plugin(&self, args: &[&str]) -> Run {
        self.cluster.run(&built("kubectl-app"), args).env("KUBECONFIG", &self.tenant.kubeconfig)
    }

    /// Makes these kinds in a group of their own, which its installer may write. Returns the group.
    pub fn custom_kinds(&self, kinds: &[&str]) -> String {
        let group = format!("{}.operator.test", self.namespace);
        for kind in kinds {
            let plural = format!("{}s", kind.to_lowercase());
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}]);
            self.cluster.install_crd(&json!({
                "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.{group}")},
                "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions},
            }));
        }
        let rbac = |resource: &str| self.at(&format!("rbac.authorization.k8s.io/{resource}"));
        let (metadata, rules) =
            (json!({"name": "custom"}), json!([{"apiGroups": [group], "resources": ["*"], "verbs": ["*"]}]));
        self.cluster.admin.post(&rbac("roles"), &json!({"metadata": metadata, "rules": rules})).ok();
        let subjects = json!([{"kind": "ServiceAccount", "name": INSTALLER, "namespace": self.namespace}]);
        let binding =
            json!({"metadata": metadata, "roleRef": {"kind": "Role", "name": "custom"}, "subjects": subjects});
        self.cluster.admin.post(&rbac("rolebindings"), &binding).ok();
        let account = format!("system:serviceaccount:{}:{INSTALLER}", self.namespace);
        self.cluster.wait_allowed(&account, "create", &self.namespace, &group, "dbs");
        group
    }
}

pub fn says(object: &Value, words: &[&str]) -> bool {
    let ready = condition(object, "Ready");
    let text = format!("{} {}: {}", ready["status"], ready["reason"], ready["message"]).replace('"', "");
    ready["status"] != "True" && words.iter().all(|word| text.contains(word))
}

/// `object` after a merge patch.
pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), rest)
}

pub fn pod_spec(image: &str) -> Value {
    json!({"containers": [{"name": "main", "image": image}]})
}

pub fn workload(kind: &str, name: &str, pod: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    object("apps/v1", kind, name, json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}))
}

pub fn web(image: &str) -> Value {
    workload("Deployment", "web", pod_spec(image))
}

pub fn service() -> Value {
    object("v1", "Service", "web", json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}))
}

pub fn job(name: &str, image: &str) -> Value {
    let pod = with(pod_spec(image), json!({"restartPolicy": "Never"}));
    object("batch/v1", "Job", name, json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}}))
}

pub fn hook(object: Value, events: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {"helm.sh/hook": events}}}))
}

/// A StatefulSet `db` with the claim `data-db-0`.
pub fn database(class: Option<&str>) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": "1Gi"}}});
    let templates = json!([{"metadata": {"name": "data"}, "spec": with(json!({}), claim)}]);
    with(workload("StatefulSet", "db", pod_spec("db")), json!({"spec": {"volumeClaimTemplates": templates}}))
}
