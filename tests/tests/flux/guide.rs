//! The guides, followed to the letter.

use std::sync::LazyLock;

use apps_tests::{Access, ChartRepository, corpus, follow_guides};
use serde_json::{Value, json};

use crate::support::{CLUSTER, REGISTRY, WEBSITE};
use crate::wiring::POSTGRES;

/// As much of the real charts' templates as the guide relies on.
const MYSQL: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, stringData: {mysql-password: {{ randAlphaNum 10 | quote }}}}
---
{apiVersion: v1, kind: Service, metadata: {name: {{ .Release.Name }}}, spec: {ports: [{port: 3306}]}}
---
{{ include "server" (list . .Values.primary.resources .Values.auth.username) }}
"#;
const WORDPRESS: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, stringData: {wordpress-password: {{ randAlphaNum 10 | quote }}}}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-externaldb}
data: {mariadb-password: {{ b64enc .Values.externalDatabase.password | quote }}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: {{ .Release.Name }}}, spec: {rules: [{host: {{ .Values.ingress.hostname }}}]}}
---
{{ include "server" (list . .Values.resources .Values.externalDatabase.host) }}
"#;
const SERVER: &str = r#"{{ define "server" }}{{ $top := first . }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $top.Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ $top.Release.Name }}}}
  template:
    metadata: {labels: {app: {{ $top.Release.Name }}}}
    spec:
      containers:
        - name: server
          image: {{ $top.Values.global.imageRegistry }}/bitnami/{{ $top.Chart.Name }}
          resources: {{ toJson (index . 1) }}
          args: [{{ quote (index . 2) }}]
{{ end }}"#;

/// The real chart's schema and values if there is a corpus, and else a little of their shape.
fn schema_and_values(chart: &str) -> [String; 2] {
    let Some(corpus) = corpus::configured() else {
        let schema = json!({"properties": {"externalDatabase": {"properties": {"password": {"type": "string"}}}}});
        let values =
            "{global: {imageRegistry: ''}, replicaCount: 1, persistence: {size: 50Mi}, image: {repository: any}}";
        return [schema.to_string(), values.to_owned()];
    };
    let read = |file| std::fs::read_to_string(corpus.join("data/charts").join(chart).join(file)).unwrap();
    ["values.schema.json", "values.yaml"].map(read)
}

#[test]
fn the_guide_takes_a_chart_from_its_import_to_its_retirement() {
    let repository = ChartRepository::classic(&CLUSTER.sandbox, Access::Public);
    let [schema, values] = schema_and_values("alertmanager");
    let service =
        "{apiVersion: v1, kind: Service, metadata: {name: {{ .Release.Name }}}, spec: {ports: [{port: 9093}]}}";
    let files = [("templates/service.yaml", service), ("values.schema.json", &schema), ("values.yaml", &values)];
    repository.publish("alertmanager", "1.42.0", &files);
    follow_guides(&CLUSTER, &["operators.md"], &[("REPO", repository.url.as_ref())]);
}

#[test]
fn the_guide_wires_wordpress_to_mysql() {
    let registry = ChartRepository::oci(&CLUSTER.sandbox, Access::Public);
    for (chart, version, objects) in [("mysql", "14.0.5", MYSQL), ("wordpress", "27.0.0", WORDPRESS)] {
        let [schema, values] = schema_and_values(chart);
        let templates = [("templates/objects.yaml", objects), ("templates/_server.tpl", SERVER)];
        registry.publish(
            chart,
            version,
            &[templates, [("values.schema.json", &schema), ("values.yaml", &values)]].concat(),
        );
    }
    follow_guides(&CLUSTER, &["company-values.md", "connecting.md"], &[("CHARTS", registry.url.as_ref())]);

    let secret = |name| CLUSTER.admin.get(&format!("/api/v1/namespaces/news/secrets/{name}")).ok()["data"].take();
    assert_eq!(secret("wordpress-daily-externaldb")["mariadb-password"], secret("mysql-posts")["mysql-password"]);
    for (name, expected) in [
        ("mysql-posts", json!(["mirror.example/bitnami/mysql", "8Gi", "app"])),
        ("wordpress-daily", json!(["mirror.example/bitnami/wordpress", "512Mi", "mysql-posts.news.svc"])),
    ] {
        let deployment = CLUSTER.admin.get(&format!("/apis/apps/v1/namespaces/news/deployments/{name}")).ok();
        let container: &Value = &deployment["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(
            json!([container["image"], container["resources"]["limits"]["memory"], container["args"][0]]),
            expected
        );
    }
}

fn follow_on_the_examples(file: &str) {
    follow_guides(&CLUSTER, &[file], &[("CHARTS", REGISTRY.url.as_ref())]);
}

#[test]
fn the_guide_finds_and_mends_what_is_down() {
    LazyLock::force(&WEBSITE);
    follow_on_the_examples("troubleshooting.md");
}

#[test]
fn the_guide_ships_a_broken_version_and_a_good_one() {
    follow_on_the_examples("shipping.md");
}

#[test]
fn the_guide_brings_in_a_release_and_lets_it_go() {
    LazyLock::force(&WEBSITE);
    follow_on_the_examples("helm-releases.md");
}

#[test]
fn the_guide_protects_a_database() {
    LazyLock::force(&POSTGRES);
    follow_on_the_examples("protection.md");
}

#[test]
fn the_guide_backs_up_and_restores() {
    LazyLock::force(&POSTGRES);
    follow_on_the_examples("backup.md");
}
