//! Applications that really install: how soon they are ready, and how soon a tenant sees into them.

use apps_tests::{Access, ChartRepository, Cluster, INSTALLER, Kind, Process, condition, definition};
use serde_json::{Value, json};

use crate::report::{figure, figures, median, processor_seconds, seconds, shares, time};
use crate::rig::Size;

const TEMPLATE: &str = r"
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: main, image: registry.example/web}]}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec: {selector: {app: {{ .Release.Name }}}, ports: [{port: 80}]}
{{- range until (int .Values.configMaps) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-{{ . }}}
{{- end }}
";

/// It has a cluster of its own, since Flux would install the rig's objects.
pub fn run(size: &Size) {
    let cluster = Cluster::options().flux().start();
    let repository = ChartRepository::classic(&cluster.sandbox, Access::Public);
    let chart = repository.publish("web", "1.0.0", &[("templates/all.yaml", TEMPLATE)]);
    let mut web = definition("Web", &Value::Null);
    json_patch::merge(
        &mut web["spec"]["release"],
        &json!({"chartRef": null, "chart": chart, "template": {"serviceAccountName": INSTALLER}}),
    );
    let kind = cluster.define(&web);
    let install = |kind: &Kind, count: usize, spec: &Value| {
        let namespace = cluster.namespace();
        cluster.installer(&namespace);
        let took = seconds(|| install(&cluster, kind, &namespace, count, spec));
        (namespace, took)
    };

    // This also has the chart pulled before the race.
    let (pods, objects) = (size.scaled(50), size.scaled(500).max(8));
    let (namespace, _) = install(&kind, 1, &json!({"replicas": pods, "configMaps": objects - pods - 3}));
    figures("with Flux and kwok");
    let (path, count) = (kind.path(&namespace, "web-0"), size.scaled(60));
    let get = |subresource: &str| cluster.admin.get(&format!("{path}/{subresource}"));
    let measure =
        |subresource: &str| time(median((0..size.rounds).map(|_| seconds(|| assert_eq!(get(subresource).code, 200)))));
    let listed = get("resources").ok()["items"].as_array().map_or(0, Vec::len);
    figure(&format!("resources, {listed} objects"), &measure("resources"));
    figure(&format!("log, {} pods", get("log").text().lines().count()), &measure("log"));

    let source = cluster.admin.get(&Kind::releases().path(&namespace, "web-web-0")).ok()["spec"]["chartRef"].take();
    let (_, plain) = install(
        &Kind::releases(),
        count,
        &json!({"interval": "5m", "chartRef": source, "serviceAccountName": INSTALLER}),
    );
    let (flux, mut ours) = (&cluster.flux().helm_controller, 0.0);
    let pids = [&*cluster.replicas[0], &cluster.apiserver, flux, &cluster.etcd].map(Process::pid);
    let spent = processor_seconds(pids, || ours = install(&kind, count, &json!({})).1);
    figure(&format!("{count} plain HelmReleases, until all are Ready"), &format!("{plain:.1} s"));
    figure(
        &format!("{count} applications, until all are Ready"),
        &format!("{ours:.1} s, {:.1}× as soon", plain / ours),
    );
    figure("CPU: server, kube-apiserver, helm-controller", &shares(spent));
}

fn install(cluster: &Cluster, kind: &Kind, namespace: &str, count: usize, spec: &Value) {
    let collection = kind.collection(namespace);
    let mut watch = cluster.admin.watch(&format!("{collection}?watch=true"));
    for index in 0..count {
        cluster.admin.post(&collection, &kind.object(&format!("web-{index}"), spec.clone())).expect(201);
    }
    let mut ready = std::collections::BTreeSet::new();
    watch.until(|event| {
        let is_ready = condition(&event.object, "Ready")["status"] == "True";
        ready.extend(is_ready.then(|| event.object["metadata"]["name"].to_string()));
        ready.len() == count
    });
}
