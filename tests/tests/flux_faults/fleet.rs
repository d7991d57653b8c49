//! One kind, its chart, and the ways to its applications.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use apps_tests::{Access, ChartRepository, Client, Cluster, INSTALLER, Kind, condition, definition, image, wait_until};
use serde_json::{Value, json};

/// The Deployment shows what Helm got. The hook is what an uninstall leaves behind.
const TEMPLATE: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}, version: "{{ .Chart.Version }}", number: "{{ .Values.number }}"}}
    spec: {containers: [{name: main, image: {{ .Values.image }}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, labels: {uninstalled: "true"}, annotations: {helm.sh/hook: pre-delete}}
"#;

pub struct Fleet<'a> {
    pub cluster: &'a Cluster,
    pub kind: Kind,
    pub namespace: String,
    /// As the tenant: straight to each replica, then through kube-apiserver.
    pub routes: [Client; 3],
    pub stopped: AtomicBool,
    pub writes: AtomicUsize,
    pub seen_broken: AtomicUsize,
    repository: ChartRepository,
}

impl<'a> Fleet<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let repository = ChartRepository::classic(&cluster.sandbox, Access::Public);
        let kind = cluster.define(&publish(&repository, "1.0.0"));
        let tenant = cluster.tenant(&[&kind]);
        cluster.installer(&tenant.namespace);
        let direct = |index: usize| cluster.replicas[index].front_proxy.with_remote_user(&tenant.name, &[]);
        let routes = [direct(0), direct(1), tenant.client.clone()];
        let (stopped, writes, seen_broken) = Default::default();
        Self { cluster, kind, namespace: tenant.namespace, routes, stopped, writes, seen_broken, repository }
    }

    pub fn ship(&self, version: &str) {
        let patch = json!({"spec": publish(&self.repository, version)["spec"]}).to_string();
        wait_until("the definition to be edited", || {
            let request = self.cluster.admin.request("PATCH", &self.cluster.definition_path("app"));
            request.body("application/merge-patch+json", &*patch).try_send().is_ok_and(|reply| reply.code == 200)
        });
    }

    /// Lists on every route, and asserts that `Ready` is never true early.
    pub fn read_until_stopped(&self) {
        for route in self.routes.iter().cycle().take_while(|_| !self.stopped.load(SeqCst)) {
            let list = route.request("GET", &self.kind.collection(&self.namespace)).try_send().ok();
            let list = list.filter(|reply| reply.code == 200).map(|reply| reply.json()).unwrap_or_default();
            for object in list["items"].as_array().into_iter().flatten() {
                if object["spec"]["image"] == image::UNPULLABLE {
                    assert!(!is_ready(object), "{object:#}");
                    self.seen_broken.fetch_add(1, SeqCst);
                }
            }
            // Within the rate of read barriers.
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

pub fn is_ready(object: &Value) -> bool {
    let ready = condition(object, "Ready");
    ready["status"] == "True" && ready["observedGeneration"] == object["metadata"]["generation"]
}

/// Returns the definition.
fn publish(repository: &ChartRepository, version: &str) -> Value {
    let (chart, mut app) =
        (repository.publish("app", version, &[("templates/all.yaml", TEMPLATE)]), definition("App", &Value::Null));
    let retry = json!({"strategy": {"retryInterval": "2s"}});
    let template = json!({"serviceAccountName": INSTALLER, "install": retry, "upgrade": retry});
    json_patch::merge(&mut app["spec"]["release"], &json!({"chartRef": null, "chart": chart, "template": template}));
    app
}
