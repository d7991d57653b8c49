//! `kubectl appdef rollout`, while real upgrades go out.

use apps_tests::{Access, ChartRepository, Kind, Run, built};
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, definition_of};

const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {v: '{{ .Chart.Version }}'}}";

/// A kind at 1.0.0.
struct Product {
    name: &'static str,
    repository: ChartRepository,
}

impl Product {
    fn new(name: &'static str) -> (Self, Kind) {
        let product = Self { name, repository: ChartRepository::classic(&CLUSTER.sandbox, Access::Public) };
        let kind = product.release("1.0.0", MANIFEST, &json!({}));
        (product, kind)
    }

    /// Publishes a version, and applies its definition with a patch of `spec`.
    fn release(&self, version: &str, template: &str, patch: &Value) -> Kind {
        self.apply(&self.repository.publish("app", version, &[("templates/all.yaml", template)]), patch)
    }

    fn apply(&self, chart: &Value, patch: &Value) -> Kind {
        let mut definition = definition_of(self.name, chart);
        definition["spec"]["application"]["openAPISchema"] = schema(9).into();
        json_patch::merge(&mut definition["spec"], patch);
        CLUSTER.define(&definition)
    }

    fn chart(&self, version: &str) -> Value {
        json!({"repository": self.repository.url, "name": "app", "version": version})
    }

    fn rollout(&self, verb: &str) -> Run {
        CLUSTER.run(&built("kubectl-appdef"), &["rollout", verb, &self.name.to_lowercase()])
    }

    /// `rollout status`, to its end.
    fn status(&self, code: i32) -> String {
        self.rollout("status").args(&["--timeout=3m"]).output().expect(code).stdout
    }
}

fn schema(largest: u8) -> String {
    json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": largest}}}).to_string()
}

fn ready(kind: &Kind, size: u8) -> App<'static> {
    let app = App::create(kind, json!({"size": size}));
    app.wait_ready("True");
    app
}

fn wait_version(app: &App, version: &str) {
    app.tenant.client.wait_object(&app.path, version, |object| object["status"]["version"] == version);
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

#[test]
fn status_waits_for_a_chart_that_is_on_its_way_and_fails_on_one_that_is_missing() {
    let (product, kind) = Product::new("Fetched");
    let app = ready(&kind, 1);
    // Each version has sources of its own, and Flux may look at the chart before it has the index.
    for version in ["1.1.0", "1.2.0", "1.3.0"] {
        product.release(version, MANIFEST, &json!({}));
        assert_says(&product.status(0), &["fetched: Complete", "[1/1 updated"]);
        wait_version(&app, version);
    }
    product.apply(&product.chart("1.5.0"), &json!({}));
    assert_says(&product.status(1), &["the chart cannot be had", "1.5.0"]);
}
